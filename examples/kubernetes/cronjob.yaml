# Starts the waiting execution of the job DEBIT each night. It goes in the release's namespace, and needs an operator's token:
#   kubectl create secret generic centercut-scheduler --from-literal=token=TOKEN
apiVersion: batch/v1
kind: CronJob
metadata:
  name: start-debit
spec:
  schedule: "0 1 * * *"
  timeZone: Asia/Seoul
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 3
      template:
        metadata:
          # With this, the chart's NetworkPolicy lets it call the gateway.
          labels: {centercut/client: "true"}
        spec:
          restartPolicy: Never
          enableServiceLinks: false
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: start
              image: registry.example.com/centercut:0.3.0
              command:
                - python
                - -c
                - |
                  import os, httpx
                  headers = {
                      "Authorization": "Bearer " + os.environ["CENTERCUT_TOKEN"],
                      "Idempotency-Key": os.environ["JOB_NAME"],
                  }
                  url = "http://centercut/executions"
                  answer = httpx.post(url, json={"job_id": "DEBIT"}, headers=headers, timeout=60)
                  print(answer.text)
                  raise SystemExit(answer.status_code != 202)
              env:
                - name: CENTERCUT_TOKEN
                  valueFrom: {secretKeyRef: {name: centercut-scheduler, key: token}}
                # The same in each retry of one night's Job, so a retry starts nothing a second time.
                - name: JOB_NAME
                  valueFrom: {fieldRef: {fieldPath: "metadata.labels['job-name']"}}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
