"""An acceptance against the online service's own statement."""

import csv
import gzip
import json
from datetime import date, timedelta

import pytest
from aiohttp import web

from centercut import Client
from tests.harness.receiver import APPLY_AND_CUT, CUT, numbered, reply

FATES = {"ok": None, "posted": APPLY_AND_CUT, "lost": CUT}


@pytest.fixture
def run(system, receiver):
    """Sends records given as (ref, amount, fate), and returns the execution."""

    def behave(call):
        fate = call.record["fate"]
        return (
            FATES[fate] if fate in FATES else reply(*{"failed": (422, "NO"), "accepted": (202, "OK")}[fate])
        )

    def send(*rows, **job):
        receiver.behave = behave
        records = [dict(zip(("ref", "amount", "fate", "due"), row, strict=False)) for row in rows]
        return system.run(system.define(receiver.url, amount_field="amount", **job), records)

    return send


def reconcile(system, execution, statement, expect=200, media_type="text/csv", **options):
    path = f"/jobs/{execution['job_id']}/acceptances/{execution['acceptance_no']}/reconcile"
    options = {"match": "ref", "amount": "amount"} | options
    params = {name: value for name, value in options.items() if value is not None}
    headers = {"Content-Type": media_type}
    return system.post(path, content=statement, params=params, headers=headers, expect=expect)


def findings(answer):
    assert answer["counts"] == {name: len(items) for name, items in answer["items"].items()}
    return {name: [item["seq"] for item in items] for name, items in answer["items"].items() if items}


def doubts(system, execution):
    return [line["seq"] for line in system.export(execution["id"], state="in_doubt")]


def test_every_difference_is_listed_and_only_listed_doubts_are_settled(system, run):
    fates = ("ok", "posted", "lost", "ok", "failed", "ok", "ok", "posted", "failed")
    execution = run(*((f"R{n}", f"{n}.50", fate) for n, fate in enumerate(fates, 1)))
    statement = "ref,amount\nR1,1.5\nR2,2.50\nR5,5.50\nR6,6.50\nR6,6.50\nR7,75.00\nR8,8.51\nOTHER,1\n"

    looked = reconcile(system, execution, statement)

    assert findings(looked) == {
        "in_doubt_listed": [2],
        "in_doubt_not_listed": [3],
        "succeeded_not_listed": [4],
        "listed_not_succeeded": [5],
        "listed_twice": [6],
        "amount_differs": [7, 8],
        "not_in_acceptance": [None],
    }
    altered = looked["items"]["amount_differs"][0]
    assert (altered["match"], altered["amount"], altered["listed_amount"]) == ({"ref": "R7"}, "7.50", "75.00")
    assert (looked["agrees"], looked["settled"], doubts(system, execution)) == (False, 0, [2, 3, 8])

    applied = reconcile(system, execution, statement, apply=True, limit=0)

    assert (applied["counts"], applied["settled"]) == (looked["counts"], 1)
    assert doubts(system, execution) == [3, 8]
    [note] = system.export(execution["id"])[1]["notes"]
    assert (note["actor"], note["state"]) == ("root", "succeeded")
    [entry] = system.get("/audit", action="reconcile", target=f"jobs/{execution['job_id']}/acceptances/1")[
        "items"
    ]
    assert entry["after"]["settled"] == 1


def test_a_match_that_fits_two_records_settles_nothing(system, run):
    twins = [("A", 1, "posted"), ("A", 1, "lost"), ("B", 1, "ok"), ("B", 1, "posted")]
    execution = run(*twins, ("C", 1, "ok"), ("C", 3, "ok"), ("D", 1, "ok"), ("D", 3, "ok"), ("", 1, "posted"))
    statement = "ref,amount\nA,1\nB,1\nB,1\nC,3\nC,1.0\nD,2\nD,2\n ,1\nE,1\n"

    answer = reconcile(system, execution, statement, apply=True)

    assert findings(answer) == {
        "ambiguous": [1, 2, 3, 4],
        "amount_differs": [7, 8],
        "in_doubt_not_listed": [9],
        "not_in_acceptance": [None, None],
    }
    assert doubts(system, execution) == [1, 2, 4, 9]


def next_month(system, earlier, *rows):
    system.sql(
        "UPDATE executions SET started_at = started_at - interval '30 days', "
        "ended_at = ended_at - interval '30 days' WHERE id = $1",
        earlier["id"],
    )
    records = [dict(zip(("ref", "amount", "fate"), row, strict=True)) for row in rows]
    path, options = f"/jobs/{earlier['job_id']}/acceptances", {"allow_duplicate": True}
    system.post(path, records, params=options, expect=201)
    return system.wait(system.start(earlier["job_id"]))


def test_a_row_that_may_be_another_files_settles_nothing(system, run):
    first = run(("A", 1, "ok"), ("B", 1, "ok"), ("C", 1, "failed"), ("D", 1, "ok"), ("E", 1, "ok"))
    rows = ("A", 1, "lost"), ("B", 1, "ok"), ("C", 1, "posted"), ("D", 1, "posted"), ("E", 1, "failed")
    second, options = next_month(system, first, *rows), {"match": ["ref", "amount"], "apply": True}
    both_months = "ref,amount\nA,1\nB,1\nD,1\nE,1\nB,1\nC,1\nD,1\n"
    last_week = str(date.today() - timedelta(7))

    answer = reconcile(system, second, both_months, **options)

    assert findings(answer) == {"ambiguous": [1, 2, 4, 5], "in_doubt_listed": [3]}
    assert (answer["shared_with"], answer["agrees"], doubts(system, second)) == ([1], False, [1, 4])
    assert reconcile(system, first, both_months, **options)["shared_with"] == [2]
    assert reconcile(system, first, both_months, until=last_week, **options)["shared_with"] == []

    answer = reconcile(system, second, "ref,amount\nB,1\nC,1\nD,1\n", since=last_week, **options)

    assert findings(answer) == {"in_doubt_listed": [4], "in_doubt_not_listed": [1]}
    assert doubts(system, second) == [1]


@pytest.mark.parametrize("job", [{}, {"id_field": "ref"}])
@pytest.mark.parametrize(("end", "row"), [("returned", "A,-1,completed"), ("failed", "A,1,declined")])
def test_late_news_of_an_earlier_file_is_not_taken_for_that_of_its_correction(system, run, job, end, row):
    first = run(("A", 1, "accepted"), **job)
    system.post(f"/executions/{first['id']}/resolve", {"state": end, "records": [1]})
    second = next_month(system, first, ("A", 1, "accepted"), ("B", 1, "accepted"), ("C", 1, "accepted"))
    this_week = f"ref,amount,status\n{row}\nB,1,completed\nC,1,R\n"
    this_week += "A,1,completed\n" * (end == "returned")

    since = str(date.today() - timedelta(7))
    answer = reconcile(system, second, this_week, since=since, apply=True, **STATUS)

    assert states(system, second) == ["accepted", "succeeded", "returned"]
    assert (findings(answer)["ambiguous"], answer["shared_with"]) == ([1], [1])


@pytest.mark.parametrize(("job", "left"), [({}, [1]), ({"id_field": "ref"}, [])])
def test_only_an_id_tells_a_row_from_those_of_a_purged_file(system, run, job, left):
    first = run(("A", 1, "ok"), **job)
    second = next_month(system, first, ("B", 1, "posted"))
    system.call("DELETE", f"/jobs/{first['job_id']}/acceptances/1/records")

    reconcile(system, second, "ref,amount\nA,1\nB,1\n", apply=True)

    assert doubts(system, second) == left


def test_a_statement_is_read_as_people_save_it(system, run):
    system.put("/dtos/Dated", {"properties": {"ref": {"type": "integer"}, "due": {"format": "date"}}})
    execution = run((7, "1200.50", "ok", "2026-03-24"), (7, "3", "posted", "2026-03-25"), input_dto="Dated")
    options = {"match": ["Ref=our ref", "amount=Betrag", "due=Tag"], "amount": "Betrag"}
    german = (
        "Kontoauszug\n\nOUR REF;Betrag;Tag\n007;1.200,50;24.03.2026\n7;3,00;25.03.2026\nX;9,00;26.03.2026\n"
    )
    rows = [(7, 1200.5, "2026-03-24"), ("7", "3.0", "25 Mar 2026")]
    as_json = json.dumps([dict(zip(("our ref", "Betrag", "Tag"), row, strict=True), x="\0") for row in rows])

    looked = reconcile(system, execution, gzip.compress(german.encode()), **options)
    applied = reconcile(system, execution, as_json, media_type="application/json", apply=True, **options)

    assert findings(looked) == {"in_doubt_listed": [2], "not_in_acceptance": [None]}
    assert (looked["agrees"], applied["agrees"], applied["settled"]) == (False, True, 1)


def test_a_record_counts_in_its_latest_round(system, receiver, run):
    first = run(("A", 1, "ok"), ("B", 2, "failed"), total_rounds=2)
    receiver.behave = lambda call: APPLY_AND_CUT
    system.post(f"/executions/{first['id']}/reregister")
    second = system.wait(system.start(first["job_id"]))

    assert reconcile(system, first, "ref\nA\nB\n", amount=None, apply=True)["agrees"]
    assert system.resume(second["id"])["status"] == "processing_completed"


def test_a_corrected_record_is_compared_as_its_correction(system, run):
    first = run(("A", 1, "ok"), ("B", 2, "failed"), ("C", 4, "failed"), id_field="ref")
    system.run(first["job_id"], [{"ref": "C", "amount": 5, "fate": "failed"}])
    rows = [{"ref": "B", "amount": 3, "fate": "ok"}, {"ref": "C", "amount": 6, "fate": "ok"}]
    last = system.run(first["job_id"], rows)

    agreeing = reconcile(system, first, "ref,amount\nA,1\nB,3\nC,6\n")

    assert (agreeing["agrees"], findings(agreeing)) == (True, {})
    for rows_of_b in ("", "B,2\n", "B,2\nB,3\n"):
        answer = reconcile(system, first, f"ref,amount\nA,1\n{rows_of_b}C,6\n")
        assert (answer["agrees"], findings(answer)) == (False, {"correction_differs": [1]})
        assert answer["items"]["correction_differs"][0]["execution_id"] == last["id"]


def test_a_posted_original_is_found_though_its_correction_has_another_reference(system, run):
    first = run(("A", 1, "ok"), ("B", 2, "failed"))
    with Client(system.url, system.token).export(first["id"], state="failed", format="csv") as export:
        mended = export.read().replace(b"B,2,failed", b"B-AGAIN,2,posted")
    path, headers = f"/jobs/{first['job_id']}/acceptances", {"Content-Type": "text/csv"}
    system.post(path, content=mended, headers=headers, expect=201)
    correction = system.wait(system.start(first["job_id"]))

    answer = reconcile(system, first, "text,amount\nA,1\nB,2\nB-AGAIN,2\n", match="ref=text", apply=True)

    assert findings(answer) == {"listed_not_succeeded": [2], "correction_differs": [1]}
    assert (answer["settled"], doubts(system, correction)) == (0, [1])


def test_what_cannot_be_compared_is_refused_by_name(system, run):
    execution, statement = run(("A", 1, "ok")), "ref,amount\nA,1\n"

    def refusal(statement, expect=422, **options):
        return reconcile(system, execution, statement, expect, **options)["detail"]

    assert "they have ref, amount" in refusal(statement, match="reference")
    assert "match names it" in refusal(statement, match="ref=id")
    assert "after until" in refusal(statement, since="2026-03-02", until="2026-03-01")
    assert "on which this acceptance ran" in refusal(statement, until="2020-03-01")
    assert "on which this acceptance ran" in refusal(statement, since="2999-03-01")
    assert "not a number" in refusal("ref,amount\nA,one\n")
    assert "skip_sent" in refusal(statement, skip_sent=True)
    system.call("DELETE", f"/jobs/{execution['job_id']}/acceptances/1/records")
    assert "purged" in refusal(statement, 409)


FOUR = [("R1", "10.00", "ok"), ("R2", "20.00", "posted"), ("R3", "35.00", "lost"), ("R4", "41.00", "ok")]
STATUS = {
    "status": "status",
    "posted": "Completed",
    "refused": "declined",
    "returned": "R",
    "waiting": "wait",
}


def states(system, execution):
    return [line["state"] for line in system.export(execution["id"])]


def test_a_status_is_asked_about_and_then_settles_either_way(system, run):
    later = [(f"A{n}", 1, "accepted") for n in range(1, 6)]
    execution = run(*FOUR, *later, ("D1", 1, "posted"), ("D2", 1, "posted"), ("S", 1, "ok"))
    statement = "ref,amount,status\nR1,10,COMPLETED\nR2,20,COMPLETED\nR3,35,DECLINED\nR4,41,R\n"
    statement += "A1,1,COMPLETED\nA2,1,DECLINED\nA3,1,R\nA4,1,wait\nD1,1,wait\nD2,1,odd\nS,1,DECLINED\n"

    assert "column status says" in reconcile(system, execution, statement, 422, apply=True)["detail"]
    answer = reconcile(system, execution, statement, apply=True, **STATUS)

    assert findings(answer) == {
        "in_doubt_listed": [2],
        "accepted_listed": [5],
        "accepted_not_listed": [9],
        "listed_refused": [3, 6],
        "listed_returned": [4, 7],
        "listed_waiting": [10],
        "unknown_status": [11],
        "succeeded_not_posted": [12],
    }
    assert states(system, execution) == [
        *("succeeded", "succeeded", "failed", "returned"),
        *("succeeded", "failed", "returned", "accepted", "accepted"),
        *("accepted", "in_doubt", "succeeded"),
    ]
    again = reconcile(system, execution, statement, apply=True, **STATUS)
    assert (again["settled"], len(findings(again))) == (0, 3)


def test_a_row_that_only_waits_is_no_posting(system, run):
    execution = run(*FOUR)
    assert (
        "says 'Pending'" in reconcile(system, execution, "ref,amount,state\nR2,20,Pending\n", 422)["detail"]
    )
    assert reconcile(system, execution, "ref,amount,state\nR2,20,\nX,1,Pending\n", apply=True)["settled"] == 1


@pytest.mark.parametrize("match", ["ref", ["ref", "amount"]])
def test_the_opposite_sign_is_a_return_unless_the_whole_statement_has_it(system, run, match):
    execution = run(*FOUR, currency="EUR")
    negative = "ref,amount\nR1,-1000\nR2,-2000\nR4,-4100\n"
    options = {"match": match, "apply": True, "amount_unit": "minor"}

    for statement, sign in [(negative, None), (negative.replace("-", ""), "negative")]:
        answer = reconcile(system, execution, statement, amount_sign=sign, **options)
        assert (answer["opposite_signs"], answer["settled"]) == (3, 0)
        assert findings(answer)["amount_differs"] == [1, 2, 4]

    answer = reconcile(system, execution, negative + "R4,4100\n", amount_sign="negative", **options)

    assert findings(answer) == {"in_doubt_listed": [2], "in_doubt_not_listed": [3], "listed_returned": [4]}
    assert states(system, execution) == ["succeeded", "succeeded", "in_doubt", "returned"]


def test_amounts_are_compared_unasked_and_a_partial_return_is_none(system, run):
    execution = run(*FOUR)
    answer = reconcile(system, execution, "ref,Amount\nR1,100.00\nR4,41\nR4,-1\n", amount=None, apply=True)
    assert (findings(answer)["amount_differs"], answer["settled"]) == ([1, 4], 0)
    assert not reconcile(system, execution, "ref,sum\nR1,100.00\n", amount=None)["amounts_compared"]


def test_a_refusal_that_may_be_an_earlier_trys_settles_nothing(system, receiver, run):
    first = run(("A", 1, "failed"), ("B", 2, "failed"), total_rounds=2, id_field="ref")
    receiver.behave = lambda call: CUT
    system.post(f"/executions/{first['id']}/reregister", {"records": [1]})
    second = system.wait(system.start(first["job_id"]))
    correction = system.run(first["job_id"], [{"ref": "B", "amount": 2, "fate": "lost"}])
    statement = "ref,amount,status\nA,1,declined\nB,2,declined\n"

    for execution in (second, correction):
        assert reconcile(system, execution, statement, apply=True, **STATUS)["settled"] == 0
    assert reconcile(system, second, statement + "A,1,declined\n", apply=True, **STATUS)["settled"] == 1


def test_a_value_is_found_as_a_whole_word_within_a_text(system, run):
    execution = run(*FOUR, ("INV 7/1", 5, "posted"), ("X1", 1, "posted"), ("X2", 1, "posted"))
    rows = ["EREF+R1 SVWZ+fee,10", "eref+r2,20", "R33 AR3,35", "(R4),41", "your inv 7/1.,5", "X1 for X2,1"]
    statement = "\n".join(["text,amount", *rows])

    wrong = reconcile(system, execution, statement, match="ref=text")
    assert (wrong["nothing_matched"], wrong["agrees"], [*findings(wrong)]) == (
        True,
        False,
        ["not_in_acceptance"],
    )
    assert findings(reconcile(system, execution, statement, match="ref~text")) == {
        "in_doubt_listed": [2, 5],
        "in_doubt_not_listed": [3],
        "ambiguous": [6, 7],
        "not_in_acceptance": [None],
    }


def test_a_job_keeps_its_options_and_may_match_by_a_captured_value(system, receiver):
    receiver.behave = lambda call: (
        CUT if call.n == 3 else web.json_response({"id": f"po_{call.n}"}, status=202)
    )
    usual = {"match": "captured:id", "charset": "cp1252", **STATUS}
    job = system.define(receiver.url, service={"capture": {"id": "/id"}}, statement=usual)
    execution = system.run(job, numbered(3))
    statement = "id,status,name\npo_1,completed,Zoë\npo_2,declined,\npo_3,completed,\n".encode("cp1252")

    answer = reconcile(system, execution, statement, match=None, amount=None, apply=True)

    assert states(system, execution) == ["succeeded", "failed", "in_doubt"]
    assert findings(answer)["ambiguous"] == [3]


def test_the_findings_are_kept_until_the_next_comparison_or_a_purge(system, run):
    execution = run(("R1", 1, "posted"))
    path = f"/jobs/{execution['job_id']}/acceptances/1"
    statement = "ref,amount\nR1,1\n" + "".join(f"=X{n},1\n" for n in range(5001))
    reconcile(system, execution, statement, dry_run=True)
    system.call("GET", f"{path}/reconciliation", expect=404)

    reconcile(system, execution, "ref,amount\nR1,2\n")
    applied = reconcile(system, execution, statement, apply=True, limit=2)

    assert system.get(f"{path}/reconciliation", limit=2) == applied
    with Client(system.url, system.token) as client, client.export_findings(execution["job_id"], 1) as file:
        rows = [*csv.DictReader(file.read().decode("utf-8-sig").splitlines())]
    assert (len(rows), rows[0]["settled_as"], rows[-1]["match:ref"]) == (5002, "succeeded", "'=X5000")
    kept = "SELECT FROM kept_findings WHERE match = '=X1' OR execution_id = $1"
    assert len(system.sql(kept, execution["id"])) == 2
    system.resume(execution["id"])
    system.call("DELETE", f"{path}/records")
    assert system.sql(kept, execution["id"]) == []
