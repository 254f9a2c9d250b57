# PostgreSQL for production, by the CloudNativePG operator (1.28 or later). Add its backups as you need them.
# The operator makes the Secret centercut-db-app, which production-values.yaml names.
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: centercut-db
spec:
  instances: 3
  bootstrap:
    initdb: {database: centercut, owner: centercut}
  postgresql:
    # centercut sends a record once its mark is committed. A failover that lost the mark would send it again.
    # So a standby confirms each commit, and only one that is known to have them all is promoted.
    synchronous: {method: any, number: 1, dataDurability: required, failoverQuorum: true}
    parameters:
      max_connections: "300"
  storage:
    size: 100Gi
