"""The client: every typed call, and following a remedy."""

from typing import Any
from urllib.parse import parse_qs, unquote

from centercut.acceptances import AcceptanceCalls
from centercut.definitions import SetupCalls
from centercut.documents import given, parse_exactly
from centercut.errors import CentercutError
from centercut.executions import ExecutionCalls
from centercut.sources import Source
from centercut_shared.contracts.remedies import Need, Remedy


class Client(SetupCalls, AcceptanceCalls, ExecutionCalls):
    """centercut's API. Threads may share one client.

    With no URL or token it takes CENTERCUT_URL and CENTERCUT_TOKEN, or else those of `centercut up`.
    """

    def follow(
        self,
        remedy: Remedy,
        source: Source | None = None,
        *,
        idempotency_key: str | None = None,
        **supplied: Any,
    ) -> Any:
        """Makes a remedy's call, and returns the answer as plain JSON.

        `source` is the file or the statement that the remedy `needs`, and `supplied` are its options, such
        as `format` or `match`. Otherwise `supplied` joins the body: `records` and `amount` for totals.
        """
        path, _, query = remedy.path.partition("?")
        # The call carries the token, so it must stay below this client's own URL.
        if not path.startswith("/") or {"", ".", ".."} & set(unquote(path).split("/")[1:]):
            raise CentercutError(f"The remedy's path {remedy.path!r} is no path of centercut's API.")
        needs_source = Need.FILE in remedy.needs or Need.STATEMENT in remedy.needs
        if needs_source != (source is not None):
            raise TypeError(f"This remedy needs {' and '.join(remedy.needs) or 'no source'}.")
        if source is None:
            body = (remedy.body or {}) | given(supplied)
            return self.change(remedy.method, remedy.path, body or None, key=idempotency_key)
        options: dict[str, Any] = supplied | parse_qs(query)
        return parse_exactly(self._post_file(path, source, idempotency_key=idempotency_key, **options))
