"""The job's own reasons to stop: a trial's count, the error thresholds, and stop on error."""

from asyncpg import Record

from centercut_shared.contracts.chunk import ChunkOrder
from centercut_shared.contracts.execution import Reason, ReasonCode
from centercut_shared.contracts.job import Job


class Limits:
    def __init__(self, execution: Record, job: Job) -> None:
        self._stop_after: int | None = execution["stop_after"]
        self._failed_before: int = execution["failed_before"]
        self._failed: int = execution["failed"]
        self._stored_failed = self._failed
        self._sent = self._lent_failures = 0
        percent = job.max_error_percent
        thresholds = [job.max_errors, None if percent is None else execution["total"] * percent / 100]
        self._most_failures = min((limit for limit in thresholds if limit is not None), default=None)
        # How many more records a trial may hand out; None if it is no trial.
        self.trial_budget: int | None = None if self._stop_after is None else 0

    def hand_out(self, order: ChunkOrder, threads: int) -> None:
        """Far from the threshold, a chunk need not come back with each failure."""
        if self.trial_budget is not None:
            self.trial_budget -= order.limit
        if self._most_failures is not None:
            spare = int(self._most_failures) - self._failures - self._lent_failures
            order.spare_failures = min(order.limit, max(0, spare) // threads)
            self._lent_failures += order.spare_failures

    def take_back(self, order: ChunkOrder) -> None:
        self._lent_failures -= order.spare_failures

    @property
    def is_overdrawn(self) -> bool:
        return self._lent_failures > max(0, (self._most_failures or 0) - self._failures)

    def count_reported(self, failed: int) -> None:
        self._failed += failed

    def count_stored(self, counts: Record, *, is_quiet: bool) -> None:
        """Reports come sooner than the database's counts, but can be lost. A trial goes by the
        database alone, in waves: only with no lane at work is its count exact.
        """
        self._stored_failed = counts["failed"]
        if is_quiet:
            self._failed, self._sent = counts["failed"], counts["sent"]
            if self._stop_after is not None:
                self.trial_budget = max(0, self._stop_after - self._sent)

    def reached(self) -> Reason | None:
        if self._most_failures is not None and self._failures > self._most_failures:
            return Reason(ReasonCode.ERROR, f"{self._failures} failures passed the job's threshold")
        if self._stop_after is not None and self._sent >= self._stop_after:
            return Reason(ReasonCode.TRIAL, f"the trial has reached {self._stop_after} records")
        return None

    @property
    def _failures(self) -> int:
        return max(self._failed, self._stored_failed) - self._failed_before
