"""Where each path leads in an XML document. Replies have few shapes, so each is worked out once."""

from dataclasses import dataclass, field
from functools import lru_cache
from operator import attrgetter
from typing import Any

_LONGEST_KEPT = 200
_tag = attrgetter("tag")


@dataclass(slots=True)
class _Branch:
    # Of the elements at this path, their places in the document's order.
    places: list[int] = field(default_factory=list)
    below: dict[str, "_Branch"] = field(default_factory=dict)


class Layout(dict[tuple[str, ...], tuple[list[int], str | None]]):
    """For a path, the places of its elements, and the name of the `@attribute` that it ends in, if any."""

    def __init__(self, tags: tuple[str, ...], child_counts: tuple[int, ...]) -> None:
        self._top = _Branch()
        parents_to_come = [self._top]
        for place, (tag, children) in enumerate(zip(tags, child_counts, strict=True)):
            branch = parents_to_come.pop().below.setdefault(local_name(tag), _Branch())
            branch.places.append(place)
            parents_to_come += [branch] * children
        self[()] = [0], None

    def __missing__(self, path: tuple[str, ...]) -> tuple[list[int], str | None]:
        attribute = path[-1][1:] if path[-1][:1] == "@" else None
        branch = self._top
        for step in path if attribute is None else path[:-1]:
            branch = branch.below.get(step) or _Branch()
        return self.setdefault(path, (branch.places, attribute))


_kept_layout = lru_cache(maxsize=32)(Layout)


def local_name(name: str) -> str:
    return name.rpartition("}")[2]


def layout_of(elements: list[Any]) -> Layout:
    """`elements` are all of a document's, in its order."""
    lay_out = Layout if len(elements) > _LONGEST_KEPT else _kept_layout
    return lay_out(tuple(map(_tag, elements)), tuple(map(len, elements)))
