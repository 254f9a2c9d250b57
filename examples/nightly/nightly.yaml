# A night's work against the sample bank. run.sh applies this file and starts the chain.

online_services:
  nightly-debit: {url: "http://127.0.0.1:9000/debits"}
  nightly-deposit: {url: "http://127.0.0.1:9000/deposits"}

jobs:
  SALARY: {name: Salaries, online_service: nightly-deposit, amount_field: amount}
  INTEREST: {name: Interest, online_service: nightly-deposit, amount_field: amount}
  DEBITS:
    name: Direct debits
    online_service: nightly-debit
    amount_field: amount
    division: sequential
    sequence_key: account
    error_handling: automatic
    total_rounds: 2

batch_jobs:
  extract: {kind: command, program: extract.sh, timeout_s: 300}
  statements: {kind: command, program: work.sh, timeout_s: 300}
  archive: {kind: command, program: work.sh, timeout_s: 300}
  report: {kind: command, program: report.sh, timeout_s: 300}
  notify: {kind: command, program: work.sh, timeout_s: 60}
  page-operator: {kind: command, program: page-operator.sh, timeout_s: 60}

chains:
  nightly:
    steps:
      - batch:extract
      - name: night
        split:
          # Some accounts cannot pay, which is no reason to hold back the report.
          - [{run: "job:DEBITS", allow_errors: true, timeout_s: 600}]
          - [{run: "job:INTEREST", allow_empty: true}]
          - [{run: "batch:archive", params: {task: archive}}]
          - - name: regions
              split:
                - [{run: "batch:statements", params: {task: statements-north}}]
                - [{run: "batch:statements", params: {task: statements-south}}]
            - {run: "batch:statements", params: {task: statements-merge}}
      - batch:report
    on_failure: batch:page-operator

triggers:
  batch:notify: {after: ["chain:nightly"]}
