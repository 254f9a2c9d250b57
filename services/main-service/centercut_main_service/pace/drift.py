"""How far the service's times move by themselves: with the hour, the part of the file, or its own work.

A slow spell that ends during a dip passes for a queue that the dip has relieved, and each such spell would
cut the window further. So moves of the base are allowed for; but a real queue could hide behind that
allowance, so only at a service that has shown none.
"""

from collections import deque

_REMEMBERED = 4
_MOST = 0.5


class Drift:
    def __init__(self) -> None:
        # Whether the service has taken all the threads with no queue.
        self.has_room = False
        self._moves: deque[float] = deque(maxlen=_REMEMBERED)

    def count(self, move: float) -> None:
        """How far a new base lies from the last; 0 if chance explains that."""
        self._moves.append(abs(move))

    def forget(self) -> None:
        self.has_room = False
        self._moves.clear()

    @property
    def has_moved(self) -> bool:
        return any(self._moves)

    @property
    def allowance(self) -> float:
        """One move is a step, which the new base takes care of. After a second, more are to be expected."""
        return min(_MOST, sum(self._moves)) if sum(map(bool, self._moves)) > 1 else 0
