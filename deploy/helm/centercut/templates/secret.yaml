{{- with include "centercut.credentials" . | fromYaml }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "centercut.metadata" (list $ "") | nindent 2 }}
data:
  {{- toYaml . | nindent 2 }}
{{- end }}
