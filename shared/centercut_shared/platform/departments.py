"""Keeps departments apart. For a token that is limited to some values of `lv2`, all else does not exist.

Every route names one of three rules, and `refuse_without_rule` closes a route that names none:

- `BY_PATH`, for a route about the one job, execution, run or attention item that its path names.
- A parameter of the type `Within`, for a list, or for a call that names something in its query or body.
- `OF_NO_DEPARTMENT`, for a route that shows and changes nothing of any department.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute

from centercut_shared.contracts.chain import TargetName
from centercut_shared.contracts.problems import Forbidden, Invalid, NotFound
from centercut_shared.platform.access import Caller
from centercut_shared.platform.database import load_queries
from centercut_shared.platform.runtime import Db

SQL = load_queries(__file__)

# The path parameters that name a row of some department, each with its query in departments.sql.
_NUMBERED = {"execution_id": "execution", "run_id": "run", "item_id": "item"}
_ROW_ID = re.compile(r"[0-9]{1,18}")


@dataclass(frozen=True)
class Reach:
    """What a caller may see and touch. Each field is None for a caller with no limit.

    So a query filters by `($1::text[] IS NULL OR job_id = ANY($1))`.
    """

    lv2: Sequence[str] | None = None
    # Its jobs, batch jobs and chains, written as `job:PAY`.
    targets: Sequence[str] | None = None
    # The ids of its jobs.
    jobs: Sequence[str] | None = None

    def has(self, target: str) -> bool:
        return self.targets is None or target in self.targets

    def require(self, field: str, target: str) -> None:
        """Refuses a field that names another department's target, in the words for one that is not there."""
        if not self.has(target):
            raise Invalid.field(field, f"there is no {TargetName.of(target)}")


def _departments_of(request: Request) -> Sequence[str] | None:
    """Probes and Web Admin's pages have no caller: a page asks the API with its user's token."""
    caller: Caller | None = request.scope.get("caller")
    return caller.lv2 if caller else None


async def _reach(request: Request, db: Db) -> Reach:
    if (lv2 := _departments_of(request)) is None:
        return Reach()
    (found,) = await db.fetch(SQL["reach"], lv2)
    return Reach(lv2, found["targets"], found["jobs"])


Within = Annotated[Reach, Depends(_reach)]


async def _by_path(request: Request, db: Db, reach: Within) -> None:
    """Gives one answer for what is another department's and for what is not there, so neither tells."""
    if reach.lv2 is None:
        return
    for name, value in request.path_params.items():
        if name == "job_id" and not reach.has(f"job:{value}"):
            raise NotFound(f"There is no job {value}.")
        if noun := _NUMBERED.get(name):
            is_own = _ROW_ID.fullmatch(value) and await db.fetchval(
                SQL[f"has_{noun}"], int(value), reach.targets, reach.lv2
            )
            if not is_own:
                raise NotFound(f"There is no {noun} {value}.")


async def _of_no_department() -> None:
    """Checks nothing: that a route names it is all that counts."""


BY_PATH = Depends(_by_path)
OF_NO_DEPARTMENT = Depends(_of_no_department)


def has_rule(route: APIRoute) -> bool:
    """A router may name `BY_PATH` for all of its routes. It counts for those whose path names something."""
    named = set(_rules_of(route.dependant))
    if not route.param_convertors.keys() & {"job_id", *_NUMBERED}:
        named.discard(_by_path)
    return bool(named)


def _rules_of(dependant: Dependant) -> Iterator[object]:
    for dependency in dependant.dependencies:
        if dependency.call in (_by_path, _reach, _of_no_department):
            yield dependency.call
        else:
            yield from _rules_of(dependency)


async def refuse_without_rule(request: Request) -> None:
    """Runs before every route of every service."""
    if (lv2 := _departments_of(request)) is not None and not has_rule(request.scope["route"]):
        raise concerns_everyone(lv2)


def concerns_everyone(lv2: Sequence[str]) -> Forbidden:
    return Forbidden(
        f"This call concerns the whole installation, and the token is limited to {', '.join(lv2)}. "
        "Nothing was done. Ask someone whose token has no limit."
    )
