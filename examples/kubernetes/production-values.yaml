image: {repository: registry.example.com/centercut, tag: 0.3.0}
auth: {existingSecret: centercut-root}
externalDatabase: {existingSecret: centercut-db-app}
timeZone: Asia/Seoul

nodes:
  secrets: [bank-credentials]
  autoscaling:
    kind: keda
    minReplicas: 2
    prometheusUrl: http://prometheus-operated.monitoring:9090

# The Gateway is the cluster's own. Its listener has the certificate, and must allow routes from this namespace.
httpRoute:
  enabled: true
  host: centercut.example.com
  parentRefs: [{name: internal, namespace: gateways, sectionName: https}]

networkPolicy:
  enabled: true
  # Where the Gateway's proxy pods run. Some controllers put them in their own namespace.
  gatewayFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: gateways}}}]
  metricsFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]

monitoring:
  serviceMonitor: {enabled: true}
  rules: {enabled: true}
  dashboard: {enabled: true}
