"""The connection to the API: any call as plain JSON, lists page by page, and previews.

The typed methods stand on these.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Self, cast
from urllib.parse import parse_qs

from centercut.discovery import find_token, find_url
from centercut.documents import Document, Model, exact_json, given, read
from centercut.errors import CentercutError, Refused, Unreachable
from centercut_shared.contracts.base import Page
from centercut_shared.contracts.preview import Preview
from centercut_shared.formats.exact_json import number

if TYPE_CHECKING:
    import httpx

CONNECT_TIMEOUT_S = 5
READ_TIMEOUT_S = 90
_SERVICE_IS_AWAY = (502, 503, 504)
Arguments = ParamSpec("Arguments")


class _SourceFailed(Exception):
    """Carries a source's own error past httpx, so that it cannot pass for an error of this connection."""


def _marking_failure(pieces: Iterable[bytes]) -> Iterator[bytes]:
    try:
        yield from pieces
    except Exception as error:
        raise _SourceFailed(error) from None


def _trace_headers() -> Document:
    """The caller's trace: the span that this program has open, or else the one that started the program."""
    headers: Document = {"traceparent": os.environ.get("TRACEPARENT") or None}
    # A program that has not imported OpenTelemetry has no span, and may not have the package.
    if "opentelemetry.trace" in sys.modules:
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        TraceContextTextMapPropagator().inject(headers)
    return given(headers)


class Connection:
    _is_dry_run = False
    _conditions: Mapping[str, str | None] = {}

    def __init__(
        self, url: str | None = None, token: str | None = None, *, http: "httpx.Client | None" = None
    ) -> None:
        """Connects to the URL with the token.

        An `http` client brings its own certificates, proxy and connections, and is the caller's to close.
        """
        # Here, so that importing the client does not wait for them.
        import ssl

        import httpx

        self.url = (find_url() if url is None else url).rstrip("/")
        self._token = find_token(self.url) if token is None else token
        if not (self._token and self._token.isascii() and self._token.isprintable()):
            raise CentercutError("The token must be one line of ASCII.")
        try:
            is_local = httpx.URL(self.url).host in ("127.0.0.1", "localhost", "::1")
        except httpx.InvalidURL as error:
            raise CentercutError(f"{self.url!r} is not a URL: {error}") from None
        # Loading the root certificates takes longer than most calls, and this one would never use them.
        verify = (
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if is_local and self.url.startswith("http:") else True
        )
        self._http = http or httpx.Client(trust_env=not is_local, verify=verify)
        self._owns_http = http is None

    def close(self) -> None:
        """Closes the client's connections."""
        if self._owns_http:
            self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def preview(
        self,
        call: Callable[Concatenate[Self, Arguments], object],
        /,
        *args: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Preview:
        """What a call would touch, as in `preview(Client.cancel, 7)`. Nothing is changed."""
        trial = self._with(self._conditions)
        trial._is_dry_run = True
        answer = call(trial, *args, **options)
        if not isinstance(answer, Preview | dict):
            raise TypeError("Only a call that changes something has a preview.")
        return read(Preview, answer)

    def as_seen(self, etag: str | None) -> Self:
        """A client whose change is refused, with 412, unless all is as when that ETag was given."""
        return self._with({"If-Match": etag})

    def only_new(self) -> Self:
        """A client whose `define` is refused, with 412, where it would replace."""
        return self._with({"If-None-Match": "*"})

    def _with(self, conditions: Mapping[str, str | None]) -> Self:
        other = copy(self)
        other._conditions, other._owns_http = conditions, False
        return other

    def get_tagged(self, path: str) -> tuple[Any, str | None]:
        """A document and its ETag."""
        with self.stream("GET", path) as response:
            return self._json_of(response), response.headers.get("etag")

    def get(self, path: str, **params: object) -> Any:
        """The JSON of any GET route."""
        with self.stream("GET", path, params) as response:
            return self._json_of(response)

    def items(self, path: str, **params: object) -> Iterator[Document]:
        """Every item of a list, fetched page by page. `limit` is the size of a page."""
        params = {"limit": 1000} | params
        while True:
            page = self.get(path, **params)
            yield from page["items"]
            if page["next"] is None:
                return
            params["cursor"] = page["next"]

    def change(self, method: str, path: str, body: object = None, *, key: str | None = None) -> Any:
        """Makes a call with a JSON body, and returns its answer. `key` is the Idempotency-Key."""
        headers = {"Content-Type": "application/json", "Idempotency-Key": key}
        content = None if body is None else exact_json.encode(body)
        with self.stream(method, path, headers=headers, content=content, timeout_s=None) as response:
            return self._json_of(response)

    def _act(self, model: type[Model], path: str, body: object = None, key: str | None = None) -> Model:
        """Posts an action and reads its answer. Inside `preview`, that answer is a Preview instead."""
        answer = self.change("POST", path, body, key=key)
        return cast(Model, read(Preview, answer)) if self._is_dry_run else read(model, answer)

    def _list(self, model: type[Model], path: str, **params: object) -> "Listing[Model]":
        return Listing(self, model, path, params)

    @contextmanager
    def stream(
        self,
        method: str,
        path: str,
        params: Mapping[str, object] | None = None,
        *,
        headers: Mapping[str, str | None] | None = None,
        content: bytes | Iterable[bytes] | None = None,
        timeout_s: float | None = READ_TIMEOUT_S,
    ) -> Iterator["httpx.Response"]:
        """A successful response, unread. Parameters and headers that are None are left out.

        What works on millions of records answers only when it is done, and needs `timeout_s=None`.
        """
        import httpx

        path, _, query = path.partition("?")
        params = parse_qs(query, keep_blank_values=True) | given(params or {})
        if method != "GET":
            headers = {**(headers or {}), **self._conditions}
            if self._is_dry_run:
                params, headers = {**params, "dry_run": True}, {**headers, "Idempotency-Key": None}
        headers = _trace_headers() | given(headers or {}) | {"Authorization": f"Bearer {self._token}"}
        try:
            with self._http.stream(
                method,
                self.url + path,
                params=given(params) or None,
                headers={name.encode(): str(value).encode() for name, value in headers.items()},
                content=content if isinstance(content, bytes | None) else _marking_failure(content),
                timeout=httpx.Timeout(timeout_s, connect=CONNECT_TIMEOUT_S),
            ) as response:
                if not response.is_success:
                    raise self._error_of(response)
                yield response
        except _SourceFailed as failure:
            raise failure.args[0] from failure.args[0].__cause__
        except httpx.TransportError as error:
            may_have_changed = method != "GET" and not isinstance(error, httpx.ConnectError)
            raise Unreachable(self.url, str(error) or type(error).__name__, may_have_changed) from error

    def _json_of(self, response: "httpx.Response") -> Any:
        try:
            return response.json(parse_float=number) if response.read() else None
        except ValueError:
            raise CentercutError(f"{self.url} does not answer in JSON. Is that centercut's URL?") from None

    def _error_of(self, response: "httpx.Response") -> CentercutError:
        status = response.status_code
        is_problem = response.headers.get("content-type", "").startswith("application/problem+json")
        problem = {"status": status, "detail": f"The answer was {status} {response.reason_phrase}."}
        if is_problem:
            problem |= self._json_of(response) or {}
        if status in _SERVICE_IS_AWAY or (response.is_server_error and not is_problem):
            return Unreachable(self.url, str(problem["detail"]), response.request.method != "GET")
        return Refused(problem)


class Listing(Generic[Model]):
    """One of the API's lists: an iterator over all of its items, which fetches them page by page."""

    def __init__(self, connection: Connection, model: type[Model], path: str, params: Document) -> None:
        self._connection, self._model, self._path, self._params = connection, model, path, params
        self._documents = connection.items(path, **params)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Model:
        return read(self._model, next(self._documents))

    def page(self) -> Page[Model]:
        """Only the page that `limit` and `cursor` name. Its `next` is the cursor of the page after it."""
        page = self._connection.get(self._path, **self._params)
        return Page(items=[read(self._model, item) for item in page["items"]], next=page["next"])
