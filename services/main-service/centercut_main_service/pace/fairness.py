"""Divides a service's limit among the executions that call it."""

from collections.abc import Sequence
from math import floor


def fair_parts(limit: float, wants: Sequence[float]) -> list[float]:
    """Equal parts, but what one does not want goes to the others. What nobody wants is spread evenly."""
    parts, left = [0.0] * len(wants), limit
    for done, index in enumerate(sorted(range(len(wants)), key=wants.__getitem__)):
        parts[index] = min(wants[index], left / (len(wants) - done))
        left -= parts[index]
    return [part + left / len(wants) for part in parts]


def whole_parts(limit: int, wants: Sequence[int], turn: int) -> list[int]:
    """The odd ones go round with `turn`, so that none starves even if there are more takers than threads."""
    parts = [floor(part + 1e-9) for part in fair_parts(limit, wants)]
    takers = [index for index, want in enumerate(wants) if want > parts[index]]
    for place in range(min(len(takers), limit - sum(parts))):
        parts[takers[(turn + place) % len(takers)]] += 1
    return parts
