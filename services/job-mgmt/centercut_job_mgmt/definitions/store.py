"""Reads and writes definitions of any kind, through SQLModel."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Annotated, Any

import asyncpg
from fastapi import Depends, Request
from sqlalchemy import JSON, ColumnElement, column, exc, insert, table
from sqlalchemy.ext.asyncio import AsyncEngine
from sqlmodel import SQLModel, col, select
from sqlmodel.ext.asyncio.session import AsyncSession

from centercut_job_mgmt.definitions.kinds import Change, Kind, Reference
from centercut_job_mgmt.definitions.tables import DefinitionRow
from centercut_shared.models.base import PageQuery
from centercut_shared.problems import Conflict, Invalid, NotFound, Unavailable

# Changes are rare and short, so they take turns: a check over several definitions cannot be raced.
_TAKE_TURN = """
SELECT set_config('idle_in_transaction_session_timeout', '5s', true),
       pg_advisory_xact_lock(hashtext('centercut definitions'))
"""
_DOCUMENT = JSON(none_as_null=True)
_AUDIT_LOG = table(
    "audit_log",
    *map(column, ("actor", "action", "target")),
    column("before", _DOCUMENT),
    column("after", _DOCUMENT),
)


@dataclass(frozen=True)
class DefinitionStore:
    engine: AsyncEngine

    async def get(self, kind: Kind, name: str) -> DefinitionRow:
        async with self.transaction() as session:
            return await _existing(session, kind, name)

    async def page(self, kind: Kind, page: PageQuery, *where: ColumnElement[bool]) -> Sequence[DefinitionRow]:
        """The rows for `Page.of`, whose cursor is their `position`."""
        position = col(kind.row.position)
        query = select(kind.row).where(position > page.after, *where).order_by(position)
        async with self.transaction() as session:
            return (await session.exec(query.limit(page.rows_to_fetch))).all()

    async def put(
        self,
        kind: Kind,
        name: str,
        spec: Any,
        actor: str,
        *,
        references: Sequence[Reference] = (),
        columns: Mapping[str, object] | None = None,
    ) -> int:
        """Returns the HTTP status: 201 for a new definition, 200 for a replaced one."""
        async with self._turn() as session:
            for reference in references:
                await _must_exist(session, reference)
            blank: dict[str, Any] = {kind.key.name: name, "spec": None}
            row = await session.get(kind.row, name) or kind.row(**blank)
            change = Change(name, row.spec, spec)
            session.add(row.sqlmodel_update({**(columns or {}), "spec": spec}))
            await _conclude(session, kind, change, actor)
        return 201 if change.before is None else 200

    async def delete(self, kind: Kind, name: str, actor: str) -> None:
        try:
            async with self._turn() as session:
                row = await _existing(session, kind, name)
                await _must_be_unused(session, kind, name)
                await session.delete(row)
                await _conclude(session, kind, Change(name, row.spec, None), actor)
        except asyncpg.ForeignKeyViolationError as error:
            raise _in_use(kind, name, f"its {error.as_dict()['table_name']}") from None

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[AsyncSession]:
        try:
            async with AsyncSession(self.engine, expire_on_commit=False) as session, session.begin():
                yield session
        except exc.DBAPIError as error:
            # The driver's own errors are the ones that the app maps to 503 and 422.
            if error.orig and error.orig.__cause__:
                raise error.orig.__cause__ from None
            if error.connection_invalidated:
                raise ConnectionError("The connection to the database is closed.") from error
            raise
        except exc.TimeoutError:
            raise Unavailable("No connection to the database is free.") from None

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[AsyncSession]:
        async with self.transaction() as session:
            await (await session.connection()).exec_driver_sql(_TAKE_TURN)
            yield session


async def _existing(session: AsyncSession, kind: Kind, name: str) -> DefinitionRow:
    if row := await session.get(kind.row, name):
        return row
    raise NotFound(f"There is no {kind.noun} {name}.")


async def _must_exist(session: AsyncSession, reference: Reference) -> None:
    if reference.name is not None and not await session.get(reference.kind.row, reference.name):
        raise Invalid.field(reference.field, f"there is no {reference.kind.noun} {reference.name}")


async def _must_be_unused(session: AsyncSession, kind: Kind, name: str) -> None:
    """The foreign keys would refuse too, but could not say which definitions refer to it."""
    for other in SQLModel.metadata.tables.values():
        for key in other.foreign_keys:
            if key.column is kind.key and key.ondelete is None:
                query = select(next(iter(other.primary_key))).where(key.parent == name).limit(10)
                if names := (await session.exec(query)).all():
                    raise _in_use(kind, name, f"{other.name} {', '.join(map(str, names))}")


def _in_use(kind: Kind, name: str, users: str) -> Conflict:
    return Conflict(f"The {kind.noun} {name} cannot be deleted: it is used by {users.replace('_', ' ')}.")


async def _conclude(session: AsyncSession, kind: Kind, change: Change, actor: str) -> None:
    await session.flush()
    for check in kind.checks:
        await check(session, change)
    action = "create" if change.before is None else "delete" if change.after is None else "replace"
    entry = {"actor": actor, "action": action, "target": f"{kind.path}/{change.name}"}
    await session.exec(insert(_AUDIT_LOG).values(**entry, before=change.before, after=change.after))


async def _store(request: Request) -> DefinitionStore:
    store: DefinitionStore = request.app.state.definitions
    return store


Store = Annotated[DefinitionStore, Depends(_store)]
