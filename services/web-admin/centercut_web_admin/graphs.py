"""Chains, runs and triggers as boxes and lines, read from left to right. A template turns them into SVG."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from graphlib import TopologicalSorter

from centercut_shared.contracts.chain import Chain, Step, numbered
from centercut_shared.contracts.run import Run, RunStep, Split, TriggerState
from centercut_web_admin.rendering import is_own, link, target_link

BOX_WIDTH, BOX_HEIGHT = 168, 54
GAP_X, GAP_Y = 28, 16
_LONGEST_TITLE = 19
FAN_WIDTH = 36
COLUMN, ROW = BOX_WIDTH + 80, BOX_HEIGHT + GAP_Y
# An upstream's state is about the trigger; these say how its run itself ended.
_RUN_STATUS = {"ready": "succeeded", "stale": "succeeded", "used": "succeeded", "never_ran": None}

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


@dataclass(frozen=True)
class Fork:
    name: str
    branches: list[list["Card | Fork"]]


# Steps that follow one another.
Steps = list[Card | Fork]


def draw_chain(chain: Chain, latest_steps: list[RunStep]) -> Graph:
    """The definition, with the state of each step that the latest run had at the same place."""
    ran = {(step.path, step.target): step for step in latest_steps}

    def part(path: str, step: Step) -> Card | Fork:
        if step.run is None:
            branches = [[part(*inner) for inner in numbered(steps, at)] for at, steps in step.branches(path)]
            return Fork(step.name or f"Split {path}", branches)
        known = ran.get((path, step.run))
        card = _step_card(known) if known else Card(step.run, None, target_link(step.run))
        return replace(card, name=step.name)

    return _draw([part(*top) for top in numbered(chain.steps)])


def draw_run(run: Run) -> Graph:
    """A chain's run. A chain inside it is one box, which leads to that chain's own run."""
    inside = defaultdict[str | None, list[RunStep | Split]](list)
    parts: list[RunStep | Split] = [*run.steps, *run.splits]
    for one in filter(is_own, parts):
        inside[one.parent].append(one)

    def sequence(parent: str | None) -> Steps:
        return [part(one) for one in sorted(inside[parent], key=lambda one: int(one.path.split(".")[-1]))]

    def part(one: RunStep | Split) -> Card | Fork:
        if isinstance(one, RunStep):
            return _step_card(one)
        return Fork(one.name or f"Split {one.path}", [sequence(branch.path) for branch in one.branches])

    return _draw(sequence(None))


def _step_card(step: RunStep) -> Card:
    if step.execution_id:
        leads_to = link("executions", step.execution_id)
    else:
        leads_to = link("runs", step.run_id) if step.run_id else target_link(step.target)
    return Card(step.target, step.status, leads_to, step.name)


def _draw(sequence: Steps) -> Graph:
    graph = Graph(*_size(sequence))
    _place(graph, sequence, 0, graph.height / 2)
    return graph


def _size(part: Steps | Card | Fork) -> tuple[float, float]:
    if isinstance(part, Card):
        return BOX_WIDTH, BOX_HEIGHT
    if isinstance(part, Fork):
        widths, heights = zip(*map(_size, part.branches), strict=True)
        return max(widths) + 2 * FAN_WIDTH, sum(heights) + GAP_Y * (len(heights) - 1)
    widths, heights = zip(*map(_size, part), strict=True)
    return sum(widths) + GAP_X * (len(widths) - 1), max(heights)


def _place(graph: Graph, sequence: Steps, x: float, middle: float) -> None:
    for index, part in enumerate(sequence):
        if index:
            graph.connect((x - GAP_X, middle), (x, middle))
        if isinstance(part, Card):
            graph.boxes.append(((x, middle - BOX_HEIGHT / 2), part))
        else:
            _place_fork(graph, part, x, middle)
        x += _size(part)[0] + GAP_X


def _place_fork(graph: Graph, fork: Fork, x: float, middle: float) -> None:
    width, height = _size(fork)
    parting, join, top = (x, middle), (x + width, middle), middle - height / 2
    graph.junctions += [(parting, fork.name), (join, f"{fork.name}: join")]
    for branch in fork.branches:
        branch_width, branch_height = _size(branch)
        y = top + branch_height / 2
        graph.connect(parting, (x + FAN_WIDTH, y))
        _place(graph, branch, x + FAN_WIDTH, y)
        graph.connect((x + FAN_WIDTH + branch_width, y), (x + width - FAN_WIDTH, y), join)
        top += branch_height + GAP_Y


def draw_triggers(states: list[TriggerState], latest_runs: Mapping[str, Run | None]) -> Graph:
    """All triggers as one graph, with each target to the right of everything that it waits for."""
    corners = _corners({state.target: [one.target for one in state.after] for state in states})
    graph = Graph(max(x for x, _ in corners.values()) + BOX_WIDTH, max(y for _, y in corners.values()) + ROW)
    cards = {}
    for state in states:
        for one in state.after:
            cards[one.target] = _run_card(one.target, _RUN_STATUS.get(one.state, one.state), one.run_id)
            graph.connect(*_route(corners[one.target], corners[state.target]), status=one.state)
    for target, run in latest_runs.items():
        cards[target] = _run_card(target, run.status, run.id) if run else _run_card(target, None, None)
    graph.boxes = [(corner, cards[target]) for target, corner in corners.items()]
    return graph


def _run_card(target: str, status: str | None, run_id: int | None) -> Card:
    return Card(target, status, link("runs", run_id) if run_id else target_link(target))


def _corners(upstreams: Mapping[str, list[str]]) -> dict[str, Point]:
    column: dict[str, int] = {}
    row: dict[str, int] = {}
    next_free = defaultdict[int, int](int)
    for target in TopologicalSorter(upstreams).static_order():
        before = upstreams.get(target, [])
        column[target] = max((column[one] + 1 for one in before), default=0)
        row[target] = max(next_free[column[target]], min((row[one] for one in before), default=0))
        next_free[column[target]] = row[target] + 1
    return {target: (column[target] * COLUMN, row[target] * ROW) for target in column}


def _route(source: Point, target: Point) -> list[Point]:
    """The points of an edge. It passes columns between two rows, so that it touches no box."""
    start, end = (source[0] + BOX_WIDTH, source[1] + BOX_HEIGHT / 2), (target[0], target[1] + BOX_HEIGHT / 2)
    if target[0] - source[0] == COLUMN:
        return [start, end]
    lane = source[1] + BOX_HEIGHT + GAP_Y / 2
    return [start, (source[0] + COLUMN, lane), (target[0] - COLUMN + BOX_WIDTH, lane), end]
