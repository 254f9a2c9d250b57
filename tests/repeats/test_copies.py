"""A file that is sent again, changed a little."""

import pytest

from centercut_shared.ledger.fingerprints import BUCKETS
from tests.repeats.office import counts, debits, edited
from tests.repeats.test_spelling import prints

ROWS = debits(range(1, 21))


def test_a_copy_with_one_correction_is_refused_and_skip_sent_registers_the_rest(office):
    office.run(ROWS)
    copy = edited(ROWS, 7, n="107") + debits([21, 22])

    problem = office.upload(copy, 409)
    assert counts(problem) == {"acceptance_no": 1, "shared": 19, "changed": 1, "new": 2}
    assert all(words in problem["detail"] for words in ("acceptance 1", "line 2"))
    preview = office.upload(copy, 200, dry_run=True)
    assert (preview["refusal"], preview["duplicate_of"], preview["taken"]) == (problem["detail"], 1, 19)

    preview = office.upload(copy, 200, dry_run=True, skip_sent=True)
    assert [record["n"] for record in preview["first_records"]] == ["107", "21", "22"]
    office.upload(copy, 422, skip_sent=True, expect_records=3)
    rest = office.upload(copy, skip_sent=True, expect_records=22, expect_amount="264")
    for answer in (preview, rest):
        assert (answer["records"], answer["skipped"], answer["amount"]) == (3, 19, "51.50")
    assert [line["seq"] for line in office.system.export(office.send())] == [7, 21, 22]
    office.upload(copy, 409, skip_sent=True)
    office.assert_posted([*range(1, 23), 107])


@pytest.mark.parametrize(
    "copy",
    [
        edited(ROWS, 1, amount="9")[::-1],
        ROWS[:1],
        ROWS[:11] + debits(range(100, 200)),
        [row | {"checked": "yes"} for row in ROWS],
        [{"N": row["n"], "Amount": row["amount"].replace(".50", ",5")} for row in ROWS],
    ],
    ids=["reordered", "cut", "extended", "a column more", "a column less, and respelled"],
)
def test_a_copy_of_a_file_that_is_still_to_be_sent_is_refused(office, copy):
    office.upload(ROWS)
    assert counts(office.upload(copy, 409))["acceptance_no"] == 1


def test_half_is_not_enough_unless_the_upload_is_strict(office):
    office.upload(ROWS)
    assert counts(office.upload(debits(range(20, 40)), 409, strict=True))["shared"] == 1
    assert office.upload(debits(range(11, 31)))["records"] == 20


def test_one_more_than_half_is_found_however_late_the_search_meets_it(office):
    office.upload(debits(range(200)))
    by_bucket = sorted(
        range(200), key=lambda n: prints(debits([n]), ["n", "account", "amount"])[0][0] % BUCKETS
    )
    copy = debits(by_bucket[-101:]) + debits(range(1000, 1099))
    assert counts(office.upload(copy, 409))["shared"] == 101


def test_next_months_file_goes_through_when_it_is_named_by_its_date(office):
    office.run(ROWS, processing_date="2026-01-31")
    february = edited(ROWS, 3, amount="9.99")
    office.upload(february, 409)
    office.upload(february, 409, processing_date="2026-01-31")
    office.run(february, processing_date="2026-02-28")
    office.assert_posted([*range(1, 21)] * 2)
    office.upload(edited(ROWS, 4, amount="1"), allow_duplicate=True)


def test_skipping_goes_by_the_named_date_and_else_by_any(office):
    office.run(ROWS, processing_date="2026-01-31")
    office.run(ROWS, failing={5}, processing_date="2026-02-28")
    assert office.upload(ROWS, skip_sent=True, processing_date="2026-02-28")["records"] == 1
    assert office.upload(ROWS + debits([21]), skip_sent=True, processing_date="2026-03-01")["records"] == 1


def test_equal_rows_go_through_and_count_one_by_one(office):
    office.run(debits([1, 1, 2]))
    office.run(debits([1, 1, 1, 2]), skip_sent=True)
    office.upload(debits([1, 2, 1, 1]), 409, skip_sent=True)
    office.assert_posted([1, 1, 1, 2])


def test_a_copy_is_refused_for_the_few_records_of_a_cancelled_trial(office):
    office.upload(ROWS)
    office.system.post(f"/executions/{office.send(stop_after=3)}/cancel")
    copy = edited(ROWS, 20, amount="1")
    assert counts(office.upload(copy, 409)) == {"acceptance_no": 1, "shared": 3, "changed": 1, "new": 0}
    office.run(copy, skip_sent=True)
    office.assert_posted(range(1, 21))


def test_the_last_ten_acceptances_count_and_older_fingerprints_go(office):
    first = office.upload(ROWS)
    for n in range(9):
        office.upload(debits([100 + n]))
    office.upload(ROWS[1:], 409)
    office.upload(debits([200]))
    office.upload(ROWS[1:])
    stored = "SELECT FROM fingerprints JOIN executions e USING (acceptance_id) WHERE e.id = $1"
    assert office.system.sql(stored, first["execution_id"]) == []


def test_a_purge_forgets_neither_what_was_sent_nor_what_failed(office):
    office.run(ROWS, failing={2})
    office.purge(1)
    assert counts(office.upload(ROWS[:10], 409))["shared"] == 9
    office.run(ROWS, skip_sent=True)
    office.assert_posted(range(1, 21))


def test_a_large_copy_is_counted_exactly(office):
    rows = debits(range(20_000))
    office.upload(rows)
    copy = rows[100:] + debits(range(40_000, 40_300))
    assert counts(office.upload(copy, 409)) == {
        "acceptance_no": 1,
        "shared": 19_900,
        "changed": 100,
        "new": 200,
    }
