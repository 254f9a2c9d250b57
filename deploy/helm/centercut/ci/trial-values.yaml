# The smallest installation. These credentials are public: replace them with --set for anything but a test.
auth: {token: trial-only-root-token}
postgresql: {password: trial-only-password, storage: 2Gi}
services:
  job-mgmt: {replicas: 1}
  server-mgmt: {replicas: 1}
  main-service: {replicas: 1}
  aggregation: {replicas: 1}
  web-admin: {replicas: 1}
gateway: {replicas: 1}
nodes:
  resources:
    requests: {cpu: 100m}
