"""How many calls a second a run sends to a service that refuses some.

When refusals mount, or the service asks for a wait, the rate is cut to what the service was taking. It stays
there for a while, and then climbs until they come again. If cuts do not help, the limit is lifted.
"""

from dataclasses import dataclass
from math import exp, inf, log, sqrt

# A cut goes to this part of what the service was taking, but never below the least rate.
_BELOW, _LEAST_RATE = 0.96, 0.5
# The seconds' worth of calls that a service is taken to allow in a burst. Too few is the cheaper mistake:
# the more that it saves up, the less is lost by being refused. But a wait is dear, so the first one gets
# the second guess.
_BURST_S, _FIRST_BURST_S = 0.1, 0.3
# Refusals up to this share of the calls, and so many more, are taken for chance.
_CHANCE_SHARE, _CHANCE_REFUSALS = 0.03, 3
# Calls that were booked before a cut are out of the way after this time, and after so many were taken.
_SETTLING_S, _SETTLING_CALLS = 0.25, 3
# A rate stays level for so many calls, within these seconds; or for so many times the wait, up to a minute.
# That makes the refusals of the next climb cheap. By its end the rate has crept up by this share.
_LEVEL_CALLS, _LEAST_LEVEL_S, _MOST_LEVEL_S, _LEVEL_WAITS, _CREEP = 300, 1.5, 10, 10, 0.08
# A cut to less than this part is a guess, and the rate climbs at once.
_DEEP = 0.5
# A climb doubles the rate in so many seconds, or calls if that is longer; after a wait, in the third time.
_DOUBLING_S, _DOUBLING_CALLS, _WARY_DOUBLING_S = 0.4, 8, 1.5
# A cut has helped if it lasted with fewer refusals than this share, or has brought them down to this part.
_FEW, _FEWER = 0.1, 0.6
# A limit is lifted after so many cuts that have not helped. The first few may just have been too small.
_VAIN_CUTS = 3
# A share that is put up with fades in about this time, so that a cut is tried again.
_USUAL_FADES_S = 90
# Against waits, a limit must bring this part of the calls that no limit brought. Each wait leaves this part
# of what was counted before it. A limit that has failed is not tried again for so many waits.
_WORTH, _KEPT, _RESTING_WAITS = 0.95, 0.8, 10
# If so many waits come within about so many calls, the limit is lifted once, to see again what the run gets.
_SECOND_LOOK, _FEW_CALLS = 2, 600
# All threads at once were too many if they met more than so many refusals for each call that was taken.
_REFUSED_CROWD = 0.5


@dataclass
class Spell:
    """From one cut to the next. Its age leaves out a wait that the service asks for."""

    rate: float = inf
    # For how long the rate stays nearly level; 0 if it climbs at once.
    level_s: float = 0
    doubling_s: float = _DOUBLING_S
    age_s: float = 0
    # The calls that the rate would have let through, and those that the service took and refused.
    allowed: float = 0
    taken: int = 0
    refused: int = 0
    in_doubt: int = 0
    # Refusals beyond those that are put up with.
    excess: float = 0
    # Whether it began with all threads at once.
    is_crowd: bool = False

    @property
    def has_lasted(self) -> bool:
        return self.age_s >= 0.9 * self.level_s


class RefusalShares:
    """Cuts are in vain if the share of refusals does not fall. That share is then put up with."""

    def __init__(self) -> None:
        # For each call that is taken, the refusals that come whatever the rate.
        self.usual = 0.0
        # Since a cut last brought calm: the least share, and the cuts that did not lower it.
        self._least, self._vain_cuts = inf, 0

    def were_cuts_in_vain(self, spell: Spell, *, is_deep: bool) -> bool:
        share = spell.refused / spell.taken
        if spell.rate == inf or (spell.has_lasted and share < _FEW and not is_deep):
            self._least, self._vain_cuts = inf, 0
            return False
        self._vain_cuts += share > _FEWER * self._least
        self._least = min(self._least, share)
        if self._vain_cuts < _VAIN_CUTS:
            return False
        self.usual = share
        return True


@dataclass
class Intake:
    """What the service took in the latest spells, with the waits that ended them."""

    calls: float = 0
    seconds: float = 0
    spells: int = 0

    def add(self, spell: Spell, wait_s: float) -> None:
        self.calls = _KEPT * self.calls + spell.taken
        self.seconds = _KEPT * self.seconds + spell.age_s + wait_s
        self.spells += 1

    @property
    def rate(self) -> float:
        return self.calls / self.seconds if self.spells else 0


class WaitCosts:
    """A wait stops the whole run. Cuts are in vain if they get no more calls through, or put no wait off."""

    def __init__(self) -> None:
        self.free, self._limited = Intake(), Intake()
        self._early_waits = self._resting = 0

    def were_cuts_in_vain(self, spell: Spell, wait_s: float) -> bool:
        if spell.rate == inf:
            self.free.add(spell, wait_s)
            self._limited, self._early_waits, self._resting = Intake(), 0, max(0, self._resting - 1)
            return self._resting > 0
        self._limited.add(spell, wait_s)
        if spell.level_s:
            self._early_waits = 0 if spell.has_lasted else self._early_waits + 1
        is_poor = self._limited.spells > 1 and self._limited.rate < _WORTH * self.free.rate
        if is_poor or self._early_waits >= _VAIN_CUTS:
            self._resting = _RESTING_WAITS
        # The first wait may have come by chance, before the run had shown what no limit brings.
        is_doubtful = self.free.spells == 1 and self._limited.calls < _FEW_CALLS
        return self._resting > 0 or (is_doubtful and self._limited.spells == _SECOND_LOOK)


class Rate:
    def __init__(self, now: float) -> None:
        self.limit: float | None = None
        # The calls that limits have let through so far, with the part of the next that has come due.
        self.slots = 0.0
        self.has_waited = False
        self._at = now
        self._spell = Spell()
        # The wait that has ended the spell, until it is over.
        self._wait_s = 0.0
        self._takes_crowds = True
        self._shares, self._costs = RefusalShares(), WaitCosts()

    @property
    def is_climbing(self) -> bool:
        return self.limit is not None and self._spell.age_s >= self._spell.level_s

    @property
    def is_waiting(self) -> bool:
        return self._wait_s > 0

    def advance(self, now: float, most: float) -> None:
        """A limit that climbs past `most` can no longer hold a call back, and is lifted."""
        seconds, self._at, spell = now - self._at, now, self._spell
        if self._wait_s:
            return
        spell.age_s += seconds
        self._shares.usual *= exp(-seconds / _USUAL_FADES_S)
        if self.limit:
            spell.allowed += self.limit * seconds
            self.slots += self.limit * seconds
            self.limit *= exp(self._slope * min(1, seconds))
            if self.limit > most and self.is_climbing:
                self.limit, self._spell = None, Spell()

    def count(self, sent: int, refused: int, in_doubt: int) -> None:
        spell, taken = self._spell, sent - refused
        spell.taken += taken
        spell.in_doubt += in_doubt
        if spell.taken >= _SETTLING_CALLS:
            spell.refused += refused
            spell.excess = max(0, spell.excess + refused - taken * (_CHANCE_SHARE + 2 * self._shares.usual))

    def refused(self) -> None:
        """Refusals that are usual come in bunches, so it then takes more of them."""
        has_settled = not self._wait_s and (not self.limit or self._spell.age_s > _SETTLING_S)
        if has_settled and self._spell.excess > _CHANCE_REFUSALS * (1 + self._shares.usual / _FEW):
            self._end_spell()

    def wait(self, seconds: float) -> None:
        """It is judged at its end, when all nodes have told what led to it."""
        self._wait_s, self.has_waited = self._wait_s or seconds, True

    def end_wait(self) -> bool:
        """Judges the spell that a wait has ended, and gives whether all threads may come back at once.

        They may if calls were taken before the wait and cuts are in vain, unless the service has once
        refused much of such a crowd. Nor may they after a doubt: the service may be down, and each thread
        would leave one more.
        """
        if not self._wait_s:
            return False
        spell = self._spell
        if spell.is_crowd and spell.refused > _REFUSED_CROWD * spell.taken + _CHANCE_REFUSALS:
            self._takes_crowds = False
        self._end_spell()
        was_sound = spell.taken > 0 and not spell.in_doubt
        self._spell.is_crowd = self._takes_crowds and was_sound and self.limit is None
        return self._spell.is_crowd

    @property
    def _slope(self) -> float:
        """The climb, as a share of the rate each second. On a level it sets in late, and then steeply."""
        spell = self._spell
        steepest = log(2) / max(spell.doubling_s, _DOUBLING_CALLS / (self.limit or inf))
        if not spell.level_s:
            return steepest
        return min(steepest, 4 * _CREEP * (spell.age_s / spell.level_s) ** 3 / spell.level_s)

    def _end_spell(self) -> None:
        spell, wait_s, self._wait_s = self._spell, self._wait_s, 0
        if spell.taken <= 0:
            return
        taken_rate = self._taken_rate(wait_s) * (1 + self._shares.usual)
        rate = max(_LEAST_RATE, _BELOW * min(self.limit or inf, taken_rate))
        is_deep = rate < _DEEP * spell.rate
        if wait_s:
            is_vain = self._costs.were_cuts_in_vain(spell, wait_s)
            # A limit below what no limit brings, with all its waits, could gain nothing.
            rate = max(rate, self._costs.free.rate)
        else:
            is_vain = self._shares.were_cuts_in_vain(spell, is_deep=is_deep)
        if is_vain:
            self.limit, self._spell = None, Spell()
            return
        # A steep climb gives only a rough rate, which is not kept for long.
        most_s = _MOST_LEVEL_S if spell.level_s else _LEAST_LEVEL_S
        level_s = max(_LEAST_LEVEL_S, min(most_s, _LEVEL_CALLS / rate), min(60, _LEVEL_WAITS * wait_s))
        doubling_s = _WARY_DOUBLING_S if wait_s else _DOUBLING_S
        self.limit, self._spell = rate, Spell(rate, 0 if is_deep else level_s, doubling_s)

    def _taken_rate(self, wait_s: float) -> float:
        """A climb passes the service's limit some time before the burst is used up, and refusals begin."""
        spell, limit = self._spell, self.limit
        if not limit:
            return spell.taken / (spell.age_s + (_FIRST_BURST_S if wait_s else _BURST_S))
        if not spell.has_lasted:
            # The burst was used up before the cut, so all that was taken since came from the limit.
            return spell.taken / (spell.age_s + wait_s)
        overshoot = exp(sqrt(2 * self._slope * _BURST_S))
        return limit * spell.taken / max(spell.allowed * overshoot, spell.allowed + limit * _BURST_S)
