"""Tells refusals that come from load from those that come by chance."""

# Refusals up to this share of the calls, and so many more, are taken for chance.
_TOLERATED_SHARE, _TOLERATED_EXTRA = 0.03, 3
# A larger share is never put down to anything but load.
_MOST_SHARE = 0.2
_TELLING_CALLS = 200


class StrayRefusals:
    def __init__(self) -> None:
        # Of the calls, beyond those that are always tolerated.
        self.share = 0.0
        self._excess = self._last_share = 0.0
        self._sent = self._refused = 0

    def count(self, sent: int, refused: int) -> None:
        self._sent += sent
        self._refused += refused
        self._excess = max(0, self._excess + refused - sent * (_TOLERATED_SHARE + 2 * self.share))
        if self._sent > _TELLING_CALLS:
            self.share = min(self.share, 1.5 * self._refused / self._sent)

    @property
    def are_exceeded(self) -> bool:
        return self._excess > _TOLERATED_EXTRA * (1 + self.share / _TOLERATED_SHARE)

    def start_over(self, *, was_level: bool) -> None:
        """Refusals that go on as before, though less is sent than was accepted, do not come from load."""
        share = self._refused / max(1, self._sent)
        is_unexplained = was_level and share < _MOST_SHARE
        if is_unexplained and 0 < self._last_share < 2 * share:
            self.share = min(share, self._last_share)
        self._last_share = share * is_unexplained
        self._excess = self._sent = self._refused = 0
