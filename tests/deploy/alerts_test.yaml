# For `promtool test rules`, beside the rules as the chart renders them for the release bank/centercut.
rule_files: [alerts.yaml]
tests:
  - name: A stop alerts once for two replicas, unless someone asked for it
    interval: 1m
    input_series:
      - series: 'centercut_attention{namespace="bank", installation="bank/centercut", kind="stopped", job="PAY", cause="unauthorized", pod="a"}'
        values: 1x5 stale
      - series: 'centercut_attention{namespace="bank", installation="bank/centercut", kind="stopped", job="PAY", cause="unauthorized", pod="b"}'
        values: 1x5 stale
      - series: 'centercut_attention{namespace="bank", installation="bank/centercut", kind="stopped", job="FEE", cause="requested"}'
        values: 1x10
      - series: 'centercut_attention{namespace="bank", installation="bank/centercut", kind="stopped", job="FEE", cause="trial"}'
        values: 1x10
      - series: 'centercut_attention{namespace="bank", installation="bank/centercut", kind="stopped", job="FEE", cause="window_closed"}'
        values: 1x10
      - series: 'centercut_attention{namespace="bank", installation="bank/centercut", kind="stopped", job="TAX", cause="abnormal_termination"}'
        values: 1x10
    alert_rule_test:
      - eval_time: 2m
        alertname: CentercutExecutionStopped
        exp_alerts:
          - exp_labels: {namespace: bank, installation: bank/centercut, job: PAY, cause: unauthorized, severity: critical}
            exp_annotations:
              summary: "An execution of PAY has stopped: unauthorized."
              runbook_url: docs/how-to/monitoring.md#centercutexecutionstopped
      - {eval_time: 7m, alertname: CentercutExecutionStopped, exp_alerts: []}
      - eval_time: 2m
        alertname: CentercutAbnormalTermination
        exp_alerts:
          - exp_labels: {namespace: bank, installation: bank/centercut, job: TAX, severity: critical}
            exp_annotations:
              summary: "An execution of TAX has ended abnormally."
              runbook_url: docs/how-to/monitoring.md#centercutabnormaltermination

  - name: A doubt alerts with its true count, unless it is soon settled
    interval: 1m
    input_series:
      - series: 'centercut_records_in_doubt{namespace="bank", installation="bank/centercut", job="PAY", pod="a"}'
        values: 3x10
      - series: 'centercut_records_in_doubt{namespace="bank", installation="bank/centercut", job="PAY", pod="b"}'
        values: 3x10
      - series: 'centercut_records_in_doubt{namespace="bank", installation="bank/centercut", job="FEE"}'
        values: 0 0 0 0 1 1 1 0x3
    alert_rule_test:
      - {eval_time: 4m, alertname: CentercutRecordsInDoubt, exp_alerts: []}
      - eval_time: 6m
        alertname: CentercutRecordsInDoubt
        exp_alerts:
          - exp_labels: {namespace: bank, installation: bank/centercut, job: PAY, severity: warning}
            exp_annotations:
              summary: "PAY has records in doubt: 3."
              runbook_url: docs/how-to/monitoring.md#centercutrecordsindoubt

  - name: A stalled execution alerts through a change of replica, and a slow or waiting one does not
    interval: 1m
    input_series:
      - series: 'centercut_running_records{namespace="bank", installation="bank/centercut", job="PAY", state="pending", pod="a"}'
        values: 500x4 stale
      - series: 'centercut_running_records{namespace="bank", installation="bank/centercut", job="PAY", state="pending", pod="b"}'
        values: _x4 500x10
      - series: 'centercut_running_records{namespace="bank", installation="bank/centercut", job="FEE", state="pending"}'
        values: 500 500 500 500 500 499 499 499 499 499 498x5
      - series: 'centercut_running_records{namespace="bank", installation="bank/centercut", job="FEE", state="failed"}'
        values: 0x15
      - series: 'centercut_records_pending{namespace="bank", installation="bank/centercut", job="TAX"}'
        values: 500x15
    alert_rule_test:
      - {eval_time: 9m, alertname: CentercutNoProgress, exp_alerts: []}
      - eval_time: 10m
        alertname: CentercutNoProgress
        exp_alerts:
          - exp_labels: {namespace: bank, installation: bank/centercut, job: PAY, severity: warning}
            exp_annotations:
              summary: "PAY is running, and has dealt with no record for ten minutes."
              runbook_url: docs/how-to/monitoring.md#centercutnoprogress

  - name: A silent node alerts, and one that restarts does not
    interval: 1m
    input_series:
      - series: 'centercut_node_down{namespace="bank", installation="bank/centercut", node="n-0"}'
        values: 1x10
      - series: 'centercut_node_down{namespace="bank", installation="bank/centercut", node="n-1"}'
        values: 0 0 0 0 1 1 0x5
    alert_rule_test:
      - eval_time: 5m
        alertname: CentercutNodeDown
        exp_alerts:
          - exp_labels: {namespace: bank, installation: bank/centercut, node: n-0, severity: warning}
            exp_annotations:
              summary: "Node n-0 has stopped reporting."
              runbook_url: docs/how-to/monitoring.md#centercutnodedown

  - name: A failed run alerts until it is made good
    interval: 1m
    input_series:
      - series: 'centercut_runs_failed{namespace="bank", installation="bank/centercut", target="chain:nightly"}'
        values: 1x5 stale
    alert_rule_test:
      - eval_time: 2m
        alertname: CentercutRunFailed
        exp_alerts:
          - exp_labels: {namespace: bank, installation: bank/centercut, target: "chain:nightly", severity: critical}
            exp_annotations:
              summary: "A run of chain:nightly has failed."
              runbook_url: docs/how-to/monitoring.md#centercutrunfailed
      - {eval_time: 7m, alertname: CentercutRunFailed, exp_alerts: []}

  - name: The other kinds of attention alert as such, and so does a message that waits
    interval: 1m
    input_series:
      - series: 'centercut_attention{namespace="bank", installation="bank/centercut", kind="no_file", job="PAY"}'
        values: 1x10
      - series: 'centercut_attention{namespace="bank", installation="bank/centercut", kind="stopped", job="FEE", cause="trial"}'
        values: 1x10
      - series: 'centercut_notifier_delay_seconds{namespace="bank", installation="bank/centercut", notifier="chat"}'
        values: 0+60x10
    alert_rule_test:
      - {eval_time: 6m, alertname: CentercutExecutionStopped, exp_alerts: []}
      - eval_time: 6m
        alertname: CentercutNeedsAPerson
        exp_alerts:
          - exp_labels: {namespace: bank, installation: bank/centercut, job: PAY, kind: no_file, severity: warning}
            exp_annotations:
              summary: "A person is needed: no_file, in PAY."
              runbook_url: docs/how-to/monitoring.md#centercutneedsaperson
      - {eval_time: 4m, alertname: CentercutNotifierFailing, exp_alerts: []}
      - eval_time: 6m
        alertname: CentercutNotifierFailing
        exp_alerts:
          - exp_labels: {namespace: bank, installation: bank/centercut, notifier: chat, severity: warning}
            exp_annotations:
              summary: "Notifier chat has a message that is five minutes overdue."
              runbook_url: docs/how-to/monitoring.md#centercutnotifierfailing

  - name: Missing gauges alert
    interval: 1m
    input_series:
      - series: 'centercut_executions{namespace="bank", installation="bank/centercut", status="running"}'
        values: 0x6 stale
      - series: 'centercut_nodes{namespace="bank", installation="bank/centercut", available="true"}'
        values: 2x20
    alert_rule_test:
      - {eval_time: 6m, alertname: CentercutMetricsMissing, exp_alerts: []}
      - eval_time: 13m
        alertname: CentercutMetricsMissing
        exp_alerts:
          - exp_labels: {namespace: bank, installation: bank/centercut, severity: critical}
            exp_annotations:
              summary: "centercut's gauges are missing, so its other alerts cannot fire."
              runbook_url: docs/how-to/monitoring.md#centercutmetricsmissing

  - name: Another release's trouble is not this one's
    interval: 1m
    input_series:
      - series: 'centercut_runs_failed{namespace="bank", installation="bank/other", target="chain:nightly"}'
        values: 1x5
    alert_rule_test:
      - {eval_time: 2m, alertname: CentercutRunFailed, exp_alerts: []}

  - name: a database that forgot raises one alert, however much is held
    interval: 1m
    input_series:
      - series: 'centercut_attention{namespace="bank", installation="bank/centercut", kind="database_rewound", cause="database_rewound"}'
        values: 1x10
      - series: 'centercut_attention{namespace="bank", installation="bank/centercut", kind="stopped", job="PAY", cause="database_rewound"}'
        values: 1x10
    alert_rule_test:
      - {eval_time: 7m, alertname: CentercutExecutionStopped, exp_alerts: []}
      - {eval_time: 7m, alertname: CentercutNeedsAPerson, exp_alerts: []}
      - eval_time: 1m
        alertname: CentercutDatabaseRewound
        exp_alerts:
          - exp_labels: {namespace: bank, installation: bank/centercut, severity: critical}
            exp_annotations:
              summary: "The database may have forgotten what was sent. Work is held until it is reconciled."
              runbook_url: docs/how-to/monitoring.md#centercutdatabaserewound
