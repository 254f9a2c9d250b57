"""A pool of PostgreSQL connections that fails fast, what its errors mean, and the loader of named SQL."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable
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
    _Session: TypeAlias = asyncpg.Connection[Record]
else:
    Connection, _Session = asyncpg.pool.PoolConnectionProxy, asyncpg.Connection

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

# Every statement is written for READ COMMITTED: once it has waited for a lock, it must see what the holder
# did. The time-out takes a frozen client's locks away. SET LOCAL, since PgBouncer keeps no session state.
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = {idle_ms}"
# A plan that was cached while a table was tiny must not outlive its growth.
_PLAN_AFRESH = "SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off"
# Returns the isolation that a single statement will get. A pooler makes up the backend's id ($1), and
# would hand a session's setting to other clients, so there the default is only read.
_SET_ISOLATION = """
SELECT CASE WHEN pg_backend_pid() = $1::bigint
            THEN set_config('default_transaction_isolation', 'read committed', false)
            ELSE current_setting('default_transaction_isolation') END
"""
_IDLE_S = 5
_LEAVE_RECEIPT = "SELECT leave_receipt($1, $2, $3, $4) WHERE pg_current_xact_id_if_assigned() IS NOT NULL"
_after_commit: dict[Connection, list[Callable[[], object]]] = {}


def load_queries(module_file: str) -> dict[str, str]:
    """Read the `-- name: x` sections of the `.sql` file that is named after a module."""
    text = Path(module_file).with_suffix(".sql").read_text()
    _, *parts = re.split(r"^-- name: (\w+)$", text, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def after_commit(transaction: Connection, callback: Callable[[], object]) -> None:
    """Calls back if the transaction commits, as to wake a loop that would find the change later."""
    _after_commit[transaction].append(callback)


def is_questioned(error: BaseException) -> bool:
    """Whether the fence refused a commit, because the database may have forgotten others."""
    return getattr(error, "constraint_name", None) == "nothing_forgotten"


def _read_committed(run: Callable[..., Awaitable[Any]]) -> Any:
    """Makes a method of a connection put a single statement into a transaction, where that is needed."""

    async def run_isolated(session: "_IsolatedSession", query: str, *args: object, **options: Any) -> Any:
        if session.is_read_committed or session.is_in_transaction() or query.startswith("BEGIN"):
            return await run(session, query, *args, **options)
        await session.execute(_BEGIN.format(idle_ms=_IDLE_S * 1000))
        try:
            result = await run(session, query, *args, **options)
        except asyncpg.PostgresError:
            with suppress(*UNREACHABLE):
                await session.execute("ROLLBACK")
            raise
        await session.execute("COMMIT", timeout=options.get("timeout"))
        return result

    return run_isolated


class _IsolatedSession(_Session):
    """A connection whose single statements run in READ COMMITTED, whatever the server's default is."""

    # False only behind a pooler, on a server with another default. A statement then costs three round trips.
    is_read_committed = True

    execute = _read_committed(_Session.execute)
    fetch = _read_committed(_Session.fetch)
    fetchrow = _read_committed(_Session.fetchrow)
    fetchval = _read_committed(_Session.fetchval)


class Database:
    """A pool that connects on demand. `json` columns take and give Python values.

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
            connection_class=_IsolatedSession,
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
        """Lends a connection, and replaces it if it breaks or its user is cancelled."""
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
    async def transaction(
        self, *, idle_s: float = _IDLE_S, is_witnessed: bool = True
    ) -> AsyncIterator[Connection]:
        """Runs the block as one transaction, which PostgreSQL ends if the client is silent for `idle_s`."""
        async with self.connection() as connection:
            await connection.execute(f"{_BEGIN.format(idle_ms=int(idle_s * 1000))}; {_PLAN_AFRESH}")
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
        """Cancels the connection's statement, and drops it.

        A backend that waits for a lock or a standby would not notice that its client has gone.
        """
        try:
            with suppress(*UNREACHABLE):
                await connection.close(timeout=min(1, self._timeout_s / 4))
        finally:
            _abandon(connection)

    async def _acquire(self) -> Connection:
        """Takes a connection that was opened since the last time-out.

        Older ones may be dead too, and each would cost another time-out to find that out.
        """
        while True:
            try:
                connection = await self._pool.acquire(timeout=self._timeout_s)
            except asyncpg.InternalServerError as error:
                # On a full disk, PostgreSQL may turn a connection away with no more telling code.
                raise asyncpg.CannotConnectNowError(str(error)) from error
            if connection.get_server_pid() in self._trusted:
                return connection
            _abandon(connection)

    async def _set_up(self, connection: _Session) -> None:
        await connection.set_type_codec("json", schema="pg_catalog", encoder=dumps, decoder=loads)
        backend = connection.get_server_pid()
        assert isinstance(connection, _IsolatedSession)
        connection.is_read_committed = await connection.fetchval(_SET_ISOLATION, backend) == "read committed"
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


async def _keep_session(_: _Session) -> None:
    """Replaces the pool's RESET ALL, which would cost a round trip and undo the session's isolation."""


_PASSING = (*UNREACHABLE, asyncpg.TransactionRollbackError, asyncpg.PostgresSystemError)


def is_refusal(error: Exception) -> bool:
    """Whether the same write would meet the same error again."""
    return not isinstance(error, _PASSING)


def name_of(error: Exception) -> str:
    """Names an error by its type and constraint. Its message may quote a record or a reply."""
    constraint = getattr(error, "constraint_name", None)
    return f"{type(error).__name__}, {constraint}" if constraint else type(error).__name__
