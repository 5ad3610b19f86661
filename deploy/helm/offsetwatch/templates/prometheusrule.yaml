{{- if .Values.prometheusRule.enabled -}}
{{- $values := .Values.prometheusRule -}}
{{- $groups := required "files/rules.yml must be a link to deploy/prometheus/rules.yml" (.Files.Get "files/rules.yml" | fromYaml).groups -}}
{{- $unknown := $values.disabled -}}
{{- range $group := $groups -}}
  {{- $kept := list -}}
  {{- range $rule := $group.rules -}}
    {{- if and $rule.alert $values.repositoryUrl -}}
      {{- $_ := set $rule.annotations "runbook_url" (printf "%s/%s" (trimSuffix "/" $values.repositoryUrl) $rule.annotations.runbook) -}}
    {{- end -}}
    {{- if and $rule.alert (has $rule.alert $values.disabled) -}}
      {{- $unknown = without $unknown $rule.alert -}}
    {{- else -}}
      {{- $kept = append $kept $rule -}}
    {{- end -}}
  {{- end -}}
  {{- $_ := set $group "rules" $kept -}}
{{- end -}}
{{- with $unknown }}{{ fail (printf "prometheusRule.disabled: there is no alert named %s; see docs/alerts.md" (join ", " .)) }}{{ end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "offsetwatch.name" . }}
  {{- include "offsetwatch.metadata" (list . $values) | nindent 2 }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
