# Gauges are the same on every replica, hence `max`. The chart narrows each installation matcher to its release.
groups:
  - name: centercut
    rules:
      - alert: CentercutExecutionStopped
        expr: |
          max by (namespace, installation, job, cause) (centercut_attention{
            installation=~".*", cause!~"|requested|trial|window_closed|abnormal_termination|database_rewound"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "An execution of {{ $labels.job }} has stopped: {{ $labels.cause }}."
          runbook_url: docs/how-to/monitoring.md#centercutexecutionstopped

      - alert: CentercutAbnormalTermination
        expr: |
          max by (namespace, installation, job) (centercut_attention{
            installation=~".*", cause="abnormal_termination"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "An execution of {{ $labels.job }} has ended abnormally."
          runbook_url: docs/how-to/monitoring.md#centercutabnormaltermination

      - alert: CentercutDatabaseRewound
        expr: |
          max by (namespace, installation) (centercut_attention{installation=~".*", cause="database_rewound"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "The database may have forgotten what was sent. Work is held until it is reconciled."
          runbook_url: docs/how-to/monitoring.md#centercutdatabaserewound

      - alert: CentercutRecordsInDoubt
        expr: max by (namespace, installation, job) (centercut_records_in_doubt{installation=~".*"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has records in doubt: {{ $value }}."
          runbook_url: docs/how-to/monitoring.md#centercutrecordsindoubt

      # Compared across replicas, so that one which comes or goes is not taken for progress.
      - alert: CentercutNoProgress
        expr: |
          max by (namespace, installation, job) (centercut_running_records{installation=~".*", state="pending"})
          == max by (namespace, installation, job) (
            centercut_running_records{installation=~".*", state="pending"} offset 2m)
        for: 8m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} is running, and has dealt with no record for ten minutes."
          runbook_url: docs/how-to/monitoring.md#centercutnoprogress

      - alert: CentercutNodeDown
        expr: max by (namespace, installation, node) (centercut_node_down{installation=~".*"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Node {{ $labels.node }} has stopped reporting."
          runbook_url: docs/how-to/monitoring.md#centercutnodedown

      - alert: CentercutRunFailed
        expr: max by (namespace, installation, target) (centercut_runs_failed{installation=~".*"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A run of {{ $labels.target }} has failed."
          runbook_url: docs/how-to/monitoring.md#centercutrunfailed

      - alert: CentercutNeedsAPerson
        expr: |
          max by (namespace, installation, job, kind) (centercut_attention{
            installation=~".*", kind!~"stopped|in_doubt|run_failed", cause!="database_rewound"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A person is needed: {{ $labels.kind }}{{ with $labels.job }}, in {{ . }}{{ end }}."
          runbook_url: docs/how-to/monitoring.md#centercutneedsaperson

      - alert: CentercutNotifierFailing
        expr: max by (namespace, installation, notifier) (centercut_notifier_delay_seconds{installation=~".*"}) > 300
        labels: {severity: warning}
        annotations:
          summary: "Notifier {{ $labels.notifier }} has a message that is five minutes overdue."
          runbook_url: docs/how-to/monitoring.md#centercutnotifierfailing

      - alert: CentercutMetricsMissing
        expr: absent(centercut_executions{installation=~".*"}) or absent(centercut_nodes{installation=~".*"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "centercut's gauges are missing, so its other alerts cannot fire."
          runbook_url: docs/how-to/monitoring.md#centercutmetricsmissing
