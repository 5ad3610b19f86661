apiVersion: v1
kind: Service
metadata:
  name: {{ include "offsetwatch.name" . }}
  {{- include "offsetwatch.metadata" (list . .Values.service) | nindent 2 }}
spec:
  selector: {{- include "offsetwatch.selector" . | nindent 4 }}
  ports:
    - name: web
      port: {{ .Values.service.port }}
      targetPort: web
