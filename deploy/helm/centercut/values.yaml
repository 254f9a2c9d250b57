# docs/how-to/kubernetes.md explains these. There is no default token or password: `auth` and one database need values.

image:
  # Built from the project's Dockerfile.
  repository: centercut
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

auth:
  # The root token, of 16 characters or more; or a Secret that holds it.
  token: ""
  existingSecret: ""
  existingSecretKey: token

# Sign-in with the company's identity, once `issuer` is set. See docs/how-to/sign-in.md.
oidc:
  issuer: ""
  clientId: ""
  # Holds the client's secret.
  existingSecret: ""
  existingSecretKey: client-secret
  # Of access tokens. Default: clientId.
  audience: ""
  # Group: viewer, operator or admin; operator:HR for one department; or a list of these.
  roles: {}
  groupsClaim: groups
  # space or comma, if that claim is one text.
  groupsSeparator: ""
  # A private certificate authority, mounted by `certificates`: /etc/centercut/certificates/NAME/ca.crt.
  caFile: ""
  scopes: openid profile email
  sessionHours: 8

# For production. Giving either `url` or `existingSecret` turns the bundled PostgreSQL off.
externalDatabase:
  url: ""
  existingSecret: ""
  existingSecretKey: uri

# For a trial: one instance, with no replica and no backup.
postgresql:
  password: ""
  existingSecret: ""
  existingSecretKey: password
  image: docker.io/library/postgres:17-bookworm
  # The id of the image's `postgres` account. Set it to null where the platform assigns ids, as OpenShift does.
  runAsUser: 999
  maxConnections: 300
  storage: 20Gi
  storageClassName: ""
  resources:
    requests: {cpu: 250m, memory: 512Mi}

# Decides what "today" is.
timeZone: UTC
logLevel: INFO
# Further settings for every service, such as CENTERCUT_RETENTION_DAYS: "90".
env: {}
# Name: Secret. Each is mounted in every service at /etc/centercut/certificates/NAME.
certificates: {}

# For every pod but PostgreSQL's.
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
# Set the three ids to null where the platform assigns them, as OpenShift does.
podSecurityContext:
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001

services:
  job-mgmt:
    replicas: 2
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      # Two workers may each hold a workbook of 1 GiB.
      limits: {memory: 2560Mi}
  server-mgmt:
    replicas: 2
    resources:
      requests: {cpu: 50m, memory: 192Mi}
      limits: {memory: 512Mi}
  main-service:
    replicas: 2
    resources:
      requests: {cpu: 200m, memory: 256Mi}
      # Scripts run in this container.
      limits: {memory: 2Gi}
  aggregation:
    replicas: 2
    resources:
      requests: {cpu: 50m, memory: 128Mi}
      limits: {memory: 1Gi}
  web-admin:
    replicas: 2
    resources:
      requests: {cpu: 50m, memory: 128Mi}
      limits: {memory: 512Mi}

# One StatefulSet for each processing-service code. Each may override any field of `nodes`.
processingServices:
  default: {}

nodes:
  replicas: 2
  resources:
    requests: {cpu: 500m, memory: 256Mi}
    limits: {memory: 2Gi}
  # A pod leaves as soon as its calls are answered and stored. This covers the longest timeout_s allowed.
  terminationGracePeriodSeconds: 1900
  # Secrets whose keys, named CENTERCUT_SECRET_*, become the nodes' variables.
  secrets: []
  autoscaling:
    # none, keda, or hpa with an adapter that serves centercut_threads_wanted as an external metric.
    kind: none
    minReplicas: 1
    maxReplicas: 10
    threadsPerPod: 32
    # For keda.
    prometheusUrl: ""

notifiers:
  # Secrets whose keys, named CENTERCUT_SECRET_*, notifiers' URLs can hold.
  secrets: []

batchJobs:
  # How long a main-service pod that shuts down lets scripts and HTTP jobs go on.
  graceSeconds: 300
  # Secrets whose keys, named CENTERCUT_SECRET_*, HTTP jobs can send.
  secrets: []
  # File name: text. Or give any volume source as `scriptsVolume`.
  scripts: {}
  scriptsVolume: {}
  kubernetes:
    # Off by default: the right to create Jobs is the right to read their namespace's Secrets.
    enabled: false
    # Default: the release's. Another one must exist already.
    namespace: ""
    # Merged into each Job's pod spec, and into its container.
    pod: {}
    container:
      resources:
        requests: {cpu: 100m, memory: 128Mi}

gateway:
  image: docker.io/library/nginx:1.28
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 32Mi}
    limits: {memory: 256Mi}
  service:
    type: ClusterIP
    port: 80
    annotations: {}

# The way in from outside the cluster: a Gateway API route, or an Ingress.
httpRoute:
  enabled: false
  # The Gateways, as in an HTTPRoute. TLS ends at their listeners.
  parentRefs: []
  host: ""
  # What the listeners speak. Links and sign-in use it.
  scheme: https
  # For a whole upload, export or wait. 0s is no limit; "" leaves the field out, for a Gateway that lacks it.
  requestTimeout: 0s
  annotations: {}

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}

networkPolicy:
  enabled: false
  # Peers, as in a NetworkPolicy's `from`, that may call the gateway, and that may scrape the pods.
  # Pods of the release's namespace with the label centercut/client: "true" may call the gateway too.
  gatewayFrom: []
  metricsFrom: []

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor:
    enabled: false
    interval: 15s
    labels: {}
  rules:
    enabled: false
    labels: {}
    # Where docs/how-to/monitoring.md is published, for the alerts' links.
    runbookUrl: docs/how-to/monitoring.md
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
