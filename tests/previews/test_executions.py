"""A call that is held to its dry run touches what that showed, or nothing."""

import json
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from centercut import Client, Refused
from centercut_cli.main import app
from tests.harness.receiver import Receiver, numbered
from tests.harness.waiting import until
from tests.previews.looking import confirm, fates, listed, look


def skip(system, execution_id, seq):
    system.post(f"/executions/{execution_id}/resolve", {"state": "failed", "records": [seq]})


def test_a_start_is_refused_for_another_file_other_records_or_another_address(system, receiver):
    job = system.define(receiver.url, amount_field="n", currency="EUR")
    first, start = (
        system.register(job, numbered(3), processing_date="2999-01-01"),
        {"job_id": job, "out_of_hours": True},
    )
    preview = look(system, "/executions", start)
    assert listed(preview, "effect", "records", "amount", "currency") == [("send", 3, "6", "EUR")]
    assert "dated 2999-01-01" in preview["warnings"][0]
    system.post(f"/executions/{first}/cancel")
    second = system.register(job, [{"n": 2}] * 3, allow_duplicate=True)
    confirm(system, "/executions", start, preview, expect=412)
    for change in (
        lambda: skip(system, second, 1),
        lambda: system.redefine(f"/online-services/{job}", url=f"{receiver.url}?other"),
    ):
        preview = look(system, "/executions", start)
        change()
        confirm(system, "/executions", start, preview, expect=412)
    assert (system.execution(second)["status"], receiver.calls) == ("registered", [])


def test_a_record_that_is_in_doubt_anew_is_not_the_doubt_that_was_looked_up(system, receiver):
    receiver.behave = fates(cut=(1, 2))
    path = f"/executions/{(number := system.run(system.define(receiver.url), numbered(3))['id'])}"
    again = {"state": "pending", "all": True}
    resolving, resuming, cancelling = (
        look(system, f"{path}/resolve", again),
        look(system, f"{path}/resume"),
        look(system, f"{path}/cancel"),
    )
    assert listed(resolving, "effect", "first_records") == [("resolve", [1, 2])]
    assert resuming["items"] == cancelling["items"] == []
    system.post(f"{path}/resolve", again)
    confirm(system, f"{path}/resume", None, resuming, expect=412)
    confirm(system, f"{path}/cancel", None, cancelling, expect=412)
    assert system.resume(number)["counts"]["in_doubt"] == 2
    confirm(system, f"{path}/resolve", again, resolving, expect=412)
    assert system.execution(number)["counts"]["in_doubt"] == 2


def test_reregistering_is_refused_once_some_of_the_failures_have_gone_ahead(system, receiver):
    receiver.behave = fates(refused=(1, 2))
    job = system.define(receiver.url, total_rounds=3)
    path = f"/executions/{system.run(job, numbered(3))['id']}/reregister"
    preview = look(system, path)
    system.post(path, {"records": [1]})
    system.wait(system.start(job))
    confirm(system, path, None, preview, expect=412)
    assert len(system.get("/executions", job_id=job)["items"]) == 2


def test_what_runs_can_be_cancelled_as_seen_though_it_moves_on(system, receiver):
    job = system.define(receiver.url, max_rate=50)
    system.register(job, numbered(5000))
    path = f"/executions/{(number := system.start(job))}/cancel"
    preview = look(system, path)
    assert listed(preview, "effect", "at_most") == [("give_up", True)]
    until(lambda: system.execution(number)["counts"]["pending"] < preview["items"][0]["records"])
    confirm(system, path, None, preview)
    assert system.wait(number)["status"] == "cancelled"


def test_resume_all_lists_only_what_it_will_resume(system, receiver):
    day = {"processing_date": "2001-02-03"}
    jobs = [system.define(receiver.url, max_rate=5) for _ in range(3)]
    for job in jobs:
        system.register(job, numbered(5000), **day)
    single, disabled, going = map(system.start, jobs)
    system.post(f"/executions/{single}/stop")
    system.post("/executions/stop-all", day)
    assert [system.wait(each)["status"] for each in (single, disabled, going)] == ["stopped"] * 3
    preview = look(system, "/executions/resume-all", day)
    assert listed(preview, "execution_id") == [(disabled,), (going,)]
    system.redefine(f"/jobs/{jobs[1]}", enabled=False)
    confirm(system, "/executions/resume-all", day, preview, expect=412)
    preview = look(system, "/executions/resume-all", day)
    assert (listed(preview, "execution_id"), preview["warnings"]) == (
        [(going,)],
        [f"Job {jobs[1]} is disabled."],
    )
    assert [one["id"] for one in confirm(system, "/executions/resume-all", day, preview)["items"]] == [going]
    for each in (single, disabled, going):
        system.post(f"/executions/{each}/cancel")
        system.wait(each)


def test_reconciling_settles_only_the_doubts_that_were_shown(system, receiver):
    receiver.behave = fates(cut=(1, 2, 3))
    job = system.define(receiver.url)
    number = system.run(job, numbered(3))["id"]
    with Client(system.url, system.token) as client:
        statement = job, 1, [{"n": 1}, {"n": 2}], "n"
        preview = client.reconcile(*statement, apply=True, dry_run=True).preview
        assert [item.first_records for item in preview.items] == [[1, 2]]
        client.resolve(number, "succeeded", records=[1])
        with pytest.raises(Refused) as refusal:
            client.as_seen(preview.etag).reconcile(*statement, apply=True)
        assert (refusal.value.status, client.execution(number).counts.in_doubt) == (412, 2)
        preview = client.reconcile(*statement, apply=True, dry_run=True).preview
        assert client.as_seen(preview.etag).reconcile(*statement, apply=True).settled == 1


def test_the_command_line_and_the_client_look_before_they_act(system, receiver):
    job = system.define(receiver.url)
    number = system.register(job, numbered(3))

    def run(*words):
        return CliRunner().invoke(
            app, words, env={"CENTERCUT_URL": system.url, "CENTERCUT_TOKEN": system.token}
        )

    tag = run("start", job, "--dry-run").stdout.split()[-1]
    skip(system, number, 2)
    assert "nothing was done" in run("start", job, "--if-match", tag).stderr
    with Client(system.url, system.token) as client:
        for call, *arguments in [(Client.register, job, [{"n": 9}]), (Client.delete, "jobs", job)]:
            with pytest.raises(Refused) as refused:
                client.preview(call, *arguments)
            assert refused.value.code == "invalid"
        assert client.preview(Client.start, job, wait=True).records == 2
        assert client.preview(Client.cancel, number).records == 3
    tag = json.loads(run("start", job, "--dry-run", "--json").stdout)["etag"]
    assert receiver.calls == []
    run("start", job, "--if-match", tag, "--wait")
    receiver.assert_each_once([1, 3])


NUMBERS = st.sets(st.integers(1, 8), max_size=4)
ACTIONS = st.lists(
    st.sampled_from(["send", "succeeded", "failed", "pending", "skip", "reregister"]), min_size=3, max_size=6
)


@settings(max_examples=12, suppress_health_check=list(HealthCheck))
@given(by_key=st.booleans(), cut=NUMBERS, refused=NUMBERS, actions=ACTIONS)
@example(by_key=True, cut={2}, refused={1}, actions=["skip", "send", "failed", "send", "reregister", "send"])
def test_the_preview_is_what_is_then_done(system, by_key, cut, refused, actions):
    with Receiver() as receiver:
        receiver.behave = fates(cut=cut, refused=refused)
        order = {"division": "sequential", "sequence_key": "k"} if by_key else {}
        job = system.define(receiver.url, amount_field="a", total_rounds=9, **order)
        # Powers of two: a sum names its records.
        number = system.register(job, [{"n": n, "k": n % 3, "a": 2**n} for n in range(1, 9)])

        def states():
            lines = system.api.get(f"/results/jobs/{job}/acceptances/1/records").text.splitlines()
            # A preview names the states of a round, where a skipped record is a failed one.
            return {
                line["seq"]: (line["round_no"], line["state"].replace("skipped", "failed"))
                for line in map(json.loads, lines)
            }

        for action in [*actions, "cancel"]:
            path, body = request_for(action, system.execution(number))
            before, calls = states(), len(receiver.calls)
            answer = system.request("POST", path, json=body, params={"dry_run": True})
            assert (states(), len(receiver.calls)) == (before, calls)
            if answer.status_code != 200:
                system.post(path, body, expect=answer.status_code)
                continue
            number = system.wait(confirm(system, path, body, answer.json())["id"])["id"]
            after = states()
            done = {seq for seq in before if before[seq] != after[seq]}
            if action == "send":
                assert {call.n for call in receiver.calls[calls:]} <= done
                done |= {seq for seq in after if after[seq][1] == "pending"}  # Behind a doubt of their key.
            elif action == "cancel":
                done = {seq for seq in after if after[seq][1] not in ("succeeded", "in_doubt")}
            items = answer.json()["items"]
            assert sum(item["records"] for item in items) == len(done)
            for state in {before[seq][1] for seq in done}:
                shown = sum(Decimal(item["amount"]) for item in items if item["state"] == state)
                assert shown == sum(2**seq for seq in done if before[seq][1] == state)


def request_for(action, execution):
    path = f"/executions/{execution['id']}"
    if action == "send":
        is_new = execution["status"] == "registered"
        return ("/executions", {"job_id": execution["job_id"]}) if is_new else (f"{path}/resume", None)
    if action == "skip":
        return f"{path}/resolve", {"state": "failed", "records": [8]}
    if action in ("reregister", "cancel"):
        return f"{path}/{action}", None
    return f"{path}/resolve", {"state": action, "all": True}
