"""The checkout opens all that each release stored, and finishes its work.

To guard a new kind of stored thing, store it in the fixture `stored`, and add a test that goes on with it.
"""

import re
from contextlib import ExitStack
from copy import deepcopy
from types import SimpleNamespace

import pytest

from centercut import Client
from tests.access.people import bearer, new_token
from tests.approval.desk import Desk, debits
from tests.harness.postgres import new_database
from tests.harness.receiver import APPLY_AND_CUT, Receiver, numbered, reply
from tests.harness.waiting import until
from tests.repeats import office as back_office
from tests.runs.flows import Flows, scripts_env, statuses
from tests.upgrade.differences import differences
from tests.upgrade.installation import Installation
from tests.upgrade.released import FIRST, RELEASES

LISTS = ("online-services", "dtos", "jobs", "batch-jobs", "chains", "triggers", "tokens", "audit")
LISTS += ("executions", "runs", "results")
LISTS_SINCE_0002 = ("layouts", "notifiers")
BY_KEY = {"division": "sequential", "sequence_key": "key"}
# Each job has a range of record numbers of its own, so that one receiver can judge them all.
FINISHED, REGISTERED, STOPPED, REFUSED, CANCELLED = (
    numbered(200, keys=5)[n : n + 40] for n in range(0, 200, 40)
)
IN_DOUBT, FAILS_AND_HOLDS, FAILS = STOPPED[5]["n"], STOPPED[6]["n"], REFUSED[3]["n"]
KEYED = numbered(202)[200:]


def behave(call):
    if call.n in (FAILS_AND_HOLDS, FAILS, KEYED[1]["n"]):
        return reply(422, "E1")
    return APPLY_AND_CUT if call.n == IN_DOUBT else None


def store_executions(system, url):
    header = "X-Api-Key" if system.release == FIRST else "X-Channel"  # Later ones store no credential.
    service = {"headers": {header: "literal"}, "body": {"n": "{n}", "key": "{key}"}, "timeout_s": 20}
    system.put("/dtos/debit", {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}})
    jobs = SimpleNamespace(
        finished=system.define(url, amount_field="n", input_dto="debit", lv2="cards"),
        registered=system.define(url, service, **BY_KEY),
        stopped=system.define(url, **BY_KEY, total_rounds=2, error_handling="manual", amount_field="n"),
        refused=system.define(url, total_rounds=2),
        cancelled=system.define(url, auto_execution="never", auto_window={"start": "01:00", "end": "02:00"}),
    )
    system.register(jobs.registered, REGISTERED)
    system.post(f"/executions/{system.register(jobs.cancelled, CANCELLED)}/cancel")
    assert system.run(jobs.finished, FINISHED)["status"] == "processing_completed"
    assert system.run(jobs.refused, REFUSED)["status"] == "processing_error"
    stopped = system.run(jobs.stopped, STOPPED)
    assert (stopped["status"], stopped["counts"]["in_doubt"]) == ("stopped", 1)
    assert min(stopped["counts"]["held"], stopped["counts"]["pending"]) > 0
    return jobs


def store_failed_chain(flows):
    first, left, right, last, notify = flows.steps("first left right last notify")
    chain = flows.chain("night", first, {"name": "both", "split": [[left], [right]]}, last)
    flows.trigger(notify, chain)
    flows.spoil("right")
    run = flows.run(chain)
    assert run["status"] == "failed"
    return run["id"]


def store_doubt_with_its_key(system, receiver):
    """The service may be asked again, under the same key. Until the upgrade it never answers."""
    receiver.behave = lambda call: APPLY_AND_CUT
    job_id = system.define(receiver.url, {"idempotent": True})
    execution = system.run(job_id, numbered(1))
    assert execution["counts"]["in_doubt"] == 1
    return execution["id"]


def store_what_came_with_0002(system, receiver):
    """Returns the desk of an approved file, whose service has a field in a header."""
    desk = Desk(system, receiver, {"headers": {"X-Debit": "debit {n}"}}, id_field="n")
    desk.register(debits(1))
    desk.approve()
    system.put("/layouts/digit", {"length": 1, "fields": [{"name": "n", "start": 1, "length": 1}]})
    system.put("/notifiers/chat", {"url": receiver.url, "jobs": [desk.job], "kinds": ["late"]})
    return desk


def calls_with_keys(system, job_id, target):
    """Each call that takes an Idempotency-Key, by today's client, which must read the release's answers."""
    with Client(system.url, system.token) as client:
        acceptance = client.register(job_id, KEYED, idempotency_key="once")
        started = client.start(job_id, stop_after=1, idempotency_key="once")
        client.wait(started.id)
        resumed = client.resume(started.id, idempotency_key="once")
        client.wait(started.id)
        second = client.reregister(started.id, idempotency_key="once")
        run = client.start_run(target, idempotency_key="once", wait=True)
        attempt = client.wait_for_run(client.resume_run(run.id, idempotency_key="once").id).attempt
    return acceptance, started, resumed, second, run.id, attempt


def everything_shown(system):
    lists = LISTS if system.release == FIRST else LISTS + LISTS_SINCE_0002
    shown = {name: system.get(f"/{name}", limit=1000) for name in lists}
    # By id, since the exports below add entries.
    shown["audit"]["items"] = {entry["id"]: entry for entry in shown["audit"]["items"]}
    for execution in shown["executions"]["items"]:
        number, job_id = execution["id"], execution["job_id"]
        shown[f"records of {number}"] = system.export(number)
        for path in (f"/results/{number}", f"/results/{number}/errors", f"/jobs/{job_id}/acceptances"):
            shown[path] = system.get(path)
    for run in shown["runs"]["items"]:
        shown[f"run {run['id']}"] = system.get(f"/runs/{run['id']}")
    return shown


@pytest.fixture(scope="module", params=RELEASES, ids=str)
def stored(request, postgres, tmp_path_factory):
    folder, release = tmp_path_factory.mktemp("stored"), request.param
    system = Installation(new_database(postgres), folder, release=release, nodes=1, env=scripts_env(folder))
    with system, ExitStack() as receivers:

        def new_receiver():
            return receivers.enter_context(Receiver())

        receiver = new_receiver()
        receiver.behave, flows = behave, Flows(system)
        tokens = {name: new_token(system, "operator", expires_in_days=9) for name in ("valid", "revoked")}
        system.call("DELETE", f"/tokens/{tokens['revoked']['name']}")
        jobs, run_id = store_executions(system, receiver.url), store_failed_chain(flows)
        keyed = system.define(receiver.url, total_rounds=2), Flows(system).script("fails", "exit 1")
        first_answers = calls_with_keys(system, *keyed)
        doubted = store_doubt_with_its_key(system, silent := new_receiver())
        office = back_office.Office(system, new_receiver())
        office.run(back_office.debits(range(1, 11)))
        # Its run ends a moment after its execution, and must not do so between the two looks.
        (its_run,) = (run for run in system.get("/runs")["items"] if run["target"] == f"job:{office.job}")
        flows.wait(its_run["id"])
        unapproved = Desk(system, new_receiver(), approval=False)
        unapproved.register(debits(1))
        approved = None if release == FIRST else store_what_came_with_0002(system, new_receiver())
        before = everything_shown(system)
        assert system.schema() == release.schema
        after = everything_shown(system.upgrade())
        receiver.behave = lambda call: None
        yield SimpleNamespace(**locals())


def sent(stored, records):
    wanted = {record["n"] for record in records}
    return sorted(n for n in stored.receiver.numbers() if n in wanted)


def numbers(records):
    return [record["n"] for record in records]


def first_round(stored, job_id):
    return stored.system.get("/executions", job_id=job_id)["items"][0]["id"]


def send_next_round(system, execution_id):
    return system.wait(system.start(system.post(f"/executions/{execution_id}/reregister")["job_id"]))


def test_all_that_the_release_showed_is_still_shown(stored):
    assert [name for name in LISTS if not stored.before[name]["items"]] == []
    # The credential that 0.1.0 wrote into the audit log is still stored, but no longer shown.
    hidden = ["/audit/items/7/after/headers/X-Api-Key: was 'literal', is '•••'"] * (stored.release == FIRST)
    after = deepcopy(stored.after)
    for totals in (*after["results"]["items"], *after["results"]["dates"]):
        # Those releases counted cancelled records as pending.
        totals["counts"]["pending"] += totals["counts"]["cancelled"]
    # A waiting run's reason is worded anew, and has its cause in words.
    reworded = re.compile(r".*/reason: was '(.*)\(in_doubt\)(.*)', is '\1\(in doubt\)\2'")
    assert [line for line in differences(stored.before, after) if not reworded.fullmatch(line)] == hidden


def test_tokens_are_as_valid_as_they_were(stored):
    valid, revoked = (bearer(token["token"]) for token in stored.tokens.values())
    assert stored.system.call("GET", "/whoami", headers=valid)["role"] == "operator"
    stored.system.call("GET", "/whoami", headers=revoked, expect=401)


def test_a_call_that_is_repeated_with_its_key_gets_the_first_answer(stored):
    assert calls_with_keys(stored.system, *stored.keyed) == stored.first_answers
    assert sorted(call.n for call in stored.receiver.calls if call.n in numbers(KEYED)) == numbers(KEYED)


def test_a_registered_execution_runs(stored):
    system = stored.system
    assert system.wait(system.start(stored.jobs.registered))["status"] == "processing_completed"
    assert sent(stored, REGISTERED) == numbers(REGISTERED)


def test_doubts_and_held_records_are_brought_to_an_end(stored):
    system, execution_id = stored.system, first_round(stored, stored.jobs.stopped)
    system.post(f"/executions/{execution_id}/resolve", {"state": "succeeded", "all": True})
    assert system.resume(execution_id)["status"] == "processing_error"
    assert send_next_round(system, execution_id)["status"] == "processing_completed"
    assert sent(stored, STOPPED) == numbers(STOPPED)
    for key in {record["key"] for record in STOPPED}:
        of_key = [record["n"] for record in STOPPED if record["key"] == key]
        assert [n for n in stored.receiver.numbers() if n in of_key] == of_key


def test_a_doubt_is_sent_again_with_the_same_key_and_bytes(stored):
    stored.silent.behave, asked_before = lambda call: None, len(stored.silent.calls)
    assert stored.system.resume(stored.doubted)["status"] == "processing_completed"
    assert len(stored.silent.calls) > asked_before
    assert len({(call.headers["Idempotency-Key"], call.body) for call in stored.silent.calls}) == 1


def test_a_file_that_repeats_records_is_refused_by_content_and_by_id(stored):
    office, rows = stored.office, back_office.debits(range(1, 11))
    assert back_office.counts(office.upload(back_office.edited(rows, 1, amount="1"), 409))["shared"] == 9
    stored.system.redefine(f"/jobs/{office.job}", id_field="n")
    assert back_office.counts(office.upload(back_office.debits([10, 11], amount="1"), 409))["shared"] == 1


def test_the_records_of_a_key_are_found(stored):
    found = stored.system.get("/results/records", job_id=stored.jobs.registered, field="key", value="k0")
    of_key = [seq for seq, record in enumerate(REGISTERED, 1) if record["key"] == "k0"]
    assert [line["seq"] for line in found["items"]] == of_key


def test_a_file_is_not_approved_by_its_maker(stored):
    system, desk = stored.system, stored.unapproved
    desk.change_job(approval=True)
    desk.refused_start()
    desk.approve(by=desk.maker, expect=403)
    desk.approve()
    system.wait(system.start(desk.job))
    desk.receiver.assert_each_once([1])


def test_an_approval_still_holds(stored):
    if not (desk := stored.approved):
        pytest.skip("This release had no approvals.")
    assert stored.system.wait(stored.system.start(desk.job))["status"] == "processing_completed"
    assert [call.headers["X-Debit"] for call in desk.receiver.calls] == ["debit 1"]


def test_a_failure_goes_into_a_next_round(stored):
    second = send_next_round(stored.system, first_round(stored, stored.jobs.refused))
    assert (second["status"], second["counts"]["total"]) == ("processing_completed", 1)
    assert sent(stored, REFUSED) == numbers(REFUSED)


def test_what_was_finished_or_cancelled_is_not_sent(stored):
    system, jobs = stored.system, stored.jobs
    for job_id in (jobs.finished, jobs.cancelled):
        system.post("/executions", {"job_id": job_id}, expect=409)
    with pytest.raises(AssertionError, match='"status":409'):
        system.register(jobs.finished, FINISHED)
    assert (sent(stored, FINISHED), sent(stored, CANCELLED)) == (numbers(FINISHED), [])


def test_a_failed_chain_goes_on_at_the_step_that_failed(stored):
    flows = stored.flows
    flows.mend("right")
    assert set(statuses(flows.resume(stored.run_id)).values()) == {"succeeded"}
    until(lambda: "notify" in flows.begun())
    assert sorted(flows.begun()) == ["first", "last", "left", "notify", "right", "right"]
