"""What main-service asks of a node, and its answer. msgspec, since this runs once per chunk."""

from enum import StrEnum

from msgspec import Struct, field

from centercut_shared.contracts.pace import Readings, Terms


class ChunkOrder(Struct):
    """Walk a lane from `cursor`, past `limit` records at most."""

    execution_id: int
    starts: int
    revision: int
    lane: int
    turn: int
    cursor: int
    remaining: int
    limit: int
    # This node's share of `max_rate`, and its place in the round of all nodes' first calls.
    rate: float | None = None
    rate_offset_s: float = 0
    terms: Terms | None = None
    # The run waits for the service, and this chunk is to find out whether it is back.
    is_try: bool = False
    # Before a record that the service keeps refusing is sent again.
    rest_s: float = 0
    # Where the job has a threshold, the chunk ends with the first failure past these.
    spare_failures: int = 0
    # The execution's span, if it is sampled.
    traceparent: str | None = None


class Trouble(StrEnum):
    # The order's revision is over, or the node is draining.
    HALTED = "halted"
    # The node does not know the lane's state: read it from the database.
    LOST = "lost"
    # The service is down, or asks for a wait: the node has stopped all its threads.
    BUSY = "busy"
    # The service refused one call, and the other threads go on.
    REFUSED = "refused"
    UNAUTHORIZED = "unauthorized"
    # The call reached nothing that takes records: the definition must be mended.
    MISCONFIGURED = "misconfigured"
    # Too many replies say what the definition does not explain.
    UNCLEAR_REPLIES = "unclear_replies"
    ERROR = "error"
    # The node cannot make calls at all: a secret or a certificate is missing.
    BROKEN = "broken"
    # The plan's `send_until` has come.
    OUT_OF_HOURS = "out_of_hours"


class ChunkReport(Struct):
    turn: int
    cursor: int
    remaining: int
    failed: int = 0
    trouble: Trouble | None = None
    reason: str | None = None
    retry_after_s: float | None = None
    in_doubt: int = 0
    # Of all the node's threads.
    readings: Readings = field(default_factory=lambda: Readings([]))


class FollowUpOrder(Struct):
    """Ask the service about these accepted records, in this order, for about `for_s` seconds."""

    execution_id: int
    # As the text of a stored plan.
    plan: str
    seqs: list[int]
    for_s: float
    threads: int
    rate: float | None
    rate_offset_s: float


class FollowUpReport(Struct):
    # How many of the order's records it has dealt with, and the calls that this took.
    passed: int = 0
    calls: int = 0
    # The service takes no questions just now. These records are among the passed, but were not answered for.
    is_refused: bool = False
    to_ask_again: list[int] = []
    retry_after_s: float = 0
    # Why the order brought no useful answer, or was cut short.
    trouble: str | None = None


class Halt(Struct):
    """End this execution's chunks of all revisions before this one, after their calls in flight."""

    execution_id: int
    before_revision: int
