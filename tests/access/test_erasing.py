"""Forgetting a person. The judge is a dump of the whole database, so a new table is searched too."""

import hashlib
import secrets

import pytest
from aiohttp import web

from tests.access.departments import Department
from tests.access.people import bearer, new_token
from tests.cli.shell import invoke
from tests.harness.postgres import dump_of
from tests.harness.receiver import APPLY_AND_CUT, CUT, reply
from tests.harness.waiting import until
from tests.job_mgmt.files import upload
from tests.job_mgmt.test_reconcile import reconcile
from tests.replies.provider import Provider

FAIL_ALL = {"state": "failed", "all": True}


def lines_with(system, *values):
    """The start of each line of a dump that has one of the values, as text or as bytes."""
    spellings = [*values, *(value.encode().hex() for value in values)]
    return [
        line[:300] for line in dump_of(system.database_url).splitlines() if any(s in line for s in spellings)
    ]


def test_nothing_of_the_person_is_left_and_the_books_are_as_they_were(system, receiver, tmp_path):
    kim = f"kim{secrets.token_hex(4)}"  # In each of her values.
    lee = f"lee{secrets.token_hex(4)}"
    answers = {
        "1": lambda: web.json_response({"id": f"{kim}Captured", "for": f"{kim}Reply"}),
        "2": lambda: web.json_response({"why": f"{kim}Refusal"}, status=422),
        "3": lambda: APPLY_AND_CUT,
        "4": lambda: APPLY_AND_CUT,
    }
    receiver.behave = lambda call: answers.get(call.n, lambda: None)()
    fields = {"division": "sequential", "sequence_key": "account", "id_field": "n", "amount_field": "amount"}
    job = system.define(f"{receiver.url}/{{account}}", {"capture": {"id": "/id"}}, total_rounds=3, **fields)
    system.put(f"/notifiers/{job}", {"url": "json://127.0.0.1:1", "jobs": [job]})  # Its messages pile up.
    file = tmp_path / "june.csv"
    rows = [
        f"1,{kim}A,{kim}Name,1.10",
        f"2,{kim}B,{kim}Name,2.20",
        f"3,{kim}C,{kim}Name,3",
        f"4,{lee},{lee},4",
    ]
    file.write_text("\n".join(["n,account,name,amount", *rows]))
    env = {"CENTERCUT_URL": system.url, "CENTERCUT_TOKEN": system.token}
    invoke("register", job, file, env=env)
    first = system.wait(system.start(job))["id"]
    system.post(f"/executions/{first}/resolve", {"state": "succeeded", "all": True, "note": f"{kim} is dead"})
    if system.execution(first)["status"] == "stopped":
        system.resume(first)
    second = system.post(f"/executions/{first}/reregister", {"start": True})["id"]
    system.wait(second)
    (item,) = until(lambda: system.get("/attention", job_id=job, kind="failed_records")["items"])
    system.post(f"/attention/{item['id']}/acknowledge", {"note": f"I rang {kim}"})
    # The correction has none of the values by which she is looked for.
    upload(system, job, f"n,account,name,amount\n2,{kim}New,{kim}Married,2.20\n")
    system.wait(system.start(job))
    statement = f"account\n{kim}A\n{kim}A\n{kim}C\n"
    for number in (1, 2):  # In the second, her first file's payments are those of strangers.
        options = {
            "content": statement,
            "params": {"match": "account"},
            "headers": {"Content-Type": "text/csv"},
        }
        system.post(f"/jobs/{job}/acceptances/{number}/reconcile", **options)
    assert len(lines_with(system, "not_in_acceptance\t1\t" + kim)) == 1
    system.get("/results/records", job_id=job, field="name", value=f"{kim}Name")
    totals = system.get("/results", job_id=job)
    assert lines_with(system, kim)

    assert "Would erase 4 records" in invoke("erase", job, f"name={kim}Name", "--dry-run", env=env).output
    assert f"{kim}Name" in str(system.export(first))
    assert "Erased 4 records" in invoke("erase", job, f"name={kim}Name", env=env).output

    assert lines_with(system, kim) == []
    assert system.get("/results", job_id=job) == totals
    assert [line["record"].get("name") for line in system.export(first)] == [None, None, None, lee]
    assert upload(system, job, file.read_text(), expect=409)["code"] == "repeated_file"
    assert upload(system, job, f"n,account,name,amount\n{rows[0]}\n9,00104417,Ann,7.50\n", expect=409)
    acceptance = system.get(f"/jobs/{job}/acceptances/1")
    assert acceptance["file_name"] == "june.csv"
    assert acceptance["sha256"] == hashlib.sha256(file.read_bytes()).hexdigest()
    system.call("DELETE", f"/notifiers/{job}")


def erase(system, job, field, value, **options):
    return system.post(f"/jobs/{job}/erase", {"field": field, "value": value}, **options)


def test_what_may_yet_be_sent_or_looked_up_stays_whole(system, receiver):
    receiver.behave = lambda call: APPLY_AND_CUT if call.n == 2 else None
    job = system.define(receiver.url)
    system.run(job, [{"n": 1, "who": "kim"}, {"n": 2, "who": "kim"}])
    system.register(job, [{"n": 3, "who": "kim"}])

    assert erase(system, job, "who", "kim") == {"erased": 1, "left": 2, "left_in": [1, 2], "copies_in": []}
    system.wait(system.start(job))
    assert receiver.calls[-1].record == {"n": 3, "who": "kim"}
    assert "no field" in erase(system, job, "woh", "kim", expect=422)["detail"]
    erase(system, job, "who", " ", expect=422)


def test_an_erased_failure_is_never_sent_again(system, receiver):
    receiver.behave = lambda call: reply(400)
    job = system.define(receiver.url, total_rounds=2)
    first = system.run(job, [{"n": 1}])["id"]
    assert "reregister" in str(system.execution(first)["remedies"])
    erase(system, job, "n", "1")

    assert "reregister" not in str(system.execution(first)["remedies"])
    for chosen in ({}, {"records": [1]}):
        assert (
            "erased"
            in system.post(f"/executions/{first}/reregister", chosen, expect=422 if chosen else 409)["detail"]
        )
    with pytest.raises(Exception, match="may not make this move"):  # As the last release would.
        system.sql("UPDATE outcomes SET moved = true WHERE execution_id = $1", first)


def test_an_erased_success_still_keeps_an_earlier_failure_of_its_key_back(system, receiver):
    receiver.behave = lambda call: reply(400) if call.n == 1 else None
    job = system.define(receiver.url, division="sequential", sequence_key="account", total_rounds=2)
    first = system.run(job, [{"n": 1, "account": "joint"}])["id"]
    system.run(job, [{"n": 2, "account": "joint"}])
    erase(system, job, "n", "2")
    assert system.post(f"/executions/{first}/reregister", expect=409)["code"] == "out_of_order"


def test_a_purge_takes_every_note_with_it_and_a_jobs_retention_counts(system, receiver):
    name, operator = f"kim{secrets.token_hex(4)}", bearer(new_token(system, "operator")["token"])
    receiver.behave = lambda call: APPLY_AND_CUT
    job, other = system.define(receiver.url), system.define(receiver.url)
    first = system.run(job, [{"n": 1}])["id"]
    system.post(
        f"/executions/{first}/resolve", {"state": "succeeded", "all": True, "note": f"{name} is deceased"}
    )
    if system.execution(first)["status"] == "stopped":
        system.resume(first)
    system.redefine(f"/jobs/{job}", approval=True)
    system.register(job, [{"n": 2}])
    system.post(f"/jobs/{job}/acceptances/2/reject", {"note": f"{name} has left"}, headers=operator)
    system.post(f"/executions/{system.register(other, [{'n': 3}])}/cancel")
    assert len(lines_with(system, name)) == 2

    system.redefine(f"/jobs/{job}", retention_days=1e-6)
    until(lambda: all(one["purged_at"] for one in system.get(f"/jobs/{job}/acceptances")["items"]))
    system.redefine(f"/jobs/{job}", retention_days=None)
    assert lines_with(system, name) == []
    assert system.get(f"/jobs/{other}/acceptances/1")["purged_at"] is None


def test_an_erased_payment_never_passes_for_a_new_one(system, receiver):
    rows = "account,name,amount\n00104417,Kim,1.10\n00230981,Lee,2.20\n"
    job = system.define(receiver.url)
    upload(system, job, rows)
    system.wait(system.start(job))
    erase(system, job, "name", "Kim")

    longer = f"{rows}00377205,Ann,7.50\n"
    # No hash was kept of her row without its name, nor of her account alone.
    narrower = "account,amount\n00104417,1.10\n00230981,2.20\n00377205,7.50\n"
    assert upload(system, job, narrower, skip_sent=True, expect=409)["code"] == "not_comparable"
    upload(system, job, longer.replace("Kim", "Kym"), skip_sent=True, match="account", expect=409)
    assert upload(system, job, longer, skip_sent=True)["skipped"] == 2


def test_an_erased_record_is_never_handed_over_empty(system, receiver):
    job = system.define(f"{receiver.url}/pay")
    undo = system.define(f"{receiver.url}/undo", undoes=job)
    first = system.run(job, [{"n": 1, "who": "kim"}, {"n": 2, "who": "lee"}])["id"]
    erase(system, job, "who", "kim")

    path = f"/jobs/{undo}/acceptances?from={job}/1"
    assert system.post(path, expect=409)["code"] == "erased"
    system.post(f"{path}&leave_out_incomplete=true")
    system.wait(system.start(undo))
    assert [call.record for call in receiver.calls[2:]] == [{"n": 2, "who": "lee"}]
    assert [line["state"] for line in system.export(first)] == ["succeeded", "returned"]


@pytest.mark.parametrize("is_in_same_file", [True, False])
def test_the_row_of_an_erased_payment_settles_no_other(system, receiver, is_in_same_file):
    receiver.behave = lambda call: {2: CUT, 3: APPLY_AND_CUT}.get(call.n)
    job = system.define(receiver.url, amount_field="amount", id_field="n")
    rows = (1, "kim", 5), (2, "kim", 5), (3, "lee", 7)
    records = [{"n": n, "who": who, "amount": amount} for n, who, amount in rows]
    for file in [records] if is_in_same_file else [records[:1], records[1:]]:
        execution = system.run(job, file)
    assert erase(system, job, "who", "kim")["erased"] == 1

    # The bank has booked only her first payment.
    answer = reconcile(system, execution, "who,amount\nkim,5\nlee,7\n", match="who", apply=True)
    assert [line["record"]["n"] for line in system.export(execution["id"], state="in_doubt")] == [2]
    assert (answer["counts"]["ambiguous"], answer["shared_with_erased"]) == (1, True)
    # An id is one record's alone.
    assert reconcile(system, execution, "n,amount\n2,5\n", match="n", apply=True)["settled"] == 1


def test_a_record_whose_result_is_still_asked_for_stays_whole(system, receiver):
    provider = Provider(receiver)
    provider.end_of = lambda *_: "pending"
    job = system.define(receiver.url, provider.service(), threads=1)
    first = system.run(job, [{"n": 1}, {"n": 2}], stop_after=1)["id"]
    system.post(f"/executions/{first}/cancel")

    assert erase(system, job, "n", "1")["left"] == 1
    provider.end_of = lambda *_: "failed"
    until(lambda: system.execution(first)["counts"]["failed"])
    assert erase(system, job, "n", "1")["erased"] == 1


@pytest.mark.parametrize("status", [400, 200])
def test_the_reply_to_a_whole_batch_goes_from_each_of_its_records(system, receiver, status):
    kim = f"kim{secrets.token_hex(4)}"
    receiver.behave = lambda call: web.json_response({"about": call.record[0]["who"]}, status=status)
    batch = {"size": 2} | ({"results": "/results"} if status == 400 else {"all_or_nothing": True})
    job = system.define(receiver.url, {"batch": batch}, threads=1)
    first = system.run(job, [{"who": who} for who in (kim, "lee", "ann", "bo")])
    if first["counts"]["in_doubt"]:
        system.post(f"/executions/{first['id']}/resolve", FAIL_ALL)
        system.resume(first["id"])

    assert erase(system, job, "who", kim)["erased"] == 1
    assert lines_with(system, kim) == []
    assert [bool(line["response"]) for line in system.export(first["id"])] == [False, False, True, True]


def test_erase_names_the_jobs_that_were_handed_a_copy(system, receiver):
    kim, own = f"kim{secrets.token_hex(4)}", Department().define(system, receiver)
    job, other = own.name, system.define(f"{receiver.url}/deposit")
    system.run(job, [{"n": 1, "who": kim}, {"n": 2, "who": "lee"}])
    system.post(f"/jobs/{other}/acceptances?from={job}/1&records=1")
    system.wait(system.start(other))
    env, trial = {"CENTERCUT_URL": system.url, "CENTERCUT_TOKEN": system.token}, {"params": {"dry_run": True}}

    assert erase(system, job, "who", "lee", **trial)["copies_in"] == []
    assert erase(system, job, "who", kim, **trial, headers=bearer(own.token(system)))["copies_in"] == []
    assert f"handed to job {other}" in invoke("erase", job, f"who={kim}", env=env).output
    erase(system, other, "who", kim)
    assert lines_with(system, kim) == []
