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

{{/* The exporter's config file: `config`, and those of prometheusRule.thresholds that it does not set itself. */}}
{{- define "offsetwatch.config" -}}
{{- $known := list "expiry_ticket:ratio" "expiry_ticket:seconds" "expiry_page:ratio" "expiry_page:seconds" "protect_page:seconds" "retention_page:ratio" "retention_page:seconds" "rewind_page:offsets" "rewind_page:seconds" "commit_storm:rate" -}}
{{- $config := deepCopy (.Values.config | default dict) -}}
{{- $thresholds := $config.thresholds | default dict -}}
{{- range $name, $value := .Values.prometheusRule.thresholds -}}
  {{- if not (has $name $known) -}}
    {{- fail (printf "prometheusRule.thresholds: there is no threshold named %s; there are %s" $name (join ", " $known)) -}}
  {{- end -}}
  {{- $number := include "offsetwatch.threshold" (list $name $value) | float64 -}}
  {{- /* A count is whole, and a whole number must not be written with an exponent. */ -}}
  {{- if hasSuffix ":offsets" $name }}{{ $number = ceil $number }}{{ end -}}
  {{- if and (eq $number (floor $number)) (lt $number 1e18) }}{{ $number = int64 $number }}{{ end -}}
  {{- $setting := replace ":" "_" $name -}}
  {{- if not (hasKey $thresholds $setting) }}{{ $_ := set $thresholds $setting $number }}{{ end -}}
{{- end -}}
{{- with $thresholds }}{{ $_ := set $config "thresholds" . }}{{ end -}}
{{- toYaml $config -}}
{{- end }}

{{/* Takes a threshold's name and its value, such as 0.3 or "3 * 86400", and works the value out. */}}
{{- define "offsetwatch.threshold" -}}
{{- $name := first . -}}
{{- $text := last . | toString -}}
{{- /* With an exponent, since that is how a large number from a values file reads as text. */ -}}
{{- $number := `(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?` -}}
{{- if not (regexMatch (printf `^\s*%s(\s*[*/]\s*%s)*\s*$` $number $number) $text) -}}
  {{- fail (printf "prometheusRule.thresholds: %s is %q, but must be a number, or numbers joined by * and /, such as \"3 * 86400\"" $name $text) -}}
{{- end -}}
{{- $dividend := 1.0 -}}
{{- $divisor := 1.0 -}}
{{- range regexFindAll `[*/][^*/]+` (print "*" $text) -1 -}}
  {{- $factor := substr 1 -1 . | trim | float64 -}}
  {{- if hasPrefix "*" . }}{{ $dividend = mulf $dividend $factor }}{{ else }}{{ $divisor = mulf $divisor $factor }}{{ end -}}
{{- end -}}
{{- if eq $divisor 0.0 }}{{ fail (printf "prometheusRule.thresholds: %s is %q, which divides by zero" $name $text) }}{{ end -}}
{{- divf $dividend $divisor -}}
{{- end }}
