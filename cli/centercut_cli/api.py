"""The client of centercut's API that every command uses."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self
from urllib.parse import quote, urlsplit

import typer

from centercut_cli.folder import Folder, default_folder
from centercut_cli.terminal import Failure, note

if TYPE_CHECKING:
    import httpx

Document = dict[str, Any]
IdempotencyKey = Annotated[
    str | None,
    typer.Option(metavar="KEY", help="A repeat of the command with this key gets the first answer again."),
]

DEFAULT_URL = "http://127.0.0.1:8080"
OUTAGE_PATIENCE_S = 300


class ApiError(Failure):
    """A refusal. `problem` is the API's problem document."""

    def __init__(self, status: int, problem: Document) -> None:
        super().__init__(*_describe(problem))
        self.status = status
        self.problem = problem


class Unreachable(Failure):
    """No answer, or a gateway's word that the service is away. The call may have taken effect."""


class Api:
    def __init__(self, url: str, token: str) -> None:
        import httpx  # Here, so that `--help` and `serve` do not wait for it.

        if not (token.isascii() and token.isprintable()):
            raise Failure("CENTERCUT_TOKEN must be one line of ASCII.")
        try:
            self._http = httpx.Client(
                base_url=url,
                headers={"Authorization": f"Bearer {token}"},
                timeout=httpx.Timeout(90, connect=5),
                trust_env=urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1"),
            )
        except (httpx.InvalidURL, ValueError) as error:
            raise Failure(f"CENTERCUT_URL is not a URL: {error}") from None
        self.url = url

    @classmethod
    def from_environment(cls) -> Self:
        """CENTERCUT_URL and CENTERCUT_TOKEN, or else those of the `centercut up` in the default folder."""
        folder = Folder(default_folder())
        local_url = _read(folder.url_file)
        url = os.environ.get("CENTERCUT_URL", "").rstrip("/") or local_url or DEFAULT_URL
        is_local = url.replace("//localhost:", "//127.0.0.1:") == local_url
        # The folder's token goes to the folder's system, and to no other.
        token = os.environ.get("CENTERCUT_TOKEN", "").strip() or (is_local and _read(folder.token_file))
        if not token:
            raise Failure(
                f"There is no token for {url}.",
                "Start `centercut up`, set CENTERCUT_DIR to its --dir, "
                "or set CENTERCUT_URL and CENTERCUT_TOKEN.",
            )
        return cls(url, token)

    def get(self, path: str, **params: object) -> Any:
        return self.call("GET", path, params=params)

    def post(self, path: str, body: Mapping[str, object] | None = None, *, key: str | None = None) -> Any:
        """`key` is the Idempotency-Key. Fields that are None are left out."""
        return self.call("POST", path, json=given(body or {}), headers={"Idempotency-Key": key})

    def put(self, path: str, body: object) -> Any:
        return self.call("PUT", path, json=body)

    def items(self, path: str, **params: object) -> Iterator[Document]:
        """Every item of a list, page after page."""
        cursor = None
        while True:
            page = self.get(path, **params, limit=1000, cursor=cursor)
            yield from page["items"]
            if (cursor := page["next"]) is None:
                return

    def patiently(self, path: str, **params: object) -> Any:
        """A GET that rides out a restart or a short outage of the API."""
        failing_since = None
        while True:
            try:
                return self.get(path, **params)
            except Unreachable as error:
                if failing_since is None:
                    failing_since = time.monotonic()
                    note(f"{error.args[0]} Trying again for {OUTAGE_PATIENCE_S} s.")
                if time.monotonic() - failing_since > OUTAGE_PATIENCE_S:
                    raise
                time.sleep(0.5)

    def call(self, method: str, path: str, **options: Any) -> Any:
        """The answer's JSON. The options are those of `stream`."""
        with self.stream(method, path, **options) as response:
            if not response.read():
                return None
            try:
                return response.json()
            except ValueError:
                raise Failure(f"{self.url} does not answer in JSON. Is that centercut's URL?") from None

    @contextmanager
    def stream(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, object] | None = None,
        headers: Mapping[str, str | None] | None = None,
        **options: Any,
    ) -> Iterator["httpx.Response"]:
        """A successful response, unread. Parameters and headers that are None are left out."""
        import httpx

        encoded = {name: value.encode() for name, value in given(headers or {}).items()}
        query = given(params or {})
        try:
            with self._http.stream(method, path, params=query, headers=encoded, **options) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except httpx.TransportError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise Unreachable(f"No complete answer from centercut at {self.url}: {cause}.") from None

    def _refusal(self, response: "httpx.Response") -> Failure:
        response.read()
        problem = {"detail": f"{self.url} answered {response.status_code} {response.reason_phrase}."}
        if response.headers.get("content-type", "").startswith("application/problem+json"):
            problem |= response.json()
        if response.status_code in (502, 503, 504):
            return Unreachable(problem["detail"])
        return ApiError(response.status_code, problem)


def path_of(*segments: object) -> str:
    """A path in which each of the user's names stays one segment."""
    for segment in map(str, segments):
        if "/" in segment or not segment.strip("."):
            raise Failure(f"{segment!r} is not a valid name.")
    return "".join(f"/{quote(str(segment), safe=':', errors='replace')}" for segment in segments)


def given(fields: Mapping[str, object]) -> Document:
    return {name: value for name, value in fields.items() if value is not None}


def _describe(problem: Document) -> list[str]:
    """The detail spells out every fault; each gets a line."""
    first, *rest = problem["detail"].split("\n")
    errors = problem.get("errors", [])
    if not rest and len(errors) > 1:
        first, rest = "Several faults:", [f"{fault.get('field')}: {fault['message']}" for fault in errors]
    return [first, *(f"  {line}" for line in rest)]


def _read(file: Path) -> str | None:
    try:
        return file.read_text().strip()
    except FileNotFoundError:
        return None
