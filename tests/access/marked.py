"""A job, a chain and a trigger that have run, with a marked text wherever a viewer must not look."""

import secrets

from aiohttp import web

from tests.harness.receiver import APPLY_AND_CUT

RECORD, REPLY, NOTE, OUTPUT, HEADER = (
    f"marked{what}" for what in ("Record", "Reply", "Note", "Output", "Header")
)
FOR_OPERATORS = {RECORD, REPLY, NOTE, OUTPUT}


def marks_in(text):
    return {mark for mark in (*FOR_OPERATORS, HEADER) if mark in text}


def lay_out(system, receiver):
    """Returns a value for each parameter that a path may have."""
    answers = {2: lambda: web.json_response({"code": "E1", "why": REPLY}, status=422)}
    answers[3] = answers[4] = lambda: APPLY_AND_CUT
    receiver.behave = lambda call: answers.get(call.n, lambda: None)()
    service = {"headers": {"X-Branch": HEADER}}
    fields = {"division": "sequential", "sequence_key": "account", "total_rounds": 2, "amount_field": "n"}
    job = system.define(f"{receiver.url}/{{account}}?key={HEADER}", service, **fields)
    system.redefine(f"/online-services/{job}", timeout_s=50)
    records = [{"n": n, "account": f"{RECORD}{key}"} for n, key in enumerate("abcdb", 1)]
    execution_id = system.run(job, records)["id"]
    system.post(f"/executions/{execution_id}/resolve", {"state": "succeeded", "records": [3], "note": NOTE})
    statement = {"content": f"account\n{RECORD}b\n", "headers": {"Content-Type": "text/csv"}}
    system.post(f"/jobs/{job}/acceptances/1/reconcile", params={"match": "account"}, **statement)

    name = f"marked{secrets.token_hex(4)}"
    script = system.folder / "scripts" / name
    script.write_text(f"#!/bin/sh\necho {OUTPUT}\nexit 1\n")
    script.chmod(0o755)
    system.put(f"/dtos/{name}", {"type": "object"})
    system.put(f"/layouts/{name}", {"length": 1, "fields": [{"name": "n", "start": 1, "length": 1}]})
    system.put(f"/notifiers/{name}", {"url": f"{receiver.url}/{HEADER}", "jobs": [job], "kinds": ["late"]})
    system.put(f"/batch-jobs/{name}", {"kind": "command", "program": name})
    system.put(f"/batch-jobs/{name}.http", {"kind": "http", "url": f"{receiver.url}?{HEADER}", **service})
    system.put(f"/chains/{name}", {"steps": [f"batch:{name}"]})
    system.put(f"/triggers/job:{job}", {"after": [f"chain:{name}"]})
    system.put(f"/calendars/{name}", {})
    system.put(f"/schedules/{name}", {"target": f"chain:{name}", "cron": "0 0 29 2 *"})
    run_id = system.post("/runs", {"target": f"chain:{name}"})["id"]
    assert system.get(f"/runs/{run_id}", wait=60)["status"] == "failed"
    return {
        **{"job_id": job, "code": job, "acceptance_no": 1, "execution_id": execution_id},
        **{"name": name, "run_id": run_id, "target": f"job:{job}"},
    }


def stop_for_want_of_a_service(system, receiver):
    """The reason of such a stop quotes the HTTP client's error, and the URL holds a record's field."""
    receiver.refuse_connections()
    job = system.define(receiver.url + "/{account}", {"patience_s": 0.2})
    execution = system.run(job, [{"account": RECORD}])
    assert execution["cause"] == "service_unavailable"
    return job
