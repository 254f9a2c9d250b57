"""Tells a wrong address from records that the service does not know."""

from centercut_shared.contracts.pace import FIRST_DEAD_ENDS, DeadEnds

LATER_DEAD_ENDS = 1000


class DeadEndRow:
    def __init__(self, *, is_at_start: bool) -> None:
        self._is_at_start = is_at_start
        self._count = self._status = 0
        # Set for good once the row has been too long.
        self.finding: str | None = None

    def add(self, latest: DeadEnds) -> None:
        if latest.is_new_row:
            self._is_at_start, self._count = False, 0
        self._count += latest.count
        self._status = latest.status or self._status
        if self.finding is None and self._count >= (
            FIRST_DEAD_ENDS if self._is_at_start else LATER_DEAD_ENDS
        ):
            calls = (
                f"the first {FIRST_DEAD_ENDS} calls"
                if self._is_at_start
                else f"{LATER_DEAD_ENDS:,} calls in a row"
            )
            self.finding = (
                f"{calls} got HTTP {self._status} with no result code; mend the online service's"
                f" address or access, or list {self._status} in its rejected_statuses"
            )
