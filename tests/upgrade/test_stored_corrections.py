"""Corrections, skips, cancels and purges that 0.2.0 made give right present states."""

from tests.aggregation.test_present_state import assert_listed, cancel, nonzero, states
from tests.harness.receiver import numbered, reply
from tests.repeats.office import Office, debits


def make_a_history(system, receiver):
    """Of eight records, 1 succeeds, 2 is skipped, and the others fail. Most of those are then corrected."""
    office = Office(system, receiver, id_field="n")
    first = office.upload(debits(range(1, 9)))["execution_id"]
    system.post(f"/executions/{first}/resolve", {"state": "failed", "records": [2]})
    office.send(failing=range(3, 9))
    office.run(debits([3, 4, 5], amount="1.00"), failing={4, 5})
    office.run(debits([4], amount="2.00"))
    cancel(office, office.upload(debits([6, 7], amount="3.00"))["execution_id"])
    return office, first


def test_what_the_last_release_stored_has_its_present_state(released, receiver):
    system = released()
    (kept, first), (purged, _) = make_a_history(system, receiver), make_a_history(system, receiver)
    for number in (1, 2, 4):
        purged.purge(number)
    receiver.behave = lambda call: reply(422, "SKIPPED")
    refused = system.run(system.define(receiver.url), numbered(1))

    system.upgrade()

    assert states(kept, 1) == {"succeeded": 3, "skipped": 1, "failed": 4}
    assert kept.totals(1)["amounts"]["adjusted"] == "-9.50"
    for number in range(1, 5):
        assert nonzero(purged.totals(number)["counts"]) == states(kept, number)
    assert system.get("/results", job_id=refused["job_id"])["items"][0]["errors"] == {"SKIPPED_BY_SERVICE": 1}
    assert_listed(kept, (first, 3), (first + 1, 1))
    assert kept.reregister(first)["counts"]["total"] == 3

    receiver.applied.clear()
    purged.run(debits(range(1, 9)), skip_sent=True)
    purged.assert_posted([5, 6, 7, 8])
    assert nonzero(purged.totals(1)["counts"]) == {"succeeded": 7, "skipped": 1}
