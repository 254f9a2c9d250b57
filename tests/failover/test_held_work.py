"""Work that began and ended in the interval that the database forgot. One loss serves all, in order."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from centercut import Client
from tests.cli.shell import invoke
from tests.failover.site import Site
from tests.harness.receiver import Receiver, reply
from tests.harness.replication import dump, restore
from tests.harness.waiting import until
from tests.runs.flows import Flows
from tests.web_admin.browser import Tab, chromium
from tests.web_admin.looks import looks_right
from tests.web_admin.replica import web_admin_for

AUTOMATIC = {"auto_execution": "all_day"}
ROUNDS = {"error_handling": "automatic", "total_rounds": 2, "reprocess_wait_minutes": 0}


def records(first, count=4):
    return [{"n": n, "key": "same"} for n in range(first, first + count)]


def refuse_once(receiver, *numbers):
    left = set(numbers)
    receiver.behave = lambda call: left.discard(call.n) or reply(422, "NO_FUNDS") if call.n in left else None


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with ExitStack() as stack:
        receiver = stack.enter_context(Receiver())
        site = Site(stack, receiver, tmp_path_factory.mktemp("held"), lease_s=5)
        system = site.start(site.direct_url, nodes=1)
        flows = Flows(system)
        first, second, report, after = flows.steps("first second report after")
        chain = flows.chain("night", first, second)
        flows.trigger(after, chain)
        subsequent = {"batch_job": report.removeprefix("batch:"), "when": "always"}
        jobs = SimpleNamespace(
            whole=system.define(receiver.url, subsequent=subsequent),
            automatic=system.define(receiver.url),
            paused=system.define(receiver.url, threads=1),
            rounds=system.define(receiver.url, threads=1, **ROUNDS),
            ordered=system.define(receiver.url, division="sequential", sequence_key="key"),
            unknown=system.define(receiver.url, **AUTOMATIC),
            mended=system.define(receiver.url, id_field="n"),
            page=system.define(receiver.url),
        )
        firsts = {"whole": 10, "automatic": 20, "paused": 30, "rounds": 40, "ordered": 50, "page": 70}
        ids = SimpleNamespace(
            **{name: system.register(getattr(jobs, name), records(n)) for name, n in firsts.items()}
        )
        refuse_once(receiver, 40, 51, 110)
        system.run(jobs.mended, records(110, 1))
        system.wait(system.start(jobs.rounds, stop_after=2))
        receiver.hold()
        system.start(jobs.paused)
        until(lambda: receiver.held)
        system.post("/executions/stop-all")
        receiver.delay = 0.5
        receiver.release()
        system.wait(ids.paused)
        receiver.delay = 0
        flows.hold("first")
        night = flows.start(chain)
        flows.wait_begun("first")

        file = dump(site.direct_url, site.folder / "dump")
        flows.release("first")
        system.post("/executions/resume-all")
        for job_id in (jobs.whole, jobs.automatic, jobs.ordered):
            system.start(job_id)
        Client(system.url, system.token).resume(ids.rounds, wait=True)
        forgotten = system.register(jobs.unknown, records(60))
        until(lambda: len(receiver.applied) == 23 and len(flows.begun()) == 4)
        site.kill_all()
        restore(file, site.direct_url)
        site.start_all()
        site.loss()
        system.redefine(f"/jobs/{jobs.automatic}", **AUTOMATIC)
        yield SimpleNamespace(**locals())
        receiver.assert_none_twice()


def cli(world, *arguments, **options):
    env = {"CENTERCUT_URL": world.system.url, "CENTERCUT_TOKEN": world.system.token}
    return invoke(*arguments, env=env, **options).output


def items(world, **filters):
    return [(item["kind"], item["cause"]) for item in world.system.get("/attention", **filters)["items"]]


def test_a_file_that_ran_looks_registered_and_starts_only_when_reconciled(world):
    system, job_id = world.system, world.jobs.whole
    execution = system.execution(world.ids.whole)
    assert (execution["status"], execution["needs_reconciling"]) == ("registered", True)
    assert items(world, job_id=job_id) == [("not_started", "database_rewound")]
    assert "may have been sent already" in cli(world, "start", job_id, expect=1)
    assert f"Execution {world.ids.whole} " in cli(world, "hold")

    assert world.site.reconcile(job_id, dry_run=True)["preview"]["items"][0]["records"] == 4
    assert world.site.reconcile(job_id)["settled"] == 4
    assert "processing_completed" in cli(world, "start", job_id, "--reconciled", "--wait")

    (subsequent,) = until(lambda: world.flows.runs(world.report))
    assert "It may have run already" in world.flows.wait(subsequent["id"])["reason"]
    assert world.flows.begun().count("report") == 1


def test_nothing_is_resumed_or_started_for_an_operator(world):
    assert world.system.post("/executions/resume-all")["items"] == []
    assert world.system.execution(world.ids.paused)["cause"] == "database_rewound"
    assert items(world, job_id=world.jobs.paused) == [("stopped", "database_rewound")]
    world.system.post("/runs", {"target": f"job:{world.jobs.automatic}"}, expect=409)
    assert world.system.execution(world.ids.automatic)["status"] == "registered"


def test_a_failure_that_a_forgotten_round_mended_waits_in_its_new_round(world):
    client = Client(world.system.url, world.system.token)
    assert world.site.reconcile(world.jobs.rounds)["counts"]["listed_not_succeeded"] == 3

    second = client.resume(world.ids.rounds, reconciled=True, wait=True)
    assert (second.round_no, second.status, second.needs_reconciling) == (2, "registered", True)
    assert world.site.reconcile(world.jobs.rounds)["agrees"]
    assert client.wait(client.start_round(second, reconciled=True).id).status == "processing_completed"


def test_a_record_that_its_key_has_gone_past_is_in_doubt_rather_than_sent_late(world):
    assert world.site.reconcile(world.jobs.ordered)["settled"] == 3
    (doubt,) = world.system.export(world.ids.ordered, state="in_doubt")
    assert (doubt["seq"], doubt["error_code"]) == (2, "OUTCOME_FORGOTTEN")


def test_a_pending_record_is_set_to_succeeded_by_hand_only_while_it_needs_reconciling(world):
    system, path = world.system, f"/executions/{world.ids.automatic}/resolve"
    assert system.post(path, {"state": "succeeded", "records": [4]})["counts"]["succeeded"] == 1

    job_id = system.define(world.receiver.url)
    trial = system.register(job_id, records(90))
    system.wait(system.start(job_id, stop_after=1, reconciled=True))
    system.post(f"/executions/{trial}/resolve", {"state": "succeeded", "records": [4]}, expect=409)


def test_batch_jobs_are_launched_only_on_a_persons_word(world):
    flows, system = world.flows, world.system
    assert flows.wait(world.night)["status"] == "failed"
    system.post("/runs", {"target": world.first}, expect=409)
    system.post(f"/runs/{world.night}/resume", expect=409)

    cli(world, "runs", "resume", world.night, "--reconciled", "--skip", "1")
    (triggered,) = until(lambda: flows.runs(world.after))
    assert flows.wait(triggered["id"])["reason"].startswith("Not launched.")
    assert sorted(flows.begun()) == ["after", "first", "report", "second", "second"]


def test_web_admin_shows_the_hold_and_asks_for_the_word(world):
    with web_admin_for(world.system) as web, chromium() as browser:
        tab = Tab(browser, web.url).sign_in(world.system.token)
        tab.follow("Database")
        expect(tab.page.locator("#loss")).to_contain_text("is a restored copy")
        looks_right(tab, "hold")
        tab.page.locator(f"#execution-{world.ids.page}").get_by_role("link", name="acceptance").click()
        tab.press("Start all the same")
        expect(tab.dialog).to_contain_text("may have been sent already")
        tab.dialog.get_by_label("Reconciled").check()
        tab.confirm("Start")
        assert world.system.wait(world.ids.page)["status"] == "processing_completed"
        tab.page.go_back()
        tab.press("Release new work")
        expect(tab.dialog).to_contain_text("cannot recognise a file")
        assert tab.errors == []
        web.terminate()


def test_a_forgotten_file_that_comes_again_is_held_and_one_after_the_release_is_not(world):
    system = world.system
    again = system.register(world.jobs.unknown, records(60))
    assert again > world.forgotten
    assert ("database_rewound", "database_rewound") in items(world)
    cli(world, "hold", "release", expect=1)
    cli(world, "hold", "release", "--reconciled", "--note", "the scheduler has caught up")
    assert items(world, kind="database_rewound") == []

    new = system.register(world.jobs.unknown, records(80))
    until(lambda: system.execution(new)["status"] == "processing_completed")
    assert [system.execution(one)["status"] for one in (again, world.ids.automatic)] == ["registered"] * 2
    assert world.flows.run(world.first)["status"] == "succeeded"
    assert [entry["action"] for entry in system.get("/audit", target="executions/hold")["items"]] == [
        "hold",
        "release",
    ]


def test_after_the_release_a_file_that_brings_back_unverified_records_is_still_held(world):
    system = world.system
    system.post(f"/executions/{world.ids.paused}/cancel")
    again = system.register(world.jobs.paused, records(30)[1:], skip_sent=True)
    assert system.execution(again)["needs_reconciling"]
    assert world.site.reconcile(world.jobs.paused, 2)["agrees"]
    system.wait(system.start(world.jobs.paused, reconciled=True))
    assert not system.execution(system.register(world.jobs.paused, records(100)))["needs_reconciling"]

    unrelated = system.register(world.jobs.mended, records(120))
    correction = system.register(world.jobs.mended, [{"n": 110, "key": "mended"}])
    assert [system.execution(one)["needs_reconciling"] for one in (unrelated, correction)] == [False, True]


def test_a_run_that_is_started_as_reconciled_starts_its_held_file(world):
    assert world.site.reconcile(world.jobs.unknown)["settled"] == 4
    target = f"job:{world.jobs.unknown}"
    assert world.flows.run(target, reconciled=True)["status"] == "succeeded"
