# A bank's month end, against the sample bank. run.sh applies this file, and does not wait for the schedule.

online_services:
  nightly-debit: {url: "http://127.0.0.1:9000/debits"}
  nightly-deposit: {url: "http://127.0.0.1:9000/deposits"}

calendars:
  uk: {holidays: GB-ENG, time_zone: Europe/London, open: []}

# The same references come each month, and none may come twice in one.
x-monthly: &monthly {amount_field: amount, id_field: reference, id_period: month, calendar: uk}

jobs:
  SALARY: {<<: *monthly, name: Salaries, online_service: nightly-deposit}
  INTEREST: {<<: *monthly, name: Interest, online_service: nightly-deposit}
  DEBITS:
    <<: *monthly
    name: Direct debits
    online_service: nightly-debit
    division: sequential
    sequence_key: account
    cutoff: {at: "15:30"}
    # Some accounts cannot pay. They are tried again on the next two open days.
    retry_at: ["+1 09:00", "+2 09:00"]

batch_jobs:
  extract: {kind: command, program: extract.sh, timeout_s: 300}
  statements: {kind: command, program: work.sh, timeout_s: 300}
  archive: {kind: command, program: work.sh, timeout_s: 300}
  report: {kind: command, program: report.sh, timeout_s: 300}
  page-operator: {kind: command, program: page-operator.sh, timeout_s: 60}

chains:
  month-end:
    steps:
      - batch:extract
      - name: night
        split:
          - ["job:SALARY"]
          # Each region's interest is a file of its own.
          - [{run: "job:INTEREST", acceptances: all}]
          - [{run: "batch:archive", params: {task: archive}}]
          - - name: regions
              split:
                - [{run: "batch:statements", params: {task: statements-north}}]
                - [{run: "batch:statements", params: {task: statements-south}}]
            - {run: "batch:statements", params: {task: statements-merge}}
      - batch:report
    on_failure: batch:page-operator

# Debits come last, so that they find the salaries. As a step, their retries would keep the chain open for days.
triggers:
  job:DEBITS: {after: ["chain:month-end"]}

# At 02:00 on the last open day of each month.
schedules:
  month-end: {target: "chain:month-end", cron: "0 2 L * *", calendar: uk, when_closed: before}
