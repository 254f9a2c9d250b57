"""A review makes `attention_items` say what is true now, and puts what is new into the outbox."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from centercut_aggregation.attention import (
    of_approvals,
    of_contradictions,
    of_database,
    of_deadlines,
    of_nodes,
    of_rounds,
    of_runs,
)
from centercut_aggregation.attention.concern import Concern, Scene, item_of
from centercut_shared.platform.database import Connection, Database, load_queries
from centercut_shared.platform.settings import Settings

SQL = load_queries(__file__)

MAX_MARKS = 500
UNPROMPTED_EVERY_S = 3
FINDERS = (
    of_database.find,
    of_nodes.find,
    of_rounds.find,
    of_contradictions.find,
    of_approvals.find,
    of_approvals.find_rejected_corrections,
    of_runs.find_failed,
    of_runs.find_waiting,
    of_deadlines.find_missing_files,
    of_deadlines.find_late,
)


@dataclass
class Reviewer:
    db: Database
    settings: Settings
    # Set while marks are left over, as after an upgrade.
    has_backlog: asyncio.Event = field(default_factory=asyncio.Event)
    # Waiting here costs no connection.
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    _due_at: float = 0

    async def review_if_due(self) -> None:
        """A review takes a dozen queries, and with nothing marked or due it seldom finds anything."""
        if time.monotonic() >= self._due_at or await self.db.fetchval(SQL["is_prompted"]):
            self._due_at = time.monotonic() + UNPROMPTED_EVERY_S
            await self.review(all_unfinished=True)

    async def review(self, *, all_unfinished: bool = False) -> None:
        """Looks at what has changed and at what is listed. Only time can turn up anything in the rest."""
        async with self._turn, self.db.transaction() as transaction:
            await transaction.execute(SQL["lock"])
            scene = await self._scene(transaction, all_unfinished)
            await _store(scene, {one.key: one for find in FINDERS async for one in find(scene)})
            await _announce(scene)

    async def _scene(self, transaction: Connection, all_unfinished: bool) -> Scene:
        """The marks are taken first: a change that is too late for this review has its mark in the next."""
        marks = await transaction.fetchrow(SQL["take_marks"], MAX_MARKS, all_unfinished)
        assert marks is not None
        if marks["taken"] == MAX_MARKS:
            self.has_backlog.set()
        acceptance_ids, run_ids = marks["acceptance_ids"], marks["run_ids"]
        rounds = await transaction.fetch(SQL["rounds"], acceptance_ids) if acceptance_ids else []
        items = {row["key"]: row for row in await transaction.fetch(SQL["items"], acceptance_ids, run_ids)}
        now, completed = marks["now"], set(marks["completed"])
        return Scene(transaction, self.settings, now, rounds, set(run_ids), completed, items)


async def _store(scene: Scene, found: Mapping[str, Concern]) -> None:
    if ended := [row["id"] for key, row in scene.items.items() if key not in found]:
        await scene.transaction.execute(SQL["delete"], ended)
    changed = [
        (
            *(one.key, one.kind, one.job_id, one.acceptance_id, one.execution_id, one.run_id),
            *(one.since, one.details, one.polled, scene.now + one.grace),
        )
        for one in sorted(found.values(), key=lambda one: one.since)
        if one.key not in scene.items or scene.items[one.key]["details"] != one.details
    ]
    if changed:
        await scene.transaction.executemany(SQL["put"], changed)


async def _announce(scene: Scene) -> None:
    """A reason may quote what a service or a script said, and so stays out of messages."""
    if due := await scene.transaction.fetch(SQL["take_unannounced"], scene.now):
        items = (item_of(row, scene.settings).model_dump(mode="json") | {"reason": None} for row in due)
        await scene.transaction.execute(SQL["write_outbox"], list(items))
