"""What ends a chunk before its last record."""

from collections.abc import Iterator
from contextlib import contextmanager

from centercut_shared.contracts.chunk import ChunkReport, Trouble
from centercut_shared.platform.secrets import MissingSecret


class Interrupted(Exception):
    """The record at hand was not applied by this attempt, and the lane can be handed back."""

    def __init__(self, trouble: Trouble, reason: str | None = None, retry_after_s: float | None = None):
        super().__init__(reason)
        self.trouble = trouble
        self.reason = reason
        self.retry_after_s = retry_after_s

    def write_into(self, report: ChunkReport) -> None:
        report.trouble, report.reason, report.retry_after_s = self.trouble, self.reason, self.retry_after_s


@contextmanager
def broken_by_missing_secret() -> Iterator[None]:
    try:
        yield
    except MissingSecret as missing:
        raise Interrupted(Trouble.BROKEN, str(missing)) from None


class ChunkGivenUp(Exception):
    """The record at hand is not sent: the lane goes back, and the rest of the chunk is read again."""


class LaneLost(Exception):
    """The lane is someone else's: this node was fenced, or its claim came too late."""
