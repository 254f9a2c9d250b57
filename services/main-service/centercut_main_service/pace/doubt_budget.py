"""Tells a service that has restarted from one that keeps leaving calls in doubt."""

from heapq import nlargest

MOST_SHARE = 0.02
_MOST_EXTRA = 30
_OUTAGES_FORGIVEN = 2


class DoubtBudget:
    """Each doubt is a debt, and each answer pays off a fiftieth of one."""

    def __init__(self) -> None:
        self._debt = 0.0
        # The doubts of the costliest outages since the debt was last paid, and of the latest.
        self._outages: list[int] = []

    def begin_outage(self) -> None:
        self._outages = [*nlargest(_OUTAGES_FORGIVEN, self._outages), 0]

    def count(self, answered: int, in_doubt: int, *, in_outage: bool) -> None:
        self._debt = max(0, self._debt - answered * MOST_SHARE + in_doubt)
        if in_outage:
            self._outages[-1] += in_doubt
        elif self._debt == 0:
            self._outages = []

    @property
    def is_spent(self) -> bool:
        return self._debt - sum(nlargest(_OUTAGES_FORGIVEN, self._outages)) > _MOST_EXTRA
