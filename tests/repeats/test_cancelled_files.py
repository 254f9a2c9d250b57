"""A cancelled file may come again changed. After that, only one form of each payment goes."""

import pytest

from tests.repeats.office import debits, edited

ROWS = [row | {"ref": f"R{row['n']}", "at": "09:00"} for row in debits(range(1, 11))]
MONDAY = {"processing_date": "2026-01-26"}


def exported_at(time, rows=ROWS):
    return [row | {"at": time} for row in rows]


def cancel(office, rows, **options):
    execution_id = office.upload(rows, **options)["execution_id"]
    office.system.post(f"/executions/{execution_id}/cancel")
    return execution_id


@pytest.mark.parametrize("is_purged", [False, True])
@pytest.mark.parametrize("options", [{}, MONDAY, {"skip_sent": True}, MONDAY | {"skip_sent": True}])
@pytest.mark.parametrize(
    "mended", [edited(ROWS, 6, amount="9"), exported_at("10:30")], ids=["edited", "anew"]
)
def test_a_cancelled_file_is_asked_about_once_it_has_gone_in_another_form(office, mended, options, is_purged):
    cancel(office, ROWS)
    if is_purged:
        office.purge(1)
    office.run(mended)

    problem = office.upload(ROWS, 409, **options)

    assert problem["remedies"] == []
    assert ["ref"] in problem["proposed_match"]
    assert office.upload(ROWS, 200, dry_run=True, skip_sent=True, match="ref")["taken"] == 10


def test_an_export_of_cancelled_records_is_asked_about_too(office):
    first = cancel(office, ROWS)
    office.run(edited(ROWS[3:], 6, amount="9"))
    export = [row for row in office.export(first) if row["n"] in ("1", "6")]

    problem = office.upload(export, 409)

    assert problem["code"] == "changed_rows"
    assert "lacks rows of acceptance 2 and has rows that were cancelled" in problem["detail"]
    assert office.upload(export, 200, dry_run=True, allow_duplicate=True)["refusal"] is None
    office.run(export, skip_sent=True, match="ref")
    office.assert_posted([1, *range(4, 11)])


def test_a_changed_form_counts_after_it_was_itself_cancelled_and_sent_again(office):
    mended = edited(ROWS, 6, amount="9")
    cancel(office, ROWS)
    cancel(office, mended)
    office.run(mended)
    assert office.upload(ROWS, 409, skip_sent=True)["code"] == "changed_rows"


def test_a_cancelled_file_goes_in_parts_with_no_override(office):
    cancel(office, ROWS)
    office.run(debits(range(20, 25), ref="X", at="09:30"))
    for part in ROWS[:3], ROWS[3:7], ROWS[7:]:
        office.run(part)
    office.assert_posted([*range(1, 11), *range(20, 25)])


def test_a_lookalike_of_a_cancelled_file_is_refused_once_that_has_gone_under_another_date(office):
    cancel(office, ROWS)
    office.run(ROWS, **MONDAY)
    assert office.upload(exported_at("10:30"), 409)["errors"][0]["apart_from"] == ["at"]
    assert office.upload(exported_at("10:30"), 409, skip_sent=True)["code"] == "changed_rows"


def test_a_lookalike_is_refused_for_the_few_small_records_of_a_cancelled_trial(office):
    rows = debits(range(1, 101), at="09:00")
    office.upload(rows)
    office.system.post(f"/executions/{office.send(stop_after=3)}/cancel")
    assert office.upload(exported_at("10:30", rows), 409)["errors"][0]["apart_from"] == ["at"]


def test_a_lookalike_is_refused_for_the_rows_that_skip_sent_left_out_on_its_date(office):
    office.run(ROWS[:8], **MONDAY)
    cancel(office, ROWS, skip_sent=True)
    for copy in ROWS, ROWS[:8]:
        assert office.upload(exported_at("10:30", copy), 409)["errors"][0]["apart_from"] == ["at"]


def test_correcting_yesterdays_failure_does_not_make_a_copy_of_todays_list(office):
    first = office.run(ROWS, failing={2}, **MONDAY)
    office.run(office.export(first, "failed"))
    office.run(exported_at("Tuesday"))
    office.assert_posted([*range(1, 11)] * 2)
