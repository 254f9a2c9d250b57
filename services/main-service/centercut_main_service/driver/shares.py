"""An execution's part of its online service's `max_in_flight` and `max_rate`.

Drivers settle this through the database, one at a time. Each takes only what no other holds, and lets go
of a part only once its nodes have stopped using it. So the sum keeps within the limit at every moment.
"""

from dataclasses import dataclass
from math import ceil, inf

from asyncpg import Record

from centercut_main_service.driver.lane_queue import NotTheOwner
from centercut_main_service.pace.fairness import fair_parts, whole_parts
from centercut_shared.contracts.job import MAX_THREADS
from centercut_shared.platform.database import Connection, Database, load_queries

SQL = load_queries(__file__)

# A part is judged too large only after it has stood for this long. The odd threads go round as often.
_TURN_S = 2
# A change of rate ends all chunks, so a small one is not made.
_LEAST_CHANGE = 0.02
_LEAST_RATE = 0.0001


@dataclass(frozen=True)
class Use:
    # The most that the execution could use, and what it does.
    most_threads: int
    most_rate: float
    threads: float
    rate: float
    occupied: int
    # No chunk from before the last change of rate can be at work.
    is_settled: bool


class ServiceShare:
    def __init__(self, db: Database, execution_id: int, owner_id: int) -> None:
        self._db = db
        self._id = execution_id
        self._owner_id = owner_id
        # None where the service has no such limit.
        self.threads: int | None = None
        self.rate: float | None = None
        self._wanted_threads, self._wanted_rate = MAX_THREADS, inf
        self._judge_at = inf

    async def renew(self, now: float, limits: Record, use: Use) -> None:
        if limits["max_in_flight"] is None and limits["max_rate"] is None:
            self.threads = self.rate = None
            return
        if now >= self._judge_at:
            self._judge(now, use)
        wants = min(self._wanted_threads, use.most_threads), min(self._wanted_rate, use.most_rate)
        async with self._db.transaction() as transaction:
            await transaction.execute(SQL["lock"], limits["service"])
            rows = await transaction.fetch(SQL["read"], limits["service"], self._id, *wants, _TURN_S)
            place = [row["execution_id"] for row in rows].index(self._id)
            threads = limits["max_in_flight"] and self._threads_of(limits["max_in_flight"], rows, place)
            rate = limits["max_rate"] and self._rate_of(limits["max_rate"], rows, place)
            still_used = self.rate if use.is_settled else rows[place]["rate"]
            held = max(threads or 0, use.occupied), max(rate or 0, still_used or 0)
            if not await transaction.fetchval(
                SQL["hold"], self._id, self._owner_id, limits["service"], *held, *wants
            ):
                raise NotTheOwner
        if (
            self._judge_at == inf
            or (rate or 0) > (self.rate or 0)
            or (threads or 0) > (self.threads or 0) + 1
        ):
            self._judge_at = now + _TURN_S
        self.threads, self.rate = threads, rate

    def _judge(self, now: float, use: Use) -> None:
        """One that uses up its part wants all it can get; any other, a little more than it uses."""
        self._judge_at = now + _TURN_S
        is_full = use.threads >= 0.95 * (self.threads or 0)
        self._wanted_threads = MAX_THREADS if is_full else ceil(1.15 * use.threads) + 1
        self._wanted_rate = inf if use.rate >= 0.92 * (self.rate or 0) else 1.2 * use.rate + 1

    def _threads_of(self, limit: int, rows: list[Record], place: int) -> int:
        fair = whole_parts(limit, [row["wanted_threads"] for row in rows], rows[place]["turn"])[place]
        free: int = limit - sum(row["threads"] for row in rows) + rows[place]["threads"]
        return max(0, min(fair, free))

    def _rate_of(self, limit: float, rows: list[Record], place: int) -> float:
        fair = fair_parts(limit, [row["wanted_rate"] for row in rows])[place]
        free: float = limit - sum(row["rate"] for row in rows if row is not rows[place])
        rate = min(fair, free)
        if self.rate and self.rate <= free * (1 + 1e-9) and abs(rate - self.rate) < _LEAST_CHANGE * self.rate:
            return self.rate
        return rate if rate >= min(_LEAST_RATE, fair / 2) and rate > 0 else 0


async def give_back(transaction: Connection, execution_id: int) -> None:
    await transaction.execute(SQL["give_back"], execution_id)
