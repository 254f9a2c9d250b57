"""A file that is sent again, changed a little."""

import pytest

from tests.repeats.office import counts, debits, edited

ROWS = debits(range(1, 21))


def test_a_copy_that_has_grown_is_refused_and_skip_sent_registers_the_rest(office):
    office.run(ROWS)
    copy = ROWS[:6] + debits([107]) + ROWS[6:] + debits([21, 22])

    problem = office.upload(copy, 409)
    assert counts(problem) == {"acceptance_no": 1, "shared": 20, "changed": 0, "new": 3}
    assert problem["detail"].startswith("This file was not registered, because 20 of its 23 records")
    assert all(words in problem["detail"] for words in ("acceptance 1", "line 2"))
    preview = office.upload(copy, 200, dry_run=True)
    assert (preview["refusal"], preview["duplicate_of"], preview["taken"]) == (problem["detail"], 1, 20)

    preview = office.upload(copy, 200, dry_run=True, skip_sent=True)
    assert [record["n"] for record in preview["first_records"]] == ["107", "21", "22"]
    office.upload(copy, 422, skip_sent=True, expect_records=3)
    rest = office.upload(copy, skip_sent=True, expect_records=23, expect_amount="371.50")
    for answer in (preview, rest):
        assert (answer["records"], answer["skipped"], answer["amount"]) == (3, 20, "151.50")
    assert [line["seq"] for line in office.system.export(office.send())] == [7, 22, 23]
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
        [{"n": row["n"], "iban": row["account"], "amount": row["amount"]} for row in ROWS],
    ],
    ids=["reordered", "cut", "extended", "a column more", "a column less, and respelled", "renamed"],
)
def test_a_copy_of_a_file_that_is_still_to_be_sent_is_refused(office, copy):
    office.upload(ROWS)
    assert counts(office.upload(copy, 409))["acceptance_no"] == 1


def test_half_is_not_enough_unless_the_upload_is_strict(office):
    office.upload(ROWS)
    assert counts(office.upload(debits(range(20, 40)), 409, strict=True))["shared"] == 1
    assert office.upload(debits(range(11, 31)))["records"] == 20


@pytest.mark.parametrize("own", [3000, 11_000, 13_000])
def test_one_more_than_half_is_found_in_files_too_large_to_be_read_at_first_sight(office, own):
    office.upload(debits(range(3000)))
    assert counts(office.upload(debits(range(1499, 1499 + own)), 409))["shared"] == 1501


def test_another_date_alone_lets_no_copy_through(office):
    office.run(ROWS, failing={5}, processing_date="2026-01-30")
    for copy in (ROWS, edited(ROWS, 3, amount="9.99")):
        office.upload(copy, 409, processing_date="2026-01-31")
    assert office.upload(ROWS + debits([21]), skip_sent=True, processing_date="2026-03-01")["records"] == 2
    office.upload(edited(ROWS, 4, amount="1"), allow_duplicate=True)


@pytest.mark.parametrize("job", [{}, {"id_field": "n"}])
@pytest.mark.parametrize(("period", "same"), [("month", "2026-01-01"), ("day", "2026-01-31")])
def test_a_list_that_recurs_goes_once_in_each_period(new_office, job, period, same):
    office = new_office(id_period=period, **job)
    january = office.run(ROWS, failing={2}, processing_date="2026-01-31")
    office.upload(ROWS, 409, processing_date=same)
    office.run(office.export(january, "failed"), processing_date="2026-02-01")
    office.run(ROWS, failing={5}, processing_date="2026-02-01")
    office.upload(ROWS, 409, skip_sent=True, processing_date="2026-01-31")
    office.run(ROWS, skip_sent=True, processing_date="2026-02-01")
    office.assert_posted([*range(1, 21)] * 2)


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


def test_a_file_is_known_past_ten_others_with_all_that_has_continued_it(office):
    office.run(ROWS, failing={2})
    office.run(ROWS + debits([21]), failing={2}, skip_sent=True)
    for n in range(11):
        office.upload(debits([100 + n]))
    office.upload(ROWS[1:], 409)
    for copy in (ROWS + debits([21]), ROWS):
        assert office.upload(copy, 200, dry_run=True, skip_sent=True)["records"] == 1
    assert office.upload(ROWS, skip_sent=True)["corrects"] == 1


def test_a_file_that_was_cancelled_before_its_start_is_registered_again(office):
    office.system.post(f"/executions/{office.upload(ROWS)['execution_id']}/cancel")
    office.run(ROWS)
    office.upload(ROWS, 409)


def test_a_confirmation_registers_only_the_rows_that_were_shown(office):
    first, copy = office.upload(ROWS)["execution_id"], ROWS + debits([21])
    seen = office.upload(copy, 200, dry_run=True, skip_sent=True)
    assert office.upload_as_seen(copy, '"other"').status_code == 412
    office.system.post(f"/executions/{first}/cancel")
    assert office.upload_as_seen(copy, seen["etag"]).status_code == 412
    seen = office.upload(copy, 200, dry_run=True, skip_sent=True)
    assert office.upload_as_seen(copy, seen["etag"]).json()["records"] == 21


@pytest.mark.parametrize("is_purged", [False, True])
def test_a_new_dto_or_another_name_of_a_column_makes_no_row_new(office, is_purged):
    rows = debits(range(1, 11), due="20260304", urgent="yes")
    office.run(rows, failing={2})
    if is_purged:
        office.purge(1)
    types = {"due": {"type": "string", "format": "date"}, "urgent": {"type": "boolean"}}
    office.system.put(f"/dtos/{office.job}", {"type": "object", "properties": types})
    office.system.redefine(f"/jobs/{office.job}", input_dto=office.job)
    office.upload(rows, 409)
    renamed = [{name.replace("account", "iban"): value for name, value in row.items()} for row in rows]
    office.run(renamed, skip_sent=True)
    office.assert_posted(range(1, 11))


def test_skip_sent_is_refused_where_it_cannot_compare(office):
    office.run(ROWS)
    office.purge(1)
    copy = [{"n": row["n"], "amount": row["amount"]} for row in ROWS]
    assert office.upload(copy, 409, skip_sent=True)["code"] == "not_comparable"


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
