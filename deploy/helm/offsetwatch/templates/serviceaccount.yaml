apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "offsetwatch.name" . }}
  {{- include "offsetwatch.metadata" (list . .Values.serviceAccount) | nindent 2 }}
automountServiceAccountToken: false
