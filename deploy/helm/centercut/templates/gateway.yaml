{{- $labels := include "centercut.selector" (list . "gateway") | fromYaml }}
{{- $configuration := tpl (.Files.Get "files/nginx.conf") . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "centercut.metadata" (list . "gateway") | nindent 2 }}
data:
  nginx.conf: |
    {{- $configuration | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "centercut.metadata" (list . "gateway") | nindent 2 }}
spec:
  replicas: {{ int .Values.gateway.replicas }}
  strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  selector: {matchLabels: {{ toJson $labels }}}
  template:
    metadata:
      labels: {{ toJson $labels }}
      annotations: {{ merge (dict "checksum/configuration" (sha256sum $configuration)) .Values.podAnnotations | toJson }}
    spec:
      {{- include "centercut.podBasics" . | nindent 6 }}
      {{- include "centercut.spread" $labels | nindent 6 }}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 300
      containers:
        - name: gateway
          image: {{ quote .Values.gateway.image }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          {{- /* Images differ in their stop signal, and only QUIT lets open requests finish. */}}
          command:
            - sh
            - -c
            - |
              nginx -e stderr -c /etc/centercut/nginx.conf &
              trap 'kill -QUIT $!; wait $!' TERM QUIT
              wait $!
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 3, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 10, failureThreshold: 6}
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          resources: {{ toJson .Values.gateway.resources }}
          securityContext:
            {{- include "centercut.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: configuration, mountPath: /etc/centercut, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: configuration, configMap: {name: {{ include "centercut.name" . }}-gateway}}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "centercut.metadata" (list . "gateway" "") | nindent 2 }}
  {{- with .Values.gateway.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .Values.gateway.service.type }}
  selector: {{ toJson $labels }}
  ports: [{name: gateway, appProtocol: http, port: {{ int .Values.gateway.service.port }}, targetPort: http}]
---
{{ include "centercut.disruptionBudget" (list . "gateway" "gateway" $labels) }}
