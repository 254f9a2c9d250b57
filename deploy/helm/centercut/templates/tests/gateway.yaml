apiVersion: v1
kind: Pod
metadata:
  {{- include "centercut.metadata" (list . "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "centercut.podBasics" . | nindent 2 }}
  automountServiceAccountToken: false
  restartPolicy: Never
  containers:
    - name: test
      image: {{ include "centercut.image" . | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      command: [python, -c, {{ .Files.Get "files/check_installation.py" | toJson }}]
      env:
        {{- include "centercut.clientEnv" . | nindent 8 }}
      resources: {requests: {cpu: 10m, memory: 64Mi}, limits: {memory: 256Mi}}
      securityContext:
        {{- include "centercut.containerSecurity" . | nindent 8 }}
