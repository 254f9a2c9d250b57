"""Acting only on what was seen: `?dry_run=true`, ETags and If-Match."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Body, Depends, Header, Query, Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.responses import JSONResponse

from centercut_shared.contracts.base import Document
from centercut_shared.contracts.preview import Preview
from centercut_shared.contracts.problems import Changed, Invalid

Route = TypeVar("Route", bound=Callable[..., Any])
IfMatch = Annotated[str | None, Header(description="The ETag of a dry run.")]


def has_tag(header: str, etag: str | None) -> bool:
    """Whether the header names the tag. A proxy may have marked it as weak, or a shell dropped its quotes."""
    tags = {tag.strip().removeprefix("W/").strip('"') for tag in header.split(",")}
    return etag is not None and bool(tags & {"*", etag.strip('"')})


class Previewed(Exception):
    """Ends a dry run where the call would go on to act, and so undoes its transaction."""

    def __init__(self, preview: Preview) -> None:
        self.preview = preview

    def response(self) -> JSONResponse:
        return JSONResponse(self.preview.model_dump(mode="json"), headers={"ETag": self.preview.etag})


@dataclass(frozen=True)
class Condition:
    """What a caller asks of an action: only to show what it would touch, or to touch only what was shown."""

    dry_run: bool = False
    if_match: str | None = None

    @property
    def is_set(self) -> bool:
        return self.dry_run or self.if_match is not None

    def hold_to(self, preview: Preview) -> None:
        """Ends a dry run, or refuses a call that would now touch other records than its caller saw.

        An action calls this under its locks, after all of its own checks.
        """
        if self.if_match is not None and not has_tag(self.if_match, preview.etag):
            raise Changed("This would no longer touch just what was shown, so nothing was done.")
        if self.dry_run:
            raise Previewed(preview)


async def _condition(
    dry_run: Annotated[bool, Query(description="Change nothing, and answer what it would touch.")] = False,
    if_match: IfMatch = None,
) -> Condition:
    return Condition(dry_run, if_match)


AsSeen = Annotated[Condition, Depends(_condition)]
# For a call with no options. A body that nothing reads could say `dry_run`, and the call would act.
NoBody = Annotated[Document, Body(default_factory=Document)]


async def refuse_ignored_dry_run(request: Request) -> None:
    """Refuses a `dry_run` that the route would pass over, since the call would then really act."""
    for name in request.query_params if request.method != "GET" else ():
        if re.fullmatch("dry[-_]?run", name, re.IGNORECASE):
            taken = {parameter.name for parameter in get_flat_params(request.scope["route"].dependant)}
            if "dry_run" not in taken:
                raise Invalid.field(name, "this call has no dry run, so nothing was done")
            if name != "dry_run":
                raise Invalid.field(name, "is spelt dry_run, so nothing was done")


def previewable(router: APIRouter, path: str, status_code: int = 200) -> Callable[[Route], Route]:
    """`router.post`, for a route that takes `AsSeen`."""

    def add(route: Route) -> Route:
        if status_code == 200:
            router.post(path, response_model=route.__annotations__["return"] | Preview)(route)
        else:
            dry_run = {"model": Preview, "description": "A dry run."}
            router.post(path, status_code=status_code, responses={200: dry_run})(route)
        return route

    return add
