"""The totals, the result file, `find`, a day's totals and attention all show one present state."""

from collections import Counter
from decimal import Decimal

import pytest

from centercut import Client
from centercut_cli.terminal.summary import exit_code
from tests.harness.receiver import reply
from tests.harness.waiting import until
from tests.repeats.office import Office, debits, edited
from tests.runs.flows import Flows


@pytest.fixture
def office(system, receiver):
    return Office(system, receiver, id_field="n")


def lines(office, number, **selection):
    return office.system.export(f"jobs/{office.job}/acceptances/{number}", **selection)


def nonzero(counts):
    return {state: count for state, count in counts.items() if count and state != "total"}


def states(office, number):
    """The acceptance's counts, once everything that shows them has been held against its lines."""
    totals, all_lines = office.totals(number), lines(office, number)
    assert nonzero(totals["counts"]) == Counter(line["state"] for line in all_lines)
    for state in set(totals["counts"]) - {"total"}:
        in_state = [line for line in all_lines if line["state"] == state]
        assert lines(office, number, state=state) == in_state
        assert Decimal(totals["amounts"][state]) == sum(Decimal(x["record"]["amount"]) for x in in_state)
    corrected = [line for line in all_lines if line["corrected_in"]]
    assert totals["open_corrections"] == sum(x["state"] not in ("succeeded", "skipped") for x in corrected)
    for line in corrected:
        search = {"job_id": office.job, "acceptance_no": number, "field": "n", "value": line["record"]["n"]}
        assert office.system.get("/results/records", **search)["items"][-1].items() >= line.items()
    return nonzero(totals["counts"])


def day(office):
    return office.system.get("/results", job_id=office.job)["dates"][0]


def assert_listed(office, *expected):
    def listed():
        items = office.system.get("/attention", job_id=office.job, kind="failed_records")["items"]
        return sorted((item["execution_id"], item["records"]) for item in items)

    until(lambda: listed() == list(expected))


def cancel(office, execution_id):
    office.system.post(f"/executions/{execution_id}/cancel")


def test_a_corrected_record_has_the_state_and_the_values_of_its_correction(office):
    office.run(debits(range(1, 11)), failing=range(1, 7))
    office.upload(edited(debits(range(1, 7)), 2, amount="7.50"))
    assert states(office, 1) == {"succeeded": 4, "pending": 6}

    second = office.send(failing={1, 2})
    assert states(office, 1) == {"succeeded": 8, "failed": 2}
    assert_listed(office, (second, 2))
    office.reregister(second, records=[1])
    office.send()
    office.run(debits([2], amount="3.50"))

    assert states(office, 1) == {"succeeded": 10}
    assert states(office, 2) == {"succeeded": 6}
    assert office.totals(1)["amounts"].items() >= {"total": "60.00", "adjusted": "1.00"}.items()
    row = office.export(f"jobs/{office.job}/acceptances/1", form="results")[1]
    assert (row["amount"], row["centercut_state"], row["centercut_corrected_in"]) == (
        "3.50",
        "succeeded",
        "2",
    )
    assert (day(office)["counts"]["total"], day(office)["amounts"]["succeeded"]) == (10, "61.00")
    assert_listed(office)
    office.assert_posted(range(1, 11))

    office.purge(3)
    assert lines(office, 1)[1]["state"] == "succeeded"
    assert nonzero(office.totals(1)["counts"]) == {"succeeded": 10}


def test_the_originals_of_a_cancelled_correction_are_failures_again(office):
    first = office.run(debits(range(1, 6)), failing={1, 2, 3})
    office.system.redefine(f"/jobs/{office.job}", threads=1)
    office.upload(debits([1, 2, 3], account="B"))
    cancel(office, office.send(failing={2}, stop_after=2))

    assert states(office, 1) == {"succeeded": 3, "failed": 2}
    assert states(office, 2) == {"succeeded": 1, "failed": 1, "cancelled": 1}
    assert nonzero(day(office)["counts"]) == {"succeeded": 3, "failed": 2}
    assert [line["corrected_in"] for line in lines(office, 1)] == [2, None, None, None, None]
    assert_listed(office, (first, 2))
    found = [office.system.get("/results/records", job_id=office.job, field="n", value=n) for n in "123"]
    withdrawn = [[line["withdrawn"] for line in page["items"]] for page in found]
    assert withdrawn == [[False, False], [False, True], [False, True]]

    # Each payment still has only one record that can be sent.
    office.reregister(first, records=[2])
    office.send()
    office.run(debits([2, 3], account="B"), skip_sent=True)
    office.reregister(first, expect=409)
    assert states(office, 1) == {"succeeded": 5}
    office.assert_posted(range(1, 6))


def test_held_originals_are_held_again_and_go_with_their_failure(system, receiver):
    office = Office(system, receiver, id_field="n", division="sequential", sequence_key="account")
    first = office.run(debits([1, 8, 15]), failing={1})
    cancel(office, office.upload(debits([1, 8, 15], amount="2.00"))["execution_id"])
    assert states(office, 1) == {"failed": 1, "held": 2}

    office.upload(debits([22]))
    assert system.post("/executions", {"job_id": office.job}, expect=409)["code"] == "earlier_unfinished"
    assert office.reregister(first)["counts"]["total"] == 3
    office.send(acceptance_no=1)
    office.send()
    assert receiver.numbers() == ["1", "8", "15", "22"]


def test_a_skipped_record_is_no_failure_and_a_returned_one_can_be_corrected(office):
    first = office.upload(debits(range(1, 4)))["execution_id"]
    office.system.post(f"/executions/{first}/resolve", {"state": "failed", "records": [1]})
    office.send()
    assert states(office, 1) == {"succeeded": 2, "skipped": 1}
    assert (office.totals(1)["errors"], office.system.execution(first)["counts"]["failed"]) == ({}, 1)

    office.system.post(f"/executions/{first}/resolve", {"state": "returned", "records": [2]})
    assert_listed(office, (first, 1))
    office.purge(1)
    office.run(debits(range(1, 4), amount="9.50"), skip_sent=True)

    totals = office.totals(1)
    assert (nonzero(totals["counts"]), totals["amounts"]["adjusted"]) == (
        {"succeeded": 2, "skipped": 1},
        "7.00",
    )
    office.assert_posted([2, 3, 2])


def test_the_open_failures_of_all_rounds_go_into_one_round(system, receiver):
    office = Office(system, receiver, division="sequential", sequence_key="account")
    first = office.run(debits([1, 2, 3, 8, 9]), failing={1, 2, 3})
    office.reregister(first, records=[1])
    office.send(failing={1})

    assert office.reregister(first, all_rounds=True)["counts"]["total"] == 5
    third = office.send()
    assert system.get(f"/results/{third}")["amounts"]["succeeded"] == "25.50"
    assert states(office, 1) == {"succeeded": 5}
    assert [n for n in receiver.numbers() if n in ("1", "8")] == ["1", "8"]
    office.assert_posted([1, 2, 3, 8, 9])


def test_a_mistaken_skip_is_taken_back_before_the_round_ends_or_after(system, receiver):
    office = Office(system, receiver, division="sequential", sequence_key="account", threads=1)
    first = office.upload(debits([1, 8, 15, 2]))["execution_id"]
    system.post(f"/executions/{first}/resolve", {"state": "failed", "records": [1, 4]})
    office.reregister(first, expect=409)
    assert office.reregister(first, records=[1])["id"] == first

    office.send()
    assert receiver.numbers() == ["1", "8", "15"]
    office.reregister(first, expect=409)
    office.reregister(first, records=[4])
    office.send()
    assert states(office, 1) == {"succeeded": 4}


def test_a_story_has_every_round_and_correction_of_a_payment(office):
    first = office.run(debits([1, 2]), failing={2})
    office.reregister(first)
    office.send(failing={2})
    cancel(office, office.upload(debits([2], account="B"))["execution_id"])
    third = office.run(debits([2], account="C"))
    office.system.post(f"/executions/{third}/resolve", {"state": "returned", "records": [1], "note": "R01"})

    with Client(office.system.url, office.system.token) as client:
        story = client.story(office.job, 1, 2)
        assert client.story(office.job, 3, 1) == story
        assert (client.story(office.job, 2, 1).state, story.state) == ("cancelled", "returned")
    assert [(x.acceptance_no, x.round_no, x.state, x.record["account"]) for x in story.lines] == [
        (1, 1, "failed", "A2"),
        (1, 2, "failed", "A2"),
        (2, 1, "cancelled", "B"),
        (3, 1, "returned", "C"),
    ]
    assert story.lines[-1].notes[0]["note"] == "R01"
    office.system.call("GET", f"/results/jobs/{office.job}/acceptances/1/records/3", expect=404)


def test_a_chain_step_and_the_exit_code_go_by_the_correction(office, system):
    office.receiver.behave = lambda call: reply(422, "NO") if call.record["account"] == "A2" else None
    first = office.upload(debits([1, 2]))["execution_id"]
    flows = Flows(system)
    run = flows.run(flows.chain("night", f"job:{office.job}"))

    def code():
        with Client(system.url, system.token) as client:
            return exit_code(client.execution(first), client.totals(office.job, 1))

    assert (run["status"], code()) == ("failed", 3)
    office.run(debits([2], account="B"))
    assert (flows.resume(run["id"])["status"], code()) == ("succeeded", 0)
    office.assert_posted([1, 2])
