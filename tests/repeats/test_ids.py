"""A job whose records have an identity."""

import pytest

from tests.job_mgmt.files import JSONL, upload
from tests.repeats.office import counts, debits

ROWS = debits(range(1, 11))


@pytest.fixture
def office(new_office):
    return new_office(id_field="n")


def test_an_id_must_be_there_and_once_only(office):
    (error,) = office.upload(debits([1, 2, "02"]), 422)["errors"]
    assert (error["line"], error["field"], error["message"]) == (4, "n", "'02' is also the id on line 3")
    text = '{"n": 1, "amount": 1}\n' + "".join(f'\n{{"n": {n}, "amount": 1}}' for n in ("null", '" "', [1]))
    errors = upload(office.system, office.job, text, JSONL, expect=422)["errors"]
    assert [error["line"] for error in errors] == [3, 4, 5]
    assert office.upload([{"amount": "1"}], 422)["errors"][0]["field"] == "n"


@pytest.mark.parametrize("options", [{}, {"allow_duplicate": True}, {"processing_date": "2031-01-01"}])
def test_one_taken_id_is_refused_whatever_the_options(office, options):
    office.upload(ROWS)
    file = debits(range(10, 40), amount="1")
    assert counts(office.upload(file, 409, **options))["shared"] == 1
    assert office.upload(file, skip_sent=True, **options)["records"] == 29


def test_equal_content_with_new_ids_goes_through(office):
    for first in (1, 11):
        office.upload(debits(range(first, first + 10), account="A", amount="1"))


def test_an_id_is_known_past_a_purge_and_past_ten_files(office):
    office.run(ROWS, failing={4})
    office.purge(1)
    for n in range(11):
        office.upload(debits([100 + n]))
    office.upload(debits([3], amount="1"), 409)
    office.upload(debits([4], amount="1"))
    office.upload(debits([4], amount="2"), 409)


def test_ids_from_before_the_job_had_an_id_field_are_known(new_office):
    office = new_office()
    office.run(debits([1, 2]))
    office.run(debits([3, 4]))
    office.system.redefine(f"/jobs/{office.job}", id_field="N")
    office.purge(1)
    for n in (1, 3):
        office.upload(debits([n], amount="1"), 409)


def test_a_failed_records_id_supersedes_it(office):
    first = office.run(ROWS, failing={2, 3})
    second = office.run(debits([2, 11], amount="1"), failing={2})
    office.run(debits([2], amount="2"))
    assert (office.corrected_in(first), office.corrected_in(second)) == ({2: 2}, {1: 3})
    office.reregister(second, 409)
    office.reregister(first)
    office.send()
    office.assert_posted(range(1, 12))


def test_an_id_that_a_correction_gave_is_taken_beside_the_old_one(office):
    (row,) = office.export(office.run(ROWS, failing={2}), "failed")
    office.run([row | {"n": "20"}])
    assert office.upload(debits([2, 20, 21]), skip_sent=True)["records"] == 1


def test_a_few_taken_ids_are_all_found_in_a_long_history(new_office):
    office = new_office(id_field="n")
    office.upload(debits(range(60_000)))
    assert counts(office.upload(debits(range(59_900, 70_000)), 409))["shared"] == 100


def test_an_id_may_have_several_fields(new_office):
    office = new_office(id_field=["account", "due"])
    office.upload(debits([1, 2], due="May"))
    office.upload(debits([1, 2], due="June"))
    assert counts(office.upload(debits([8, 3], due="May"), 409))["shared"] == 1
    assert "also the id on line 2" in office.upload(debits([1, 8], due="July"), 422)["detail"]
    office.upload(debits([1], due=""), 422)
    office.upload(debits([1], due="July"), 422, match="n")


@pytest.mark.parametrize(
    ("before", "after"), [(None, "n"), ("n", None), ("n", "ref"), ("n", ["n", "account"])]
)
def test_no_change_of_the_id_after_a_purge_lets_a_copy_through(new_office, before, after):
    office = new_office(id_field=before)
    office.run(ROWS)
    office.purge(1)
    office.system.redefine(f"/jobs/{office.job}", id_field=after)
    copy = debits(range(1, 11), amount="1") if before else debits([1], amount="1") + debits(range(2, 11))
    name = "ref" if after == "ref" else "n"
    office.upload([{name: row.pop("n")} | row for row in copy], 409)
    office.upload([{name: row.pop("n")} | row for row in debits([11, 12])])
