from pathlib import Path

import dagster as dg

from centercut import Client


@dg.op(config_schema={"day": str}, retry_policy=dg.RetryPolicy(max_retries=30, delay=10))
def send_debits(context):
    day = context.op_config["day"]
    with Client() as client:
        last = client.submit(
            "DEBIT", Path(f"debits-{day}.csv"), key=f"debit-{day}", processing_date=day, wait=True
        )
        if last.status not in ("processing_completed", "processing_error"):
            raise RuntimeError(f"Execution {last.id} is {last.status}: {last.reason}")
        counts = client.totals("DEBIT", last.acceptance_no).counts
    if counts.unpaid:
        raise dg.Failure(f"{counts.unpaid} debits did not succeed.", allow_retries=False)


@dg.job
def debits():
    send_debits()
