"""One job's results as another's input: each record once, as a chain's step, and as an undo."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from aiohttp import web

from centercut import Client, Refused
from tests.access.departments import Department
from tests.access.people import bearer, new_token
from tests.harness.receiver import APPLY_AND_CUT, numbered, reply
from tests.harness.waiting import until


class Provider:
    """Gives each call an id, and refuses once each (path, n) in `refusing`."""

    def __init__(self, system, receiver):
        self.system, self.receiver, self.refusing, self.cutting = system, receiver, set(), set()
        receiver.behave = self._answer

    def _answer(self, call):
        step = call.path.split("/")[2], call.n
        if step in self.refusing:
            self.refusing.remove(step)
            return reply(422, "NO")
        return APPLY_AND_CUT if step in self.cutting else web.json_response({"id": f"{step[0]}-{call.n}"})

    def job(self, name, by_id=False, **fields):
        url = f"{self.receiver.url}/{name}" + "/{id}" * by_id
        return self.system.define(url, {"capture": {"id": "/id"}}, **fields)

    def applied(self, name):
        return sorted(call.n for call in self.receiver.applied if call.path.split("/")[2] == name)


@pytest.fixture
def provider(system, receiver):
    return Provider(system, receiver)


@pytest.fixture
def client(system):
    with Client(system.url, system.token) as client:
        yield client


def code_of(call, *arguments, **options):
    with pytest.raises(Refused) as refusal:
        call(*arguments, **options)
    return refusal.value.code


def states(client, job, number=1):
    return [line.state for line in client.records((job, number))]


def test_each_result_is_handed_over_once_with_its_captured_values(system, provider, client):
    quote, transfer = provider.job("quote", id_field="n"), provider.job("transfer", by_id=True)
    provider.refusing = {("quote", 2)}
    system.run(quote, [{"n": n, "id": "its own"} for n in range(1, 6)])
    source = f"{quote}/1"

    assert client.dry_run_from(transfer, source).first_records[1] == {"n": 3, "id": "quote-3"}
    assert client.register_from(transfer, source, where={"captured:id": "quote-5"}).records == 1
    first, retried = (
        client.register_from(transfer, source, records="2-3,3", idempotency_key="k") for _ in "12"
    )
    assert (first.records, retried) == (1, first)
    with ThreadPoolExecutor() as pool:
        path = f"/jobs/{transfer}/acceptances?from={source}"
        answers = Counter(pool.map(lambda _: system.api.post(path).status_code, range(4)))
    assert answers == {201: 1, 409: 3}

    system.run(quote, [{"n": 2, "id": "corrected"}])
    assert client.register_from(transfer, source).records == 1
    assert code_of(client.register_from, transfer, f"{quote}/2") == "nothing_to_hand_over"
    for number in range(1, 5):
        system.wait(system.start(transfer, acceptance_no=number))
    assert provider.applied("transfer") == [1, 2, 3, 4, 5]
    assert all(call.path.endswith(f"quote-{call.n}") for call in provider.receiver.applied[-5:])
    assert code_of(client.register_from, quote, source, allow_duplicate=True) == "repeated_file"


def test_a_record_without_its_captured_value_is_named_and_never_sent_with_another(system, provider, client):
    quote, transfer = provider.job("quote"), provider.job("transfer", by_id=True)
    provider.refusing, provider.cutting = {("quote", 1)}, {("quote", 3)}
    execution = system.run(quote, [{"n": n, "id": "its own"} for n in (1, 2, 3)])
    client.resolve(execution["id"], "succeeded", records=[3])

    with pytest.raises(Refused, match="line 3, field id: is missing"):
        client.register_from(transfer, f"{quote}/1")
    assert client.register_from(transfer, f"{quote}/1", leave_out_incomplete=True).records == 1


def test_half_of_a_wrong_file_is_undone_and_the_right_one_pays_everyone_once(system, provider, client):
    pay = provider.job("pay", id_field="n", amount_field="amount", threads=1)
    undo = provider.job("cancel", by_id=True, undoes=pay)
    wrong = system.run(pay, [{"n": n, "amount": 100} for n in range(1, 9)], stop_after=4)
    client.cancel(wrong["id"])
    provider.refusing = {("cancel", 2)}

    assert code_of(client.register, undo, numbered(1)) == "undo_takes_no_file"
    client.register_from(undo, f"{pay}/1")
    assert code_of(client.purge, pay, 1) == "unfinished"
    system.wait(system.start(undo))

    assert states(client, pay) == ["returned", "succeeded", "returned", "returned", *["cancelled"] * 4]
    assert code_of(client.register_from, undo, f"{pay}/1") == "nothing_to_hand_over"
    assert client.register_from(undo, f"{pay}/1", again=True).records == 1
    system.wait(system.start(undo))
    assert states(client, undo) == ["succeeded"] * 4

    system.run(pay, [{"n": n, "amount": 1} for n in range(1, 9)])

    assert code_of(client.register_from, undo, f"{pay}/1", again=True) == "nothing_to_hand_over"
    assert Counter(provider.applied("pay")) - Counter(provider.applied("cancel")) == Counter(range(1, 9))
    assert states(client, pay) == states(client, pay, 2) == ["succeeded"] * 8


def test_a_correction_is_handed_over_unless_the_next_call_for_its_original_stands(system, provider, client):
    debit, deposit = provider.job("debit", id_field="n"), provider.job("deposit")
    system.run(debit, numbered(2))
    client.register_from(deposit, f"{debit}/1")
    system.wait(system.start(deposit))
    for job, records in ((deposit, "1"), (debit, "1-2")):
        undo = provider.job("undo", by_id=True, undoes=job)
        client.register_from(undo, f"{job}/1", records=records)
        system.wait(system.start(undo))
    system.run(debit, [{"n": n, "note": "right"} for n in (1, 2)])
    provider.refusing = {("deposit", 1)}

    assert client.register_from(deposit, f"{debit}/2").records == 1
    system.wait(system.start(deposit))
    assert code_of(client.register_from, deposit, f"{debit}/2") == "nothing_to_hand_over"
    client.register_from(deposit, f"{debit}/2", again=True)
    system.wait(system.start(deposit))

    assert provider.applied("deposit") == [1, 1, 2]
    assert code_of(client.register_from, deposit, f"{debit}/1", again=True) == "nothing_to_hand_over"


def test_nothing_is_undone_that_has_come_back_or_that_another_job_undoes(system, provider, client):
    pay = provider.job("pay")
    cancel, refund = (provider.job(name, undoes=pay, total_rounds=2) for name in ("cancel", "refund"))
    paid = system.run(pay, numbered(3))
    client.register_from(cancel, f"{pay}/1")
    assert code_of(client.register_from, refund, f"{pay}/1") == "nothing_to_hand_over"
    client.resolve(paid["id"], "returned", records=[1])
    provider.refusing = {("cancel", 2)}

    cancelled = system.wait(system.start(cancel))
    client.register_from(refund, f"{pay}/1")
    client.reregister(cancelled["id"])
    for job in (cancel, refund):
        system.wait(system.start(job))

    assert (provider.applied("cancel"), provider.applied("refund")) == ([3], [2])
    assert states(client, pay) == ["returned"] * 3


def test_an_undo_that_is_settled_while_main_service_is_down_still_returns_its_original(new_system, receiver):
    system = new_system(nodes=1, control=("job-mgmt", "server-mgmt", "aggregation"))
    main = system.spawn("main", "main-service").wait_ready()
    provider, system.main_url = Provider(system, receiver), main.url
    pay = provider.job("pay")
    undo, provider.cutting = provider.job("cancel", undoes=pay), {("cancel", 1)}
    paid = system.run(pay, numbered(2))
    system.post(f"/jobs/{undo}/acceptances?from={pay}/1&records=1")
    system.wait(system.start(undo))
    main.kill()

    statement = {"content": "n\n1\n", "headers": {"Content-Type": "text/csv"}}
    assert (
        system.post(f"/jobs/{undo}/acceptances/1/reconcile?match=n&apply=true", **statement)["settled"] == 1
    )
    system.spawn("main-again", "main-service")

    until(lambda: [line["state"] for line in system.export(paid["id"])] == ["returned", "succeeded"])


class Undone:
    """Two payments, both undone. The service is about to return the undo of the first."""

    def __init__(self, system, provider, client):
        self.system, self.provider, self.client = system, provider, client
        self.pay = provider.job("pay", id_field="n", total_rounds=2)
        self.undo = provider.job("cancel", by_id=True, undoes=self.pay)
        self.paid = system.run(self.pay, numbered(2))["id"]
        client.register_from(self.undo, f"{self.pay}/1")
        self.undone = system.wait(system.start(self.undo))["id"]

    def return_the_undo(self):
        self.client.resolve(self.undone, "returned", records=[1])

    def register_the_right_file(self):
        self.system.register(self.pay, [{"n": n, "note": "right"} for n in (1, 2)], skip_sent=True)

    def send(self):
        self.system.wait(self.system.start(self.pay))

    def contradictions(self):
        items = self.system.get("/attention", job_id=self.pay)["items"]
        return [item["cause"] for item in items if item["kind"] == "contradicted"]


@pytest.fixture
def undone(system, provider, client):
    return Undone(system, provider, client)


def test_a_payment_whose_undo_is_returned_stands_and_is_not_paid_again(undone, provider, client):
    undone.return_the_undo()
    undone.register_the_right_file()
    undone.send()

    assert provider.applied("pay") == [1, 2, 2]
    assert states(client, undone.pay) == ["succeeded"] * 2


def test_a_payment_whose_undo_is_returned_can_be_undone_again(undone, system, provider, client):
    undone.return_the_undo()
    until(lambda: states(client, undone.pay) == ["succeeded", "returned"])
    assert code_of(client.reregister, undone.paid, records=[1]) == "invalid"

    assert client.register_from(undone.undo, f"{undone.pay}/1", again=True).records == 1
    system.wait(system.start(undone.undo))

    assert provider.receiver.applied[-1].path.endswith("/cancel/pay-1")
    assert states(client, undone.pay) == ["returned"] * 2


@pytest.mark.parametrize("way", ["round", "correction"])
def test_a_returned_undo_stops_the_payment_that_waits_to_go_again(undone, provider, client, way):
    if way == "round":
        client.reregister(undone.paid, records=[1, 2])
    else:
        undone.register_the_right_file()
    undone.return_the_undo()
    undone.send()

    assert provider.applied("pay") == [1, 2, 2]
    assert states(client, undone.pay) == ["succeeded"] * 2
    until(lambda: undone.contradictions() == ["uncorrected"] * (way == "correction"))


def test_an_undo_that_is_returned_after_the_right_file_has_gone_calls_for_attention(undone):
    undone.register_the_right_file()
    undone.send()
    undone.return_the_undo()

    until(lambda: undone.contradictions() == ["sent_again"])


def test_a_returned_undo_keeps_a_purged_payment_from_being_paid_again(undone, provider, client):
    client.purge(undone.pay, 1)
    undone.return_the_undo()
    undone.register_the_right_file()
    undone.send()

    assert provider.applied("pay") == [1, 2, 2]


def test_a_returned_undo_gives_back_only_what_it_took(system, provider, client):
    """The first payment has no result yet. The second comes back by itself, while its undo is pending."""
    provider.receiver.behave = lambda call: web.json_response({"id": "x", "status": "pending"})
    pay = provider.job("pay")
    undo = provider.job("cancel", undoes=pay)
    paid = system.run(pay, numbered(2))["id"]
    client.register_from(undo, f"{pay}/1")
    cancelled = system.wait(system.start(undo))["id"]
    client.resolve(paid, "returned", records=[2])

    for state in ("succeeded", "returned"):
        client.resolve(cancelled, state, records=[2])
        client.resolve(cancelled, state, records=[1])

    until(lambda: system.sql("SELECT count(*) FROM returned_undos")[0][0] == 0)
    assert states(client, pay) == ["accepted", "returned"]


def test_results_are_not_handed_to_the_same_call_under_another_name(system, provider, client):
    pay, twin = provider.job("pay"), provider.job("pay")
    system.run(pay, numbered(2))

    if system.api.post(f"/jobs/{twin}/acceptances?from={pay}/1").is_success:
        system.wait(system.start(twin))

    assert provider.applied("pay") == [1, 2]
    assert code_of(client.register_from, twin, f"{pay}/1") == "repeated_file"


def run_to_its_end(system, run_id):
    return until(lambda: (run := system.get(f"/runs/{run_id}", wait=15))["status"] != "running" and run)


@pytest.mark.parametrize("failing", ["quote", "transfer", "fund"])
def test_a_payment_in_three_calls_resumes_after_a_failure_at_any_of_them(system, provider, client, failing):
    jobs = {
        name: provider.job(name, name != "quote", total_rounds=2) for name in ("quote", "transfer", "fund")
    }
    quote, transfer, fund = (f"job:{job}" for job in jobs.values())
    steps = [quote, {"run": transfer, "from": quote}, {"run": fund, "from": transfer}]
    assert system.put(f"/chains/{jobs['quote']}", {"steps": steps})["steps"] == steps
    provider.refusing = {(failing, 2)}
    system.register(jobs["quote"], numbered(3))

    run_id = system.post("/runs", {"target": f"chain:{jobs['quote']}"})["id"]
    assert run_to_its_end(system, run_id)["status"] == "failed"
    client.reregister(client.acceptance(jobs[failing], 1).execution_id)
    system.post(f"/runs/{run_id}/resume")

    assert run_to_its_end(system, run_id)["status"] == "succeeded"
    assert [provider.applied(name) for name in jobs] == [[1, 2, 3]] * 3
    assert provider.receiver.applied[-1].path.startswith("/apply/fund/transfer-")


def test_a_step_takes_the_results_of_each_acceptance_and_its_starter_cannot_approve_them(system, provider):
    quote, transfer = provider.job("quote"), provider.job("transfer", approval=True)
    steps = [
        {"run": f"job:{quote}", "acceptances": "all"},
        {"run": f"job:{transfer}", "from": f"job:{quote}"},
    ]
    system.put(f"/chains/{quote}", {"steps": steps})
    for n in (1, 2):
        system.register(quote, [{"n": n}])
    starter, checker = (bearer(new_token(system, "operator")["token"]) for _ in "12")

    run_id = system.post("/runs", {"target": f"chain:{quote}"}, headers=starter)["id"]
    until(lambda: len(system.get(f"/jobs/{transfer}/acceptances")["items"]) == 2)
    for number in (1, 2):
        path = f"/jobs/{transfer}/acceptances/{number}/approve"
        system.post(path, {"records": 1}, headers=starter, expect=403)
        system.post(path, {"records": 1}, headers=checker)

    assert run_to_its_end(system, run_id)["status"] == "succeeded"
    assert provider.applied("transfer") == [1, 2]


def test_neither_from_nor_undoes_leads_into_another_department(system, receiver):
    ours, theirs = (Department().define(system, receiver) for _ in "12")
    system.run(theirs.name, numbered(1))
    as_ours = {"headers": bearer(ours.token(system)), "expect": 422}
    job = {"name": "undo", "online_service": ours.name, "lv2": ours.name, "undoes": theirs.name}
    chain = {"lv2": ours.name, "steps": [{"run": f"job:{ours.name}", "from": f"job:{theirs.name}"}]}

    for answer in (
        system.post(f"/jobs/{ours.name}/acceptances?from={theirs.name}/1", **as_ours),
        system.put(f"/jobs/{ours.name}-undo", job, **as_ours),
        system.put(f"/chains/{ours.name}", chain, **as_ours),
    ):
        assert f"there is no job {theirs.name}" in answer["detail"]

    system.put(f"/chains/{ours.name}", chain)
    run_id = system.post("/runs", {"target": f"chain:{ours.name}"})["id"]
    assert f"There is no job {theirs.name}" in run_to_its_end(system, run_id)["reason"]
    assert "chain:" in system.call("DELETE", f"/jobs/{theirs.name}", expect=409)["detail"]
