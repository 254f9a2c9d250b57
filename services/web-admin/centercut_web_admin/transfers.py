"""Files on their way between the browser and the API. They pass through in pieces."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack

import httpx
from anyio import from_thread
from fastapi import Request
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from centercut.documents import Document
from centercut_shared.contracts.problems import Invalid
from centercut_shared.formats.input_files import typed_amount, typed_count
from centercut_web_admin.rendering import filled

# For the body of an upload. The API applies the configured limit.
ANY_SIZE = 2**63


class PostedFile:
    """A request's body as a file, for the thread that makes the page."""

    def __init__(self, request: Request, name: str) -> None:
        self.name = name
        self._pieces = request.stream()

    def read(self, _: int, /) -> bytes:
        try:
            return from_thread.run(self._next_piece)
        except ClientDisconnect:
            raise Invalid("The upload was broken off, and nothing was stored.") from None

    async def _next_piece(self) -> bytes:
        return await anext(self._pieces, b"")


def posted_file(request: Request, known: Iterable[str]) -> tuple[PostedFile, Document]:
    """The file, and the form's fields that are filled in."""
    options = filled({name: value.strip() for name, value in request.query_params.items()})
    options.pop("dry_run", None)
    file = PostedFile(request, options.pop("name", ""))
    if unknown := options.keys() - {"charset", *known}:
        raise Invalid.field(min(unknown), "unknown field")
    return file, options


def respell_totals(options: Document) -> None:
    """Rewrites the control totals that a person typed, such as 1,234.50, as the API takes them."""
    if "expect_records" in options:
        options["expect_records"] = typed_count(options["expect_records"])
    if "expect_amount" in options:
        options["expect_amount"] = typed_amount(options["expect_amount"], options.get("decimal_separator"))


class Download(StreamingResponse):
    """An export, passed on. If it breaks off, this connection is cut too, and the browser says so."""

    def __init__(self, stream: AbstractContextManager[httpx.Response]) -> None:
        self._connection = ExitStack()
        file = self._connection.enter_context(stream)
        headers = {name: file.headers[name] for name in ("Content-Type", "Content-Disposition")}
        super().__init__(file.iter_bytes(), headers=headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._connection:  # Also ends the export when the browser goes away.
            await super().__call__(scope, receive, send)
