"""Tells a wrong address, or a quota that is spent, from records that the service refuses one by one."""

from centercut_shared.contracts.execution import Reason, ReasonCode
from centercut_shared.contracts.pace import FIRST_DEAD_ENDS, DeadEnds

# An address that has worked is seldom wrong, but a file may well have hundreds of unknown accounts in a row.
LATER_DEAD_ENDS = 1000
# A quota can run out at any moment, and few files have so many records in a row that are forbidden.
SAME_REFUSALS = 50


class DeadEndRow:
    def __init__(self, *, is_at_start: bool) -> None:
        self._is_at_start = is_at_start
        self._row = DeadEnds()
        # Set for good once the row has been too long.
        self.finding: Reason | None = None

    def add(self, latest: DeadEnds) -> None:
        if latest.is_new_row or (latest.count and self._row.count and latest.code != self._row.code):
            self._is_at_start, self._row = False, DeadEnds()
        if latest.count:
            self._row = DeadEnds(latest.status, self._row.count + latest.count, code=latest.code)
            self.finding = self.finding or self._judge(self._row)

    def _judge(self, row: DeadEnds) -> Reason | None:
        if row.code and row.count >= SAME_REFUSALS:
            return Reason(
                ReasonCode.SAME_REFUSAL,
                f"{SAME_REFUSALS} calls in a row got HTTP {row.status} with {row.code}. If a quota is spent,"
                " resume when it is renewed, and re-register those failures afterwards. If the refusal is"
                f" about the records, list {row.status} in the online service's rejected_statuses",
            )
        if row.code or row.count < (FIRST_DEAD_ENDS if self._is_at_start else LATER_DEAD_ENDS):
            return None
        calls = (
            f"the first {FIRST_DEAD_ENDS} calls"
            if self._is_at_start
            else f"{LATER_DEAD_ENDS:,} calls in a row"
        )
        return Reason(
            ReasonCode.WRONG_ADDRESS,
            f"{calls} got HTTP {row.status} with no result code; mend the online service's"
            f" address or access, or list {row.status} in its rejected_statuses",
        )
