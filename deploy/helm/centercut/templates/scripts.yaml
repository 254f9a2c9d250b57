{{- with .Values.batchJobs.scripts }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "centercut.metadata" (list $ "main-service" "scripts") | nindent 2 }}
data:
  {{- toYaml . | nindent 2 }}
{{- end }}
