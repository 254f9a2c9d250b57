"""A job, its files and its service, as a back office handles them."""

import csv
import io
from collections import Counter

from tests.harness.receiver import reply
from tests.job_mgmt.files import upload


def debits(numbers, **changes):
    return [{"n": str(n), "account": f"A{int(n) % 7}", "amount": f"{n}.50", **changes} for n in numbers]


def edited(rows, n, /, **changes):
    return [row | changes if row["n"] == str(n) else row for row in rows]


def as_csv(rows):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def counts(problem):
    return {name: problem["errors"][0][name] for name in ("acceptance_no", "shared", "changed", "new")}


class Office:
    def __init__(self, system, receiver, **job):
        self.system, self.receiver = system, receiver
        self.job = system.define(receiver.url, **{"total_rounds": 5, "amount_field": "amount"} | job)

    def upload(self, rows, expect=201, **options):
        return upload(self.system, self.job, as_csv(rows), expect=expect, **options)

    def upload_as_seen(self, rows, etag):
        options = {"content": as_csv(rows), "headers": {"Content-Type": "text/csv", "If-Match": etag}}
        return self.system.api.post(f"/jobs/{self.job}/acceptances?skip_sent=true", **options)

    def send(self, failing=(), **fields):
        """Runs what is registered, and returns the execution's id."""
        self.receiver.behave = lambda call: reply(422, "NO") if int(call.n) in failing else None
        return self.system.wait(self.system.start(self.job, **fields))["id"]

    def run(self, rows, failing=(), **options):
        self.upload(rows, **options)
        return self.send(failing)

    def run_unless_refused(self, rows, **options):
        """Returns the upload's answer, so that a test can first look at what was posted."""
        file = {"content": as_csv(rows), "headers": {"Content-Type": "text/csv"}}
        answer = self.system.api.post(f"/jobs/{self.job}/acceptances", params=options, **file)
        if answer.is_success:
            self.send()
        return answer.json()

    def export(self, execution_id, *states, form="csv"):
        response = self.system.api.get(
            f"/results/{execution_id}/records", params={"state": states, "format": form}
        )
        return list(csv.DictReader(io.StringIO(response.raise_for_status().content.decode("utf-8-sig"))))

    def reregister(self, execution_id, expect=201, **choice):
        return self.system.post(f"/executions/{execution_id}/reregister", choice, expect=expect)

    def purge(self, number):
        self.system.call("DELETE", f"/jobs/{self.job}/acceptances/{number}/records")

    def totals(self, number):
        return self.system.get("/results", job_id=self.job, acceptance_no=number)["items"][0]

    def corrected_in(self, execution_id):
        lines = self.system.export(execution_id)
        return {line["seq"]: line["corrected_in"] for line in lines if line["corrected_in"]}

    def assert_posted(self, numbers):
        assert Counter(map(int, self.receiver.numbers())) == Counter(numbers)
