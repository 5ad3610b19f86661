apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "offsetwatch.name" . }}
  {{- include "offsetwatch.metadata" (list . dict) | nindent 2 }}
data:
  offsetwatch.yaml: | {{- toYaml .Values.config | nindent 4 }}
