"""A refusal offers `skip_sent` only where following it sends nothing twice, and nothing withdrawn."""

import pytest

from tests.repeats.office import as_csv, debits, edited

ROWS = debits(range(1, 11))


def remedies(office, rows, **options):
    """Those of the refusal, which a dry run must foretell."""
    preview, problem = office.upload(rows, 200, dry_run=True, **options), office.upload(rows, 409, **options)
    assert problem["code"] == preview["refusal_code"] == "repeated_file"
    assert paths(problem) == paths(preview)
    return preview["remedies"]


def paths(answer):
    return [remedy["path"] for remedy in answer.get("remedies", [])]


def follow(office, remedy, rows):
    assert (remedy["action"], remedy["method"], remedy["needs"]) == ("register", "POST", ["file"])
    office.system.post(remedy["path"], content=as_csv(rows), headers={"Content-Type": "text/csv"}, expect=201)
    office.send()


@pytest.mark.parametrize("added", [[], [11, 12]])
def test_failed_and_added_rows_are_offered_with_the_uploads_options(office, added):
    office.run(ROWS, failing={2, 3})
    rows = ROWS + debits(added)
    (remedy,) = remedies(office, rows, expect_records=len(rows), delimiter=",")
    query = f"delimiter=%2C&expect_records={len(rows)}&skip_sent=true"
    assert remedy["path"] == f"/jobs/{office.job}/acceptances?{query}"
    assert remedy["text"] == f"Register only the {2 + len(added)} records that were not sent"
    follow(office, remedy, rows)
    office.assert_posted([*range(1, 11), *added])
    assert remedies(office, rows) == []


@pytest.mark.parametrize(
    "rows",
    [
        edited(ROWS, 5, account="NEW"),
        ROWS + ROWS,
        edited(ROWS[:1] + ROWS[4:5] + ROWS[2:4] + ROWS[5:], 5, account="NEW"),
    ],
    ids=["a sent row changed", "pasted twice", "a sent row changed, in a failed row's place"],
)
def test_none_for_a_row_that_only_looks_new(office, rows):
    office.run(ROWS, failing={2})
    assert remedies(office, rows) == []


def test_a_file_of_any_age_is_offered_its_failures(office):
    office.run(ROWS, failing={2})
    for n in range(10):
        office.upload(debits([100 + n]))
    assert [each["text"] for each in remedies(office, ROWS)] == [
        "Register only the 1 record that was not sent"
    ]


def test_none_where_a_file_of_another_date_has_sent_the_failure(office):
    office.run(ROWS, failing={2}, processing_date="2026-01-30")
    office.run(debits([2]), processing_date="2026-01-31")
    assert remedies(office, ROWS, processing_date="2026-01-30") == []


@pytest.mark.parametrize("id_field", [None, "n"])
def test_a_skipped_record_stays_out(new_office, id_field):
    office = new_office(id_field=id_field)
    first = office.upload(ROWS)["execution_id"]
    office.system.post(f"/executions/{first}/resolve", {"records": [10], "state": "failed"})
    office.send(failing={2})
    export = office.export(first)
    office.upload(export[9:], 409)
    assert office.upload(export, 200, dry_run=True, skip_sent=True)["records"] == 1
    (remedy,) = remedies(office, ROWS)
    follow(office, remedy, ROWS)
    office.assert_posted(range(1, 10))


def test_none_that_would_be_refused(office):
    office.run(ROWS, failing={2})
    assert remedies(office, ROWS, strict=True) == []


def test_an_id_makes_a_changed_row_safe_and_allow_duplicate_is_not_passed_on(new_office):
    office = new_office(id_field="n")
    office.run(ROWS, failing={2})
    rows = edited(edited(ROWS, 2, account="NEW"), 5, account="NEW") + debits([11])
    (remedy,) = remedies(office, rows, allow_duplicate=True)
    assert "allow_duplicate" not in remedy["path"]
    follow(office, remedy, rows)
    office.assert_posted(range(1, 12))


def test_none_by_an_id_that_a_purged_file_is_not_known_by(office):
    office.run(ROWS)
    office.purge(1)
    office.system.redefine(f"/jobs/{office.job}", id_field="n")
    assert remedies(office, edited(ROWS, 5, account="NEW")) == []
