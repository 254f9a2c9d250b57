{{/* Keeps one pod for each `threadsPerPod` threads that running executions ask for. */}}
{{- define "centercut.autoscaler" -}}
{{- $ := .root }}
{{- $target := dict "apiVersion" "apps/v1" "kind" "StatefulSet" "name" (printf "%s-%s" (include "centercut.name" $) .suffix) }}
{{- if gt (int .own.minReplicas) (int .own.maxReplicas) }}
{{- fail (printf "autoscaling of %s: minReplicas is more than maxReplicas." .code) }}
{{- end -}}
metadata:
  {{- include "centercut.metadata" (list $ "processing-service" .suffix) | nindent 2 }}
{{- if eq .own.kind "keda" }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
spec:
  scaleTargetRef: {{ toJson $target }}
  minReplicaCount: {{ int .own.minReplicas }}
  maxReplicaCount: {{ int .own.maxReplicas }}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ required "autoscaling.kind keda needs autoscaling.prometheusUrl." .own.prometheusUrl | quote }}
        {{- /* Every aggregation replica reports the whole number. */}}
        query: max(centercut_threads_wanted{installation="{{ include "centercut.installation" $ }}",processing_service="{{ .code }}"})
        threshold: {{ int .own.threadsPerPod | quote }}
{{- else }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
spec:
  scaleTargetRef: {{ toJson $target }}
  minReplicas: {{ int .own.minReplicas }}
  maxReplicas: {{ int .own.maxReplicas }}
  metrics:
    - type: External
      external:
        metric:
          name: centercut_threads_wanted
          selector:
            matchLabels:
              service: {{ include "centercut.name" $ }}-aggregation
              processing_service: {{ quote .code }}
        target: {type: AverageValue, averageValue: {{ int .own.threadsPerPod | quote }}}
{{- end }}
{{- end }}
