"""A failure that is mended in two ways is still posted once."""

import asyncpg
import pytest

from tests.repeats.office import counts, debits, edited

ROWS = debits(range(1, 11))


@pytest.mark.parametrize("form", ["csv", "results"])
def test_corrected_failures_supersede_their_originals(office, form):
    first = office.run(ROWS, failing={2, 3, 4})
    rows = [row | {"account": "NEW"} for row in office.export(first, "failed", form=form)]
    assert office.upload(rows[:2])["corrects"] == 2
    office.send()

    assert office.corrected_in(first) == {2: 2, 3: 2}
    assert [row["centercut_corrected_in"] for row in office.export(first, "failed", form=form)] == [
        "2",
        "2",
        "",
    ]
    assert office.totals(1).items() >= {"corrected": 2, "corrected_amount": "6.00"}.items()
    for groups in (
        office.system.get(f"/results/{first}/errors"),
        office.system.get(f"/results/{first}/records/errors", seq=[2, 3, 4]),
    ):
        assert [(group["corrected"], group["amount"]) for group in groups["items"]] == [
            (True, "6.00"),
            (False, "4.50"),
        ]
    office.reregister(first, 422, records=[2])
    assert office.reregister(first)["counts"]["total"] == 1
    office.send()
    office.assert_posted(range(1, 11))


def test_an_old_list_of_failures_is_refused_for_one_that_was_mended_since(office):
    first = office.run(ROWS, failing={2, 3, 4})
    old_list = [row | {"account": "NEW"} for row in office.export(first, "failed")]
    office.reregister(first)
    second = office.send(failing={3, 4})

    for options in ({}, {"processing_date": "2031-01-01"}):
        assert counts(office.upload(old_list, 409, **options))["shared"] == 1
    office.run(old_list, skip_sent=True)
    office.reregister(second, 409)
    office.assert_posted(range(1, 11))


def test_an_export_follows_its_record_through_corrections(office):
    (row,) = office.export(office.run(ROWS, failing={2}), "failed")
    second = office.run([row | {"account": "B"}], failing={2})
    office.run([row | {"account": "C"}])
    assert office.corrected_in(second) == {1: 3}
    office.upload([row | {"account": "D"}], 409)
    office.upload(ROWS, 409, skip_sent=True)
    office.assert_posted(range(1, 11))


def test_one_failure_twice_in_a_file_is_refused(office):
    (row,) = office.export(office.run(ROWS, failing={2}), "failed")
    assert office.upload([row, row | {"account": "B"}], 422)["errors"][0]["line"] == 3
    assert office.upload([row | {"centercut_origin": "1"}], 422)["errors"][0]["line"] == 2
    office.upload([row, row | {"n": "11", "centercut_origin": ""}])


def test_this_months_failure_is_no_repeat_of_last_months_success(office):
    office.run(ROWS, processing_date="2026-01-31")
    february = office.run(ROWS, failing={2}, processing_date="2026-02-28", allow_duplicate=True)
    assert office.upload(office.export(february, "failed"))["corrects"] == 1


def test_an_export_is_plain_input_only_to_another_service_and_with_allow_duplicate(office, new_office):
    rows = office.export(office.run(ROWS), form="results")
    same, other = new_office(), new_office()
    other.system.redefine(f"/online-services/{other.job}", url=f"{office.receiver.url}/refunds")
    for options in ({}, {"skip_sent": True}):
        problem = same.upload(rows, 409, **options)
        assert (problem["errors"][0]["other_job_id"], problem["remedies"]) == (office.job, [])
    assert other.upload(rows)["corrects"] == office.upload(rows, allow_duplicate=True)["corrects"] == 0


def test_another_jobs_export_gives_no_way_to_check_a_guess_of_its_values(office, new_office):
    (row, *_), other = office.export(office.run(ROWS), form="results"), new_office()
    right, wrong = (other.upload([each], 409) for each in (row, row | {"amount": "77.00"}))
    assert right["detail"] == wrong["detail"]
    assert [each["kind"] for each in right["rows"]] == [each["kind"] for each in wrong["rows"]]


def test_failures_that_come_again_in_a_copy_are_superseded_changed_or_not(office):
    first = office.run(ROWS, failing={2, 3})
    office.run(edited(ROWS, 3, account="NEW"), skip_sent=True, match="n")
    assert office.corrected_in(first) == {2: 2, 3: 2}
    office.reregister(first, 409)
    office.assert_posted(range(1, 11))


def test_a_failure_that_a_copy_leaves_out_or_a_new_file_happens_to_have_stays(office):
    first = office.run(ROWS, failing={1})
    office.upload(debits([11]) + ROWS[1:], skip_sent=True, match="n")
    office.upload(debits([1, *range(20, 30)]))
    assert office.corrected_in(first) == {}


def test_correcting_held_records_too_finishes_their_acceptance(new_office):
    office = new_office(division="sequential", sequence_key="account")
    first = office.run(ROWS, failing={2})
    office.run(office.export(first, "failed", "held"))
    assert office.corrected_in(first) == {2: 2, 9: 2}
    totals = office.totals(1)
    assert (totals["errors"], totals["corrected"]) == ({}, 2)
    assert office.receiver.numbers()[-2:] == ["2", "9"]


def test_the_database_itself_keeps_a_corrected_record_out_of_a_round(office):
    first = office.run(ROWS, failing={2})
    office.upload(office.export(first, "failed"))
    with pytest.raises(asyncpg.IntegrityConstraintViolationError):
        office.system.sql("UPDATE outcomes SET moved = true WHERE execution_id = $1 AND seq = 2", first)


@pytest.mark.parametrize("naming", [{"error_codes": ["SKIPPED"]}, {"records": [5]}])
def test_a_skipped_record_is_reregistered_only_by_name(office, naming):
    first = office.upload(ROWS)["execution_id"]
    office.system.post(f"/executions/{first}/resolve", {"state": "failed", "records": [5]})
    office.send(failing={2})
    office.reregister(first)
    office.send()
    office.assert_posted({*range(1, 11)} - {5})
    office.reregister(first, 409)
    office.reregister(first, **naming)
    office.send()
    office.assert_posted(range(1, 11))


def test_a_skipped_record_does_not_hold_back_its_key(new_office):
    office = new_office(division="sequential", sequence_key="account")
    first = office.upload(ROWS)["execution_id"]
    office.system.post(f"/executions/{first}/resolve", {"state": "failed", "records": [2]})
    office.send()
    office.assert_posted({*range(1, 11)} - {2})


@pytest.mark.parametrize("options", [{}, {"skip_sent": True}])
@pytest.mark.parametrize("is_own_job_first", [False, True])
def test_failures_go_again_only_in_their_own_job(office, new_office, is_own_job_first, options):
    first, other = office.run(ROWS, failing={2}), new_office()
    failures = office.export(first, "failed")
    if is_own_job_first:
        office.reregister(first)
        office.send(failing={2})

    answer = other.run_unless_refused(failures, **options)
    office.run(failures)

    office.assert_posted(range(1, 11))
    assert answer["code"] == "other_jobs_records"
    assert f"Register it with job {office.job}" in answer["detail"]


def test_no_remedy_sends_another_jobs_failures_along_with_the_rest(office, new_office):
    failures, other = office.export(office.run(ROWS, failing={2}), "failed"), new_office(id_field="n")
    other.run(debits([11]))
    mixed = [*failures, failures[0] | {"n": "11", "centercut_origin": ""}]
    assert other.upload(mixed, 409)["remedies"] == []
    assert other.upload(failures, allow_duplicate=True)["records"] == 1
