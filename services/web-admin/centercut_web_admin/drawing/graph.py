"""Boxes and the lines between them, read from left to right."""

from dataclasses import dataclass, field

BOX_WIDTH, BOX_HEIGHT = 168, 54
GAP_X, GAP_Y = 28, 16
_LONGEST_TITLE = 19

Point = tuple[float, float]


@dataclass(frozen=True)
class Card:
    """What a box shows."""

    target: str
    status: str | None
    link: str
    name: str | None = None

    @property
    def title(self) -> str:
        title = self.name or self.target.partition(":")[2]
        return title if len(title) <= _LONGEST_TITLE else f"{title[: _LONGEST_TITLE - 1]}…"


@dataclass
class Graph:
    width: float
    height: float
    # Each with its top left corner.
    boxes: list[tuple[Point, Card]] = field(default_factory=list)
    # Where branches part or join, with a name for the pointer to find.
    junctions: list[tuple[Point, str]] = field(default_factory=list)
    # An SVG path and a status.
    edges: list[tuple[str, str]] = field(default_factory=list)
    box_size: Point = (BOX_WIDTH, BOX_HEIGHT)

    def connect(self, *points: Point, status: str = "") -> None:
        """A line through the points, level at each of them."""
        (x, y), *rest = points
        path = f"M{x:g},{y:g}"
        for next_x, next_y in rest:
            middle = (x + next_x) / 2
            path += f" C{middle:g},{y:g} {middle:g},{next_y:g} {next_x:g},{next_y:g}"
            x, y = next_x, next_y
        self.edges.append((path, status))
