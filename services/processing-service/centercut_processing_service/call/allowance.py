"""What a service says of its limit in a reply's headers: `Retry-After`, `RateLimit` and `X-RateLimit-*`."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

Headers = Mapping[str, str | None]

# After a day the service is asked again, whatever it has said.
MAX_WAIT_S = 86400.0
# Numbers from here on are no waits but Unix times, in seconds or in milliseconds.
_UNIX_S, _UNIX_MS = 1e9, 1e12
# The `Date` header has whole seconds, so only a larger difference shows that the two clocks disagree.
_CLOCK_SKEW_S = 2
_PREFIXES = ("ratelimit-", "x-ratelimit-", "x-rate-limit-")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_PARAMETER = re.compile(r"\b(r|t|remaining|reset)=([\d.]+)")


def wait_asked_by(headers: Headers) -> float | None:
    """The seconds for which a reply that did not take its call asks to be left alone."""
    wait_s = _seconds_until(headers.get("retry-after"), headers)
    return _wait_for_reset(headers, ("0", None)) if wait_s is None else wait_s


class Allowance:
    """Notices from answers that a limit is used up, so that the next call need not be refused.

    Such headers may as well be about one account. So they count only once they have explained a refusal,
    and only when they have counted down to nothing.
    """

    def __init__(self) -> None:
        self.is_believed = False
        self._had_some = False
        self._used_up_until = 0.0

    def refused(self, headers: Headers) -> None:
        self.is_believed |= _wait_for_reset(headers, ("0",)) is not None

    def answered(self, headers: Headers) -> None:
        wait_s = _wait_for_reset(headers, ("0",))
        if wait_s and self._had_some:
            self._used_up_until = time.monotonic() + wait_s
        self._had_some = wait_s is None and any(left for left, _ in _limits(headers))

    @property
    def wait_s(self) -> float:
        return max(0, self._used_up_until - time.monotonic())


def _wait_for_reset(headers: Headers, spent: tuple[str | None, ...]) -> float | None:
    """Until all limits are reset that say one of `spent` for what they have left."""
    waits = (_seconds_until(reset, headers) for left, reset in _limits(headers) if left in spent)
    return max((wait for wait in waits if wait is not None), default=None)


def _limits(headers: Headers) -> list[tuple[str | None, str | None]]:
    """For each limit, what is left of it and when it is reset."""
    limits = [(headers.get(f"{prefix}remaining"), headers.get(f"{prefix}reset")) for prefix in _PREFIXES]
    # The IETF's drafts write `limit=9, remaining=0, reset=5`, and later `"day";r=0;t=5, "hour";r=3;t=1`.
    text = headers.get("ratelimit") or ""
    for item in text.split(",") if ";" in text else [text]:
        found = dict(_PARAMETER.findall(item))
        limits.append((found.get("r", found.get("remaining")), found.get("t", found.get("reset"))))
    return limits


def _seconds_until(text: str | None, headers: Headers) -> float | None:
    """The text is a number of seconds, a Unix time, or a date."""
    if text and _NUMBER.fullmatch(text.strip()):
        if (number := float(text)) < _UNIX_S:
            return max(0.0, min(MAX_WAIT_S, number))
        moment: float | None = number / 1000 if number >= _UNIX_MS else number
    else:
        moment = _moment(text)
    if moment is None:
        return None
    now, their_now = time.time(), _moment(headers.get("date"))
    if their_now and abs(their_now - now) > _CLOCK_SKEW_S:
        now = their_now
    return max(0.0, min(MAX_WAIT_S, moment - now))


def _moment(text: str | None) -> float | None:
    for parse in (parsedate_to_datetime, datetime.fromisoformat) if text else ():
        with suppress(ValueError, OverflowError):
            moment: datetime = parse(str(text))
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
