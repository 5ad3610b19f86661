apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "offsetwatch.name" . }}
  {{- include "offsetwatch.metadata" (list . dict) | nindent 2 }}
data:
  offsetwatch.yaml: | {{- include "offsetwatch.config" . | nindent 4 }}
