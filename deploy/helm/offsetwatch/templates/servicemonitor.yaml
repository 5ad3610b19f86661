{{- if .Values.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "offsetwatch.name" . }}
  {{- include "offsetwatch.metadata" (list . .Values.serviceMonitor) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "offsetwatch.selector" . | nindent 6 }}
  endpoints:
    {{- $endpoint := dict "port" "web" "scheme" .Values.service.scheme }}
    {{- mergeOverwrite $endpoint .Values.serviceMonitor.endpoint | list | toYaml | nindent 4 }}
{{- end }}
