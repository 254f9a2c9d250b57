"""What the ledger said during a run, and at its end."""

import asyncio

from tests.simulation.operator_ import JOB, UNDONE_JOB

_UNDONE = f"execution_id IN (SELECT id FROM executions WHERE job_id = '{UNDONE_JOB}')"


class Evidence:
    def __init__(self, world):
        self.world, self.bank, self.scenario = world, world.bank, world.scenario
        self.stuck = []
        # The executions as the API shows them in the end; none if the run never ended.
        self.executions = []

    async def ask_for_counts(self):
        while not (page := await self.world.operator.ask("replica", "GET", f"/executions?job_id={JOB}")):
            await asyncio.sleep(0.5)
        self.executions = page["items"]

    def read_ledger(self):
        rows = self.world.server.inspector.rows
        self.states = rows(f"SELECT * FROM simulated.states WHERE NOT {_UNDONE} ORDER BY at")
        self.leases = rows("SELECT * FROM simulated.leases WHERE lanes > 0 ORDER BY ended_at")
        self.notes = rows("SELECT * FROM simulated.notes")
        self.holds = rows("SELECT * FROM simulated.holds ORDER BY at")
        self.outcomes = rows(
            f"SELECT execution_id, seq, state, moved FROM outcomes WHERE NOT {_UNDONE} ORDER BY 1, 2"
        )
        self.originals = rows(f"SELECT seq, state FROM outcomes WHERE {_UNDONE} ORDER BY seq")
        self.world.note("ledger", *(tuple(row.values()) for row in self.outcomes))
