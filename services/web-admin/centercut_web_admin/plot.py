"""The geometry of the throughput plot. A template turns it into SVG."""

import math
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from centercut_shared.contracts.pace import in_words
from centercut_shared.contracts.results import Point

LEFT, RIGHT, TOP, BOTTOM = 52, 690, 12, 172
_GRID_LINES = 4
_LETTER_WIDTH = 6


@dataclass(frozen=True)
class Band:
    """A stretch of time in which one thing limited the run."""

    x: float
    width: float
    limited_by: str

    @property
    def text(self) -> str:
        return f"Limited by {in_words(self.limited_by)}"

    @property
    def fits_text(self) -> bool:
        return self.width > len(self.text) * _LETTER_WIDTH


@dataclass(frozen=True)
class Plot:
    line: str
    area: str
    # (y, rate) and (x, time)
    levels: list[tuple[float, float]]
    times: list[tuple[float, datetime]]
    bands: list[Band]
    left: float = LEFT
    right: float = RIGHT


def plot_of(points: list[Point]) -> Plot | None:
    """The plot of points that are evenly spaced in time, each with the rate since the one before."""
    if len(points) < 2:
        return None
    rates = [point.per_second for point in (points[1], *points[1:])]
    step = _round_step(max(rates) / _GRID_LINES)
    lines = max(1, math.ceil(max(rates) / step))
    last = len(points) - 1

    def x(index: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * index / last, 1)

    def y(rate: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * rate / (step * lines), 1)

    line = " ".join(f"{x(index)},{y(rate)}" for index, rate in enumerate(rates))
    bands = []
    for limited_by, group in groupby(range(1, last + 1), lambda index: points[index].limited_by):
        if limited_by:
            indexes = list(group)
            bands.append(Band(x(indexes[0] - 1), round(x(indexes[-1]) - x(indexes[0] - 1), 1), limited_by))
    return Plot(
        line,
        f"{LEFT},{BOTTOM} {line} {RIGHT},{BOTTOM}",
        [(y(step * level), step * level) for level in range(lines + 1)],
        [(x(index), points[index].at) for index in sorted({last * part // 4 for part in range(5)})],
        bands,
    )


def _round_step(least: float) -> float:
    """1, 2 or 5 times a power of ten."""
    if least <= 0:
        return 1
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= least)
