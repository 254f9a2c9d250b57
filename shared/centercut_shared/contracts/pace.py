"""The pace of a run: what a driver tells its nodes, what they measure, and what users are shown."""

from datetime import datetime
from enum import StrEnum
from math import isclose

from msgspec import Struct
from pydantic import Field

from centercut_shared.contracts.base import Model
from centercut_shared.contracts.job import MAX_THREADS

# With no result code, these say "no such service here" as readily as "no such record".
DEAD_END_STATUSES = frozenset({403, 404, 405, 407, 415})
# These are about the caller, so one result code for record after record may be a quota that is spent.
CALLER_STATUSES = frozenset({402, 403})
# So many dead ends at the start of a run mean a wrong address.
FIRST_DEAD_ENDS = 20
_NOTABLE_CHANGE = 0.05


class Terms(Struct):
    """A node's part of the present pace. It can only lower the ceilings that orders carry."""

    execution_id: int
    starts: int
    # Rises with each decision, so that a call can be put down to the terms under which it began.
    epoch: int
    threads: int
    rate: float | None
    # Where the threads take turns: how many may have a call open, and how long each rests after its call.
    at_once: int = MAX_THREADS
    rest_s: float = 0
    # The time until one of this node's slots under the rate. The nodes' slots fall between one another's.
    slot_in_s: float = 0

    def is_news_after(self, told: "Terms | None") -> bool:
        counts = self.epoch, self.threads, self.at_once
        if told is None or (told.epoch, told.threads, told.at_once) != counts:
            return True
        return not isclose(told.rate or 0, self.rate or 0, rel_tol=_NOTABLE_CHANGE)


class Calls(Struct):
    """What came of calls that began in one epoch. The sums are over the times of those answered."""

    epoch: int
    answered: int = 0
    refused: int = 0
    seconds: float = 0
    logs: float = 0
    squared_logs: float = 0
    # How late the node itself was meanwhile, once for each call.
    lag_s: float = 0
    timed_out: int = 0
    # How long they had waited for their marks to be committed.
    marking_s: float = 0


class DeadEnds(Struct):
    """A node's latest answers, as far back as they are dead ends."""

    status: int = 0
    count: int = 0
    # Whether another answer came before them, since the last readings.
    is_new_row: bool = False
    # The result code that they all have, if any.
    code: str | None = None


class Readings(Struct):
    """What a node has seen since it last told."""

    calls: list[Calls]
    sent: int = 0
    in_doubt: int = 0
    # The time that places for calls stood empty because of a rate, added up.
    paced_s: float = 0
    dead_ends: DeadEnds | None = None
    # The time since it last told. A driver of 0.2.0 needs it during a rolling upgrade.
    span_s: float = 0


class LimitedBy(StrEnum):
    THREADS = "threads"
    MAX_RATE = "max_rate"
    SERVICE_LIMIT = "service_limit"
    REFUSALS = "refusals"
    LATENCY = "latency"
    KEYS = "keys"


_IN_WORDS: dict[str, str] = {
    LimitedBy.THREADS: "its threads",
    LimitedBy.MAX_RATE: "its rate limit",
    LimitedBy.SERVICE_LIMIT: "its share of the service",
    LimitedBy.REFUSALS: "the service's refusals",
    LimitedBy.LATENCY: "the service's latency",
    LimitedBy.KEYS: "too few keys",
}


def in_words(limited_by: str) -> str:
    return _IN_WORDS.get(limited_by, limited_by)


class Pace(Model):
    in_flight: int = Field(default=0, description="The calls in flight.")
    rate: float = Field(default=0, description="The calls a second that the service answers.")
    # Text, where the next release names a limit that this one does not know.
    limited_by: LimitedBy | str | None = Field(
        default=None, union_mode="left_to_right", description="What keeps it from going faster."
    )
    waits_since: datetime | None = Field(default=None, description="When the present wait began.")
    waits_until: datetime | None = Field(
        default=None, description="When it makes its next call, while it has to wait for several seconds."
    )
