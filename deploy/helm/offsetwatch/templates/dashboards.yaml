{{- if .Values.dashboards.enabled -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "offsetwatch.name" . }}-dashboards
  {{- include "offsetwatch.metadata" (list . .Values.dashboards) | nindent 2 }}
data:
  {{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
  offsetwatch-{{ base $path }}: | {{- $.Files.Get $path | trim | nindent 4 }}
  {{- else }}
  {{- fail "files/dashboards must be a link to deploy/grafana/dashboards" }}
  {{- end }}
{{- end }}
