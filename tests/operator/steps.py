"""The list of the steps that a seed chooses from."""

from collections.abc import Callable
from dataclasses import dataclass

STEPS = []


@dataclass(frozen=True)
class Step:
    take: Callable
    weight: float
    when: Callable


def step(weight, when=lambda office: True):
    """Adds a function of the office to the list. While `when` holds, `weight` is its chance."""

    def add(take):
        STEPS.append(Step(take, weight, when))
        return take

    return add
