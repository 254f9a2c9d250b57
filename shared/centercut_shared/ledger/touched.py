"""Collects what a call would touch, and the facts that must still hold when it is confirmed."""

import hashlib
import heapq
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from asyncpg import Record

from centercut_shared.contracts.execution import ACTIVE
from centercut_shared.contracts.preview import Effect, Follower, Preview, Touched
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, load_queries

SQL = load_queries(__file__)
RECORDS_NAMED = 20


@dataclass
class Survey:
    transaction: Connection
    items: list[Touched] = field(default_factory=list)
    batch_jobs: list[str] = field(default_factory=list)
    follows: list[Follower] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    facts: list[object] = field(default_factory=list)

    async def rounds(self, acceptance_id: int) -> list[Record]:
        return await self.transaction.fetch(SQL["rounds"], acceptance_id)

    async def add_all(
        self, effect: Effect, round_: Record, states: Collection[str], condition: str | None = None
    ) -> None:
        """All of a round's records in those states. While it runs they only get fewer, which is no change."""
        is_active = round_["status"] in ACTIVE
        rows = await self.transaction.fetch(SQL["left_over"], round_["execution_id"])
        rows = [row for row in rows if row["state"] in states]
        shared = {
            "effect": effect,
            "at_most": is_active or (effect == "send" and "failed" in states),
            "condition": condition,
        }
        self.items += [Touched.model_validate({**round_, **row, **shared}) for row in rows]
        counts = None if is_active else [tuple(row.values()) for row in rows]
        self.facts.append((effect, round_["execution_id"], round_["starts"], round_["reopened"], counts))

    async def add_picked(self, effect: Effect, execution_id: int, state: str, seqs: Sequence[int]) -> None:
        """Records that have an outcome by now, though perhaps only in this transaction."""
        if not seqs:
            return
        rounds = await self.rounds(await self.transaction.fetchval(SQL["acceptance_of"], execution_id))
        (round_,) = (one for one in rounds if one["execution_id"] == execution_id)
        row = await self.transaction.fetchrow(
            SQL["picked"], execution_id, seqs, state != "pending", timeout=BULK_TIMEOUT_S
        )
        assert row is not None
        picked = {"effect": effect, "state": state, "first_records": heapq.nsmallest(RECORDS_NAMED, seqs)}
        self.items.append(Touched.model_validate({**round_, **row, **picked}))
        self.facts.append((effect, execution_id, state, row["records"], row["digest"]))

    def preview(self) -> Preview:
        digest = hashlib.sha256(repr((self.facts, self.batch_jobs, self.follows)).encode()).hexdigest()
        return Preview(
            items=self.items,
            batch_jobs=self.batch_jobs,
            follows=self.follows,
            warnings=list(dict.fromkeys(self.warnings)),
            etag=f'"{digest[:32]}"',
        )
