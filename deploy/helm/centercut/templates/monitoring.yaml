{{- $name := include "centercut.name" . }}
{{- $installation := include "centercut.installation" . }}
{{- $labels := include "centercut.labels" (list . "monitoring") | fromYaml }}
{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{ merge dict .labels $labels | toJson }}
spec:
  selector: {matchLabels: {{ include "centercut.selector" (list $ "") | fromYaml | toJson }}}
  endpoints:
    {{- /* The ports of the gateway and of PostgreSQL have other names. */}}
    - port: http
      interval: {{ .interval }}
      {{- /* Otherwise Prometheus would rename centercut's `job` label to exported_job. */}}
      honorLabels: true
      relabelings:
        - {action: replace, targetLabel: installation, replacement: {{ quote $installation }}}
{{- end }}
{{- end }}
{{- with .Values.monitoring.rules }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{ merge dict .labels $labels | toJson }}
spec:
  {{- $own := printf "namespace=%q, installation=%q" $.Release.Namespace $installation }}
  {{- $.Files.Get "files/alerts.yaml" | replace `installation=~".*"` $own | replace "docs/how-to/monitoring.md" .runbookUrl | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ quote $.Release.Namespace }}
  labels: {{ merge dict .labels $labels | toJson }}
data:
  centercut.json: |
    {{- $.Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
{{- end }}
