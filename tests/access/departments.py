"""A department that has every kind of thing, and a call to each route that aims at those things."""

import secrets
from dataclasses import dataclass, field

from aiohttp import web

from tests.access.people import new_token
from tests.harness.receiver import APPLY_AND_CUT

# These name no rule on purpose, and so are closed to every limited token.
WHOLE_INSTALLATION = {
    "POST /executions/hold/release",
    "PATCH /nodes/{name}",
    "DELETE /nodes/{name}",
    "PUT /nodes/{name}/heartbeat",
    "POST /chunks",
    "POST /chunks/follow-up",
    "POST /chunks/halt",
    "POST /chunks/probe",
    "POST /chunks/terms",
}
NO_ROW = 2**31 - 1


@dataclass
class Department:
    """Its `lv2`, its definitions and its records all have `name` in them."""

    name: str = field(default_factory=lambda: f"dep{secrets.token_hex(4)}")
    execution_id: int = NO_ROW
    run_id: int = NO_ROW
    item_id: int = NO_ROW

    def path_parameters(self):
        named = dict.fromkeys(("job_id", "code", "name"), self.name)
        return vars(self) | named | {"target": f"job:{self.name}", "acceptance_no": 1, "seq": 1}

    def asks(self):
        """What a route needs beside its path, as arguments of httpx. Most need nothing."""
        name = self.name
        return {
            "GET /results/records": {"params": {"job_id": name, "field": "n", "value": "2"}},
            "GET /results/{execution_id}/records/errors": {"params": {"seq": 2}},
            "POST /executions": {"json": {"job_id": name}},
            "POST /jobs/{job_id}/erase": {"json": {"field": "who", "value": name}},
            "POST /probes": {"json": {"online_service": name}},
            "POST /probes/reply": {"json": {"online_service": name, "reply": {}}},
            "POST /runs": {"json": {"target": f"batch:{name}"}},
            "POST /tokens": {"json": {"name": f"{name}.new", "role": "viewer", "lv2": [name]}},
            "PUT /jobs/{job_id}": {"json": {"name": "taken", "online_service": name, "lv2": name}},
            "PUT /chains/{name}": {"json": {"steps": [f"job:{name}"], "lv2": name}},
            "PUT /calendars/{name}": {"json": {}},
            "PUT /schedules/{name}": {"json": {"target": f"job:{name}", "cron": "0 0 29 2 *", "lv2": name}},
            "PUT /triggers/{target}": {"json": {"after": [f"batch:{name}"]}},
            "PUT /online-services/{code}": {"json": {"url": "http://localhost/", "lv2": name}},
            "PUT /batch-jobs/{name}": {"json": {"kind": "command", "program": name, "lv2": name}},
            "PUT /dtos/{name}": {"json": {"type": "object"}},
            "PUT /layouts/{name}": {"json": LAYOUT},
            "PUT /notifiers/{name}": {"json": {"url": "http://localhost/", "jobs": [name]}},
        }

    def define(self, system, receiver, **job):
        name, own = self.name, {"lv2": self.name}
        system.put(f"/online-services/{name}", {"url": f"{receiver.url}/{name}", **own})
        system.put(f"/jobs/{name}", {"name": name, "online_service": name, **own, **job})
        return self

    def token(self, system, role="admin"):
        return new_token(system, role, lv2=[self.name])["token"]

    def lay_out(self, system, receiver):
        name, own = self.name, {"lv2": self.name}
        answers = {2: lambda: web.json_response({"code": name}, status=422), 3: lambda: APPLY_AND_CUT}
        receiver.behave = lambda call: answers.get(call.n, lambda: None)()
        system.put(f"/dtos/{name}", {"type": "object"})
        system.put(f"/layouts/{name}", LAYOUT)
        self.define(system, receiver, amount_field="n", total_rounds=2, input_dto=name)
        waiting = {"name": name, "online_service": name, "approval": True, **own}
        system.put(f"/jobs/{name}-waiting", waiting)
        system.put(f"/jobs/{name}-fixed", waiting | {"input": {"layout": name}})
        system.post("/tokens", {"name": name, "role": "viewer", "lv2": [name]}, expect=201)
        self.execution_id = system.run(name, [{"n": n, "who": name} for n in range(1, 5)])["id"]
        statement = {"content": f"who\n{name}\n", "headers": {"Content-Type": "text/csv"}}
        system.post(f"/jobs/{name}/acceptances/1/reconcile", params={"match": "who"}, **statement)
        system.register(name, [{"n": 5, "who": name}])
        system.register(f"{name}-waiting", [{"n": 6, "who": name}])

        script = system.folder / "scripts" / name
        script.write_text(f"#!/bin/sh\necho {name}\nexit 1\n")
        script.chmod(0o755)
        system.put(f"/notifiers/{name}", {"url": f"{receiver.url}/{name}", "jobs": [name], "kinds": ["late"]})
        system.put(f"/batch-jobs/{name}", {"kind": "command", "program": name, **own})
        system.put(f"/chains/{name}", {"steps": [f"batch:{name}"], **own})
        system.put(f"/triggers/job:{name}", {"after": [f"chain:{name}"]})
        system.put(f"/calendars/{name}", {})
        schedule = {"target": f"chain:{name}", "cron": "0 0 29 2 *", "calendar": name}
        system.put(f"/schedules/{name}", schedule | own)
        self.run_id = system.post("/runs", {"target": f"chain:{name}"})["id"]
        assert system.get(f"/runs/{self.run_id}", wait=60)["status"] == "failed"
        (self.item_id,) = (
            item["id"] for item in system.get("/attention", kind="run_failed")["items"] if name in str(item)
        )
        return self


LAYOUT = {"length": 1, "fields": [{"name": "n", "start": 1, "length": 1}]}
