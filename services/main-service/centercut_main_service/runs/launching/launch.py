"""What the launcher gives each kind of batch job, and what it expects back."""

import asyncio
import re
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from centercut_main_service.runs.transitions import Ending
from centercut_shared.contracts.batch_job import BatchJob
from centercut_shared.platform.secrets import Secrets
from centercut_shared.platform.settings import Settings

TAIL_BYTES = 16 * 1024

_TOKEN_PREFIX = "ccrun_"
# By its shape, so that a half-written token is caught, and so is one that another replica made.
_TOKEN = re.compile(_TOKEN_PREFIX.encode() + rb"[0-9a-f]{1,64}")
# Kept beyond the tail and never shown: it may begin in the middle of a token or a secret.
_MARGIN_BYTES = 16 * 1024


def new_token() -> str:
    return _TOKEN_PREFIX + secrets.token_hex(32)


class Output:
    """The tail of a batch job's output, in a form that is safe to store."""

    def __init__(self) -> None:
        self._tail = b""
        self.secrets = Secrets()

    def add(self, data: bytes) -> None:
        self._tail = (self._tail + data)[-TAIL_BYTES - _MARGIN_BYTES :]

    def replace(self, data: bytes) -> None:
        self._tail = b""
        self.add(data)

    def text(self) -> str:
        masked = _TOKEN.sub(lambda token: b"*" * len(token[0]), self._tail)
        scrubbed = self.secrets.scrub(masked.decode(errors="surrogateescape")).encode(
            errors="surrogateescape"
        )
        return scrubbed[-TAIL_BYTES:].decode(errors="replace").replace("\0", "\N{REPLACEMENT CHARACTER}")


@dataclass(frozen=True)
class Launch:
    settings: Settings
    # Together these name the launch for good.
    run_id: int
    attempt: int
    started_at: datetime
    job: BatchJob
    params: dict[str, str]
    processing_date: date | None
    # None if another replica made the launch: look for its work, and never start it again.
    token: str | None
    output: Output = field(default_factory=Output)
    # Set at a time-out or cancel: end the work, and return once it has ended.
    stop: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def arguments(self) -> list[str]:
        return [f"{name}={value}" for name, value in self.params.items()]

    @property
    def environment(self) -> dict[str, str]:
        assert self.token is not None
        day = {"CENTERCUT_PROCESSING_DATE": str(self.processing_date)} if self.processing_date else {}
        own = {"CENTERCUT_URL": self.settings.url, "CENTERCUT_TOKEN": self.token}
        return {**own, "CENTERCUT_RUN_ID": str(self.run_id), **day}


@dataclass(frozen=True)
class Result:
    # None if `stop` cut the work short. The launcher knows why it asked.
    ending: Ending | None
    exit_code: int | None = None
    http_status: int | None = None


@dataclass(frozen=True)
class BatchKind:
    # Cancelling it means "this replica lets go": work that cannot outlive the replica must end.
    perform: Callable[[Launch], Awaitable[Result]]
    # Whether another replica can find the work again. If not, a lost launch has an unknown outcome.
    outlives_replica: bool = False


async def unless_stopped(launch: Launch, work: asyncio.Future[Any]) -> bool:
    """Waits for `work` or for `stop`, and says whether the work is done."""
    stopped = asyncio.ensure_future(launch.stop.wait())
    try:
        await asyncio.wait([work, stopped], return_when=asyncio.FIRST_COMPLETED)
    finally:
        stopped.cancel()
    return work.done()


def outcome_unknown(cause: str) -> Ending:
    return Ending.failed(f"outcome unknown: {cause}. Check what it did, then resume or skip it.")
