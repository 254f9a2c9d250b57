"""A review makes `attention_items` say what is true now, and puts what is new into the outbox."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from prometheus_client import Gauge

from centercut_aggregation.attention import (
    deadlines,
    of_contradictions,
    of_schedules,
    of_waits,
    prospects,
    rules,
)
from centercut_aggregation.attention.concern import Concern, Scene, item_of
from centercut_aggregation.gauges import fill
from centercut_shared.platform.database import Connection, Database, load_queries
from centercut_shared.platform.settings import Settings

SQL = load_queries(__file__)

MAX_CHANGES = 500
UNPROMPTED_EVERY_S = 3
FINDERS = (
    rules.find_hold,
    rules.find_no_node,
    prospects.find,
    of_contradictions.find,
    of_waits.find,
    rules.find_failed_runs,
    rules.find_waiting_runs,
    rules.find_failing_notifiers,
    of_schedules.find_missed,
    deadlines.find_missing_files,
    deadlines.find_late,
)


@dataclass
class Reviewer:
    db: Database
    settings: Settings
    # Set while changes are left over, as after an upgrade.
    has_backlog: asyncio.Event = field(default_factory=asyncio.Event)
    # Waiting here costs no connection.
    _one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)
    _due_at: float = 0

    async def review_if_due(self) -> None:
        """Reviews at once after a change, and otherwise seldom, since a review takes a dozen queries."""
        if time.monotonic() >= self._due_at or await self.db.fetchval(SQL["is_prompted"]):
            self._due_at = time.monotonic() + UNPROMPTED_EVERY_S
            await self.review(all_unfinished=True)

    async def review(self, *, all_unfinished: bool = False) -> None:
        """Looks at what has changed and at what is listed. Only time can turn up anything in the rest."""
        async with self._one_at_a_time, self.db.transaction() as transaction:
            await transaction.execute(SQL["lock"])
            scene = await self._scene(transaction, all_unfinished)
            await _store(scene, {one.key: one for find in FINDERS async for one in find(scene)})
            await _announce(scene)

    async def _scene(self, transaction: Connection, all_unfinished: bool) -> Scene:
        """Reads what to look at. The changes are taken first, so that none is lost between two reviews."""
        changes = await transaction.fetchrow(SQL["take_changes"], MAX_CHANGES, all_unfinished)
        assert changes is not None
        if changes["taken"] == MAX_CHANGES:
            self.has_backlog.set()
        acceptance_ids, run_ids = changes["acceptance_ids"], changes["run_ids"]
        rounds = await prospects.rounds_of(transaction, acceptance_ids)
        items = {row["key"]: row for row in await transaction.fetch(SQL["items"], acceptance_ids, run_ids)}
        now, completed = changes["now"], set(changes["completed"])
        found = await prospects.find_prospects(transaction, rounds, now, self.settings.time_zone)
        return Scene(transaction, self.settings, now, rounds, found, set(run_ids), completed, items)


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
    """Puts new items into the outbox, without their reason: that may quote a service or a script."""
    if due := await scene.transaction.fetch(SQL["take_unannounced"], scene.now):
        items = (item_of(row, scene.settings).model_dump(mode="json") | {"reason": None} for row in due)
        await scene.transaction.execute(SQL["write_outbox"], list(items))


ATTENTION = Gauge("centercut_attention", "Items that need a person.", ["kind", "job", "cause"])
FAILED_RUNS = Gauge("centercut_runs_failed", "Failed runs that need a person, or are recent.", ["target"])
UNDELIVERED = Gauge("centercut_notifier_delay_seconds", "Age of the oldest message that waits.", ["notifier"])
_QUERIES = {ATTENTION: SQL["attention"], FAILED_RUNS: SQL["failed_runs"], UNDELIVERED: SQL["undelivered"]}


async def refresh_attention(reviewer: Reviewer) -> None:
    await reviewer.review()
    await fill(reviewer.db, _QUERIES)
