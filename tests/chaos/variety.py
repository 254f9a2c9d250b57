"""What a seed fixes: the job, the bank's abilities, and the faults in their order."""

import random
from dataclasses import dataclass

from tests.chaos.bank import TIMEOUT_S
from tests.chaos.faults import OF_PROCESSES

FAULTS_PER_SEED = 20


@dataclass(frozen=True)
class Variety:
    sequential: bool = False
    max_rate: int | None = None
    pace: str = "fixed"
    idempotent: bool = False
    inquiry: bool = False
    timeout_s: int = TIMEOUT_S
    # None for a bank that takes one record in a call.
    batch_size: int | None = None
    # Its results come later.
    late: bool = False
    # The job takes back the payments of another, which has run before.
    undo: bool = False

    @classmethod
    def of(cls, seed):
        """Each of its bits turns one thing on, in an order that mixes them within the first few seeds."""
        sequential, max_rate, adaptive, idempotent, inquiry = (seed * 11 >> bit & 1 for bit in range(5))
        pace = "adaptive" if adaptive else "fixed"
        # Every fifth seed begins on the last release, which has no batches.
        batch_size = (None, 3, None, 10, None)[seed % 5]
        rate = 30 if max_rate else None
        return cls(
            bool(sequential),
            rate,
            pace,
            bool(idempotent),
            bool(inquiry),
            batch_size=batch_size,
            late=seed % 5 == 2,
            undo=seed % 5 == 3,
        )

    @property
    def records_in_call(self):
        return self.batch_size or 1

    def __str__(self):
        switches = ("sequential", "max_rate", "idempotent", "inquiry", "late", "undo")
        batches = [f"batches of {self.batch_size}"] if self.batch_size else []
        return " ".join([self.pace, *(name for name in switches if getattr(self, name)), *batches])


# For a run without a safeguard. A bank that knows idempotency keys would hide what comes of that, and so
# would a node that wakes to find its calls timed out, and pauses.
UNFORGIVING = Variety(timeout_s=30)


def schedule(seed, kinds):
    """Each kind once, and then some again. Every fifth seed begins on the last release."""
    chance = random.Random(seed)
    first = ["upgrade", chance.choice(OF_PROCESSES)] if seed % 5 == 0 and "upgrade" in kinds else []
    kinds = [kind for kind in kinds if kind != "upgrade"]
    rest = kinds + chance.choices(kinds or OF_PROCESSES, k=FAULTS_PER_SEED - len(kinds) - len(first))
    chance.shuffle(rest)
    return first + rest
