"""A pool of PostgreSQL connections that fails fast, what its errors mean, and the loader of named SQL."""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import asyncpg
from asyncpg import Record

from centercut_shared.formats.exact_json import dumps, loads
from centercut_shared.platform.database_url import DatabaseUrl
from centercut_shared.platform.settings import Settings
from centercut_shared.platform.witness import Witness

if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.pool.PoolConnectionProxy[Record]
else:
    Connection = asyncpg.pool.PoolConnectionProxy

TIMEOUT_S = 10.0
# For the few statements whose work grows with a file, passed as `timeout=`.
BULK_TIMEOUT_S = 1800.0

UNREACHABLE = (
    OSError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    # No space, memory or connection to spare.
    asyncpg.InsufficientResourcesError,
    asyncpg.LockNotAvailableError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.ReadOnlySQLTransactionError,
    asyncpg.InternalClientError,
    asyncpg.InterfaceError,
    # The next release has just added a column; on a new connection, the statement works.
    asyncpg.InvalidCachedStatementError,
)

# A frozen client must not keep its locks, and a plan cached while a table was tiny must not outlive
# its growth. SET LOCAL, since PgBouncer keeps no session state.
_BEGIN = """
BEGIN;
SET LOCAL idle_in_transaction_session_timeout = {idle_ms};
SET LOCAL plan_cache_mode = force_custom_plan;
SET LOCAL jit = off
"""
_LEAVE_RECEIPT = "SELECT leave_receipt($1, $2, $3, $4) WHERE pg_current_xact_id_if_assigned() IS NOT NULL"
_after_commit: dict[Connection, list[Callable[[], object]]] = {}


def load_queries(module_file: str) -> dict[str, str]:
    """Read the `-- name: x` sections of the `.sql` file that is named after a module."""
    text = Path(module_file).with_suffix(".sql").read_text()
    _, *parts = re.split(r"^-- name: (\w+)$", text, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def after_commit(transaction: Connection, callback: Callable[[], object]) -> None:
    """For waking a loop that would find the change by itself, but later."""
    _after_commit[transaction].append(callback)


def is_questioned(error: BaseException) -> bool:
    """The fence refused a commit, as the database may have forgotten others."""
    return getattr(error, "constraint_name", None) == "nothing_forgotten"


class Database:
    """Connects on demand. `json` columns take and give Python values.

    Whatever decides about a record or a launch belongs in a `transaction`, whose commit is fenced,
    durable and witnessed. A single statement is none of these.
    """

    def __init__(
        self, settings: Settings, *, size: int, timeout_s: float = TIMEOUT_S, witness: Witness | None = None
    ) -> None:
        self.witness = witness or Witness(settings.node_name)
        self._timeout_s = timeout_s
        # The backends of the connections that were opened since the last time-out.
        self._trusted: set[int] = set()
        self._create_pool = partial(
            asyncpg.create_pool,
            connect=DatabaseUrl(settings.database_url.get_secret_value()).connect,
            min_size=0,
            max_size=size,
            timeout=timeout_s,
            command_timeout=timeout_s,
            max_queries=10**12,
            max_inactive_connection_lifetime=60,
            statement_cache_size=200 if settings.prepared_statements else 0,
            server_settings={"application_name": "centercut"},
            init=self._set_up,
            reset=_keep_session,
        )

    async def __aenter__(self) -> Self:
        self._pool: asyncpg.Pool[Record] = await self._create_pool()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._pool.terminate()

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        connection = await self._acquire()
        try:
            yield connection
        except BaseException as error:
            if isinstance(error, TimeoutError):
                self._trusted.clear()
            if not isinstance(error, Exception) or isinstance(error, UNREACHABLE):
                await self._cancel_and_abandon(connection)
            raise
        finally:
            await self._pool.release(connection)

    @asynccontextmanager
    async def transaction(self, *, idle_s: float = 5, is_witnessed: bool = True) -> AsyncIterator[Connection]:
        """PostgreSQL ends the transaction if the client is silent for `idle_s` inside it."""
        async with self.connection() as connection:
            await connection.execute(_BEGIN.format(idle_ms=int(idle_s * 1000)))
            callbacks = _after_commit[connection] = []
            try:
                yield connection
            except UNREACHABLE:
                raise
            except Exception:
                await connection.execute("ROLLBACK")
                raise
            finally:
                del _after_commit[connection]
            with self.witness.committing() as receipt:
                receipt.is_left = is_witnessed and bool(
                    await connection.fetchval(_LEAVE_RECEIPT, *receipt.columns)
                )
                await connection.execute("COMMIT")
        for callback in callbacks:
            callback()

    async def _cancel_and_abandon(self, connection: Connection) -> None:
        """A backend that waits for a lock or a standby does not notice that its client has gone."""
        try:
            with suppress(*UNREACHABLE):
                await connection.close(timeout=min(1, self._timeout_s / 4))
        finally:
            _abandon(connection)

    async def _acquire(self) -> Connection:
        """After a time-out the idle connections may be dead too, and each would cost another to find out."""
        while True:
            connection = await self._pool.acquire(timeout=self._timeout_s)
            if connection.get_server_pid() in self._trusted:
                return connection
            _abandon(connection)

    async def _set_up(self, connection: "asyncpg.Connection[Record]") -> None:
        await connection.set_type_codec("json", schema="pg_catalog", encoder=dumps, decoder=loads)
        backend = connection.get_server_pid()
        self._trusted.add(backend)
        connection.add_termination_listener(lambda _: self._trusted.discard(backend))

    async def execute(self, query: str, *args: object, timeout: float | None = None) -> str:
        async with self.connection() as connection:
            return await connection.execute(query, *args, timeout=timeout)

    async def fetch(self, query: str, *args: object, timeout: float | None = None) -> list[Record]:
        async with self.connection() as connection:
            return await connection.fetch(query, *args, timeout=timeout)

    async def fetchrow(self, query: str, *args: object, timeout: float | None = None) -> Record | None:
        async with self.connection() as connection:
            return await connection.fetchrow(query, *args, timeout=timeout)

    async def fetchval(self, query: str, *args: object, timeout: float | None = None) -> Any:
        async with self.connection() as connection:
            return await connection.fetchval(query, *args, timeout=timeout)


Queryable: TypeAlias = "Database | Connection"


def _abandon(connection: Connection) -> None:
    """Drop the socket at once: a polite close would wait on a peer that may never answer."""
    try:
        connection.terminate()
    except asyncpg.InterfaceError:
        return  # The pool has already taken it back, because it was closed.


async def _keep_session(_: "asyncpg.Connection[Record]") -> None:
    """Nothing sets session state, so the pool's RESET ALL would be a wasted round trip."""


_PASSING = (*UNREACHABLE, asyncpg.TransactionRollbackError, asyncpg.PostgresSystemError)


def is_refusal(error: Exception) -> bool:
    """The same write would meet the same error again."""
    return not isinstance(error, _PASSING)


def name_of(error: Exception) -> str:
    """Not its message, which may quote a record or a reply."""
    constraint = getattr(error, "constraint_name", None)
    return f"{type(error).__name__}, {constraint}" if constraint else type(error).__name__
