"""Rows that have failed in one job, and come to another that calls the same service."""

import csv
import json

import pytest

from tests.cli.shell import Shell
from tests.harness.receiver import reply
from tests.repeats.office import as_csv, debits, edited

ROWS = debits(range(1, 5))


@pytest.mark.parametrize("is_own_job_first", [False, True])
@pytest.mark.parametrize(
    ("failing", "rows", "options"),
    [
        ({2}, ROWS, {"skip_sent": True}),
        ({2}, ROWS[1:2], {}),
        ({1, 2, 3, 4}, ROWS, {"skip_sent": True}),
    ],
    ids=["a copy", "only the failure", "all failed"],
)
def test_failures_in_a_plain_file_go_once(office, new_office, failing, rows, options, is_own_job_first):
    first, other = office.run(ROWS, failing), new_office()
    if is_own_job_first:
        office.reregister(first)
    answer = other.run_unless_refused(rows, compare_with=office.job, **options)
    if not is_own_job_first:
        office.reregister(first)
    office.send()

    office.assert_posted(range(1, 5))
    has_taken_rows = is_own_job_first or len(rows) > len(failing)
    assert answer["code"] == ("repeated_file" if has_taken_rows else "other_jobs_records")
    assert answer["errors"][0]["other_job_id"] == office.job


def test_a_mended_export_is_known_in_a_compared_job_whose_call_differs(office, new_office):
    failures, other = office.export(office.run(ROWS, failing={2}), "failed"), new_office()
    other.system.redefine(f"/online-services/{other.job}", headers={"X-Version": "2"})
    mended = edited(failures, 2, account="NEW")
    assert other.upload(mended, 409, compare_with=office.job)["code"] == "other_jobs_records"


def test_a_changed_row_is_known_by_the_id_that_both_jobs_have(new_office):
    old, new = new_office(id_field="n"), new_office(id_field="n")
    first = old.run(ROWS, failing={2})
    answers = [new.run_unless_refused(debits([n], account="NEW"), compare_with=old.job) for n in (1, 2, 5)]
    old.reregister(first)
    old.send()

    old.assert_posted(range(1, 6))
    assert [each.get("code") for each in answers] == ["repeated_file", "other_jobs_records", None]


def test_a_person_may_send_another_jobs_failures(office, new_office):
    office.run(ROWS, failing={2})
    new_office().run(ROWS[1:2], compare_with=office.job, allow_duplicate=True)
    office.assert_posted(range(1, 5))


@pytest.mark.parametrize("id_field", [None, "n"])
def test_a_file_that_was_given_up_may_go_in_another_job(new_office, id_field):
    office = new_office(id_field=id_field)
    office.system.post(f"/executions/{office.upload(ROWS)['execution_id']}/cancel")
    new_office(id_field=id_field).run(ROWS, compare_with=office.job)
    office.assert_posted(range(1, 5))


@pytest.fixture
def run(tmp_path, receiver):
    def run_as(method, rows, *options, failing=(), expect=0):
        receiver.behave = lambda call: reply(422, "NO") if int(call.n) in failing else None
        body = {"jsonrpc": "2.0", "method": method, "n": "{n}"}
        (tmp_path / "bank.yaml").write_text(json.dumps({"url": receiver.url, "body": body}))
        (tmp_path / "pay.csv").write_text(as_csv(rows))
        return shell.run("run", "pay.csv", "--service", "bank.yaml", *options, expect=expect)

    with Shell(tmp_path) as shell:
        yield run_as


def test_run_keeps_failures_with_their_operation(run, receiver):
    run("debit", ROWS, failing={2}, expect=3)
    assert "can still send 1" in run("debitV2", ROWS[1:2], "--dry-run", expect=1)
    assert "--operation debit" in run("debitV2", ROWS[1:2], expect=1)
    run("debitV2", ROWS[1:2], "--operation", "debit")
    assert "no such failed records left" in run("debit", ROWS, "--retry-failed", expect=1)
    receiver.assert_each_once("1234")


def test_run_keeps_failures_with_their_label_whatever_headers_it_has(run, receiver, tmp_path):
    header = "--header", "Authorization: Bearer abc"
    run("debit", ROWS, "--label", "May", *header, failing={2}, expect=3)
    failures = list(csv.DictReader((tmp_path / "pay.failed.csv").read_text("utf-8-sig").splitlines()))
    assert "--label" in run("debit", failures, *header, expect=1)
    run("debit", ROWS, "--label", "May", "--retry-failed", *header)
    receiver.assert_each_once("1234")


@pytest.mark.parametrize("failing", [(), (1, 2, 3)])
def test_run_does_not_retry_a_file_that_another_operation_has_taken_over(run, receiver, failing):
    run("debti", ROWS[:3], failing={1, 2, 3}, expect=3)
    run("debit", ROWS, failing=failing, expect=3 if failing else 0)
    assert "--operation debit" in run("debti", ROWS[:3], "--retry-failed", expect=1)
    if failing:
        run("debit", ROWS, "--retry-failed")
    receiver.assert_each_once("1234")


def test_run_asks_before_it_retries_rows_that_another_operation_may_have_sent_changed(
    run, receiver, tmp_path
):
    run("debit", ROWS[:2], failing={1, 2}, expect=3)
    failures = csv.DictReader((tmp_path / "pay.failed.csv").read_text("utf-8-sig").splitlines())
    run("debitV2", [row | {"account": "NEW"} for row in failures])
    assert "--also-here" in run("debit", ROWS[:2], "--retry-failed", expect=1)
    receiver.assert_each_once("12")
