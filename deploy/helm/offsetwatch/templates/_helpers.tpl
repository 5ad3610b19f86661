{{/* Short enough for the suffixes that a StatefulSet adds to its pods' labels. */}}
{{- define "offsetwatch.name" -}}
{{- ternary .Release.Name (printf "%s-offsetwatch" .Release.Name) (contains "offsetwatch" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "offsetwatch.selector" -}}
app.kubernetes.io/name: offsetwatch
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root context and an object's values, which may have labels and annotations. */}}
{{- define "offsetwatch.metadata" -}}
{{- $root := first . -}}
{{- $values := last . -}}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "offsetwatch.selector" $root | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
  {{- with $values.labels }}{{ toYaml . | nindent 2 }}{{ end }}
{{- with $values.annotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
