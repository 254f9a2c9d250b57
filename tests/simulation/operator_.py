"""Does through the API what the manual tells an operator to do, and decides doubts by the bank's books."""

import asyncio
import json
from collections import defaultdict

from tests.simulation.network import Cut, Refused, Request

TOKEN, JOB, DAY = "simulated", "PAY", "2024-01-15"
_LATEST = """SELECT id, status, cause, round_no, failed, needs_reconciling(id) FROM execution_views
             ORDER BY id DESC LIMIT 1"""
_LAST_HOLD = "SELECT max(at) AS at FROM simulated.holds"
_DOUBTS = "SELECT seq, key FROM outcomes WHERE execution_id = {} AND state = 'in_doubt' ORDER BY seq"
UNDONE_JOB = "PAID"
_ALL_PAID = """
WITH paid AS (
    INSERT INTO outcomes (execution_id, seq, state) SELECT execution_id, seq, 'succeeded' FROM records
)
UPDATE executions SET status = 'processing_completed'
"""


class Operator:
    def __init__(self, world):
        self._world, self._scenario = world, world.scenario
        self._chance = world.chance_for("operator")
        self._rounds = world.scenario.job["total_rounds"]
        self.wants_to_stop = self.is_reconciling = False

    async def register(self):
        scenario = self._scenario
        rows = "".join(
            f"{n},k{self._chance.randrange(scenario.keys)}\n" for n in range(1, scenario.records + 1)
        )
        job = {"name": "Pay", "online_service": "bank", **scenario.job}
        file, calls = f"n,key\n{rows}", [("PUT", "/online-services/bank", scenario.service)]
        register = f"/jobs/{JOB}/acceptances?processing_date={DAY}"
        if scenario.is_undo:
            await self._have_paid(file)
            calls += [("PUT", f"/jobs/{JOB}", job | {"undoes": UNDONE_JOB})]
            calls += [("POST", f"{register}&from={UNDONE_JOB}/1", None)]
        else:
            calls += [("PUT", f"/jobs/{JOB}", job), ("POST", register, file)]
        await self._ask_all(calls)

    async def _have_paid(self, file):
        """Lays out what the job is to undo. Those payments were made before the simulation began."""
        await self._ask_all(
            [
                ("PUT", "/online-services/earlier", {"url": "http://earlier/"}),
                ("PUT", f"/jobs/{UNDONE_JOB}", {"name": "Paid", "online_service": "earlier"}),
                ("POST", f"/jobs/{UNDONE_JOB}/acceptances?processing_date={DAY}", file),
            ]
        )
        self._world.server.inspector.execute(_ALL_PAID)

    async def _ask_all(self, calls):
        for call in calls:
            assert await self.ask("control", *call) is not None

    async def see_it_through(self):
        """Says whether the file got to its end. After a double posting there is no point in going on."""
        bank = self._world.bank
        while len(bank.postings) == len(bank.times_posted):
            if await self._take_next_step(*self._world.server.inspector.rows(_LATEST)):
                return True
            await asyncio.sleep(self._chance.uniform(0.05, 0.5))
        return False

    async def _take_next_step(self, execution):
        """Says whether nothing is left to do."""
        path = f"/executions/{execution['id']}"
        self.is_reconciling = execution["needs_reconciling"]
        vouched = {"reconciled": self.is_reconciling}
        match execution["status"]:
            case "registered" if await self._settle(execution):
                await self.ask(
                    "replica", "POST", "/executions", {"job_id": JOB, "processing_date": DAY, **vouched}
                )
            case "running" if self.wants_to_stop:
                self.wants_to_stop = False
                await self.ask("replica", "POST", f"{path}/stop")
            case "stopped" | "abnormal_termination" if await self._settle(execution):
                await self.ask("replica", "POST", f"{path}/resume", vouched)
            case "processing_error" if execution["failed"] and execution["round_no"] < self._rounds:
                # A key goes on behind an accepted record, which may then fail.
                await self.ask(
                    "replica", "POST", f"{path}/reregister", {"out_of_order": self._scenario.is_late}
                )
            case "processing_error" | "processing_completed":
                return True
        return False

    async def _settle(self, execution):
        self._world.note("operator finds", *execution.values())
        if self.is_reconciling and not await self._reconcile():
            return False
        return await self._add_proposed_rule(execution["id"]) or await self._resolve(execution["id"])

    async def _add_proposed_rule(self, execution_id):
        """The resume then judges the unclear replies again. Half the time, the books decide instead."""
        if not self._scenario.is_late or self.is_reconciling or self._chance.random() < 0.5:
            return False
        unclear = await self.ask("replica", "GET", f"/executions/{execution_id}/unclear-replies")
        if not (rules := [kind["rule_to_add"] for kind in (unclear or {}).get("items", ())]):
            return False
        return await self.ask(
            "control", "PUT", "/online-services/bank", self._scenario.service | {"replies": rules}
        )

    async def _reconcile(self):
        """A node may act on a forgotten mark until its lease runs out."""
        bank, (hold,) = self._world.bank, self._world.server.inspector.rows(_LAST_HOLD)
        if self._world.clock.now < hold["at"] + self._scenario.lease_s or bank.may_yet_post():
            return False
        # The first row is of another file, so that the statement is never empty.
        statement = "n\n0\n" + "".join(f"{posting.n}\n" for posting in bank.postings)
        return await self.ask(
            "control", "POST", f"/jobs/{JOB}/acceptances/1/reconcile?match=n&apply=true", statement
        )

    async def _resolve(self, execution_id):
        """Absence from the books counts only once no call for the record can still arrive."""
        doubts = self._world.server.inspector.rows(_DOUBTS.format(execution_id))
        if self._world.bank.may_yet_post() & {doubt["seq"] for doubt in doubts}:
            return False
        decisions = defaultdict(list)
        for doubt in doubts:
            decisions[self._state_of(doubt)].append(doubt["seq"])
        for state, records in decisions.items():
            decision = {"state": state, "records": records}
            if not await self.ask("replica", "POST", f"/executions/{execution_id}/resolve", decision):
                return False
        return True

    def _state_of(self, doubt):
        if self._world.bank.times_posted.get(doubt["seq"]):
            return "succeeded"
        # If its key has gone on without it, it was refused at a time that the database has forgotten.
        later = (each.key == doubt["key"] and each.n > doubt["seq"] for each in self._world.bank.postings)
        return "failed" if self.is_reconciling and any(later) else "pending"

    async def ask(self, kind, method, path, body=None):
        """None if it did not work. The operator waits for the answer, and then looks afresh."""
        hosts = [each for each in self._world.living(kind) if each.is_listening and each.loop.missed is None]
        if not hosts:
            return None
        host, is_file = self._chance.choice(hosts), isinstance(body, str)
        headers = {
            "authorization": f"Bearer {TOKEN}",
            "content-type": "text/csv" if is_file else "application/json",
        }
        content = body if is_file else json.dumps(body) if body else ""
        request = Request(method, f"http://{host.host}{path}", headers, content.encode())
        try:
            reply = await self._world.network.exchange(request)
        except (Refused, Cut):
            return None
        assert reply.status < 300 or reply.status in (409, 500, 503), reply.body
        return json.loads(reply.body) if reply.status < 300 else None
