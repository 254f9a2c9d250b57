"""Reads and writes definitions of any kind. SQLModel builds the statements, and the one pool runs them."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Annotated, Any

import asyncpg
from fastapi import Depends, Request
from sqlalchemy import ColumnElement, delete
from sqlalchemy.dialects.postgresql import insert
from sqlmodel import SQLModel, col, select

from centercut_job_mgmt.definitions.kinds import Change, DefinitionKind, Reference
from centercut_job_mgmt.definitions.tables import DefinitionRow, fetch
from centercut_job_mgmt.definitions.versions import Versions
from centercut_shared.contracts.base import PageQuery
from centercut_shared.contracts.problems import Conflict, Invalid, NotFound, ProblemCode
from centercut_shared.platform.audit import audit
from centercut_shared.platform.database import Connection, Database, Queryable
from centercut_shared.platform.runtime import Db

# Changes are rare and short, so they go one at a time: a check over several definitions cannot be raced.
_LOCK_DEFINITIONS = "SELECT pg_advisory_xact_lock(hashtext('centercut definitions'))"


@dataclass(frozen=True)
class DefinitionStore:
    db: Database
    versions: Versions

    async def get(self, kind: DefinitionKind, name: str) -> DefinitionRow:
        # First: a tag that is older than the content only costs a 412.
        await self.versions.tell(self.db, kind, name)
        return await existing(self.db, kind, name)

    async def page(
        self, kind: DefinitionKind, page: PageQuery, *where: ColumnElement[bool]
    ) -> Sequence[DefinitionRow]:
        """The rows for `Page.of`, whose cursor is their `position`."""
        position = col(kind.row.position)
        query = select(kind.row).where(position > page.after, *where).order_by(position)
        return [kind.row(**row) for row in await fetch(self.db, query.limit(page.rows_to_fetch))]

    async def put(
        self,
        kind: DefinitionKind,
        name: str,
        spec: Any,
        actor: str,
        *,
        references: Sequence[Reference] = (),
        columns: Mapping[str, object] | None = None,
    ) -> int:
        """Returns the HTTP status: 201 for a new definition, 200 for a replaced one."""
        values = {**(columns or {}), "spec": spec}
        write = insert(kind.table).values({kind.key.name: name, **values})
        async with self._change() as transaction:
            await self.versions.check(transaction, kind, name)
            for reference in references:
                await _must_exist(transaction, reference)
            before = await _find(transaction, kind, name)
            await fetch(transaction, write.on_conflict_do_update(index_elements=[kind.key], set_=values))
            await _conclude(transaction, kind, Change(name, before and before.spec, spec), actor)
            await self.versions.tell(transaction, kind, name)
        return 201 if before is None else 200

    async def delete(self, kind: DefinitionKind, name: str, actor: str) -> None:
        try:
            async with self._change() as transaction:
                row = await existing(transaction, kind, name)
                await self.versions.check(transaction, kind, name)
                await _must_be_unused(transaction, kind, name)
                await fetch(transaction, delete(kind.table).where(kind.key == name))
                await _conclude(transaction, kind, Change(name, row.spec, None), actor)
        except asyncpg.ForeignKeyViolationError as error:
            raise _in_use(kind, name, f"its {error.as_dict()['table_name']}") from None

    @asynccontextmanager
    async def _change(self) -> AsyncIterator[Connection]:
        async with self.db.transaction() as transaction:
            await transaction.execute(_LOCK_DEFINITIONS)
            yield transaction


async def _find(db: Queryable, kind: DefinitionKind, name: str) -> DefinitionRow | None:
    rows = await fetch(db, select(kind.row).where(kind.key == name))
    return kind.row(**rows[0]) if rows else None


async def existing(db: Queryable, kind: DefinitionKind, name: str) -> DefinitionRow:
    if row := await _find(db, kind, name):
        return row
    raise NotFound(f"There is no {kind.noun} {name}.")


async def _must_exist(transaction: Connection, reference: Reference) -> None:
    if reference.name is not None and not await _find(transaction, reference.kind, reference.name):
        raise Invalid.field(reference.field, f"there is no {reference.kind.noun} {reference.name}")


async def _must_be_unused(transaction: Connection, kind: DefinitionKind, name: str) -> None:
    """The foreign keys would refuse too, but could not say which definitions refer to it."""
    for other in SQLModel.metadata.tables.values():
        for key in other.foreign_keys:
            if key.column is kind.key and key.ondelete is None:
                query = select(next(iter(other.primary_key))).where(key.parent == name).limit(10)
                if users := await fetch(transaction, query):
                    raise _in_use(kind, name, f"{other.name} {', '.join(user[0] for user in users)}")


def _in_use(kind: DefinitionKind, name: str, users: str) -> Conflict:
    return Conflict(
        ProblemCode.IN_USE,
        f"The {kind.noun} {name} cannot be deleted: it is used by {users.replace('_', ' ')}.",
    )


async def _conclude(transaction: Connection, kind: DefinitionKind, change: Change, actor: str) -> None:
    for check in kind.checks:
        await check(transaction, change)
    action = "create" if change.before is None else "delete" if change.after is None else "replace"
    target = f"{kind.path}/{change.name}"
    before, after = kind.audited(change.before, change.after)
    await audit(transaction, actor, action, target, before=before, after=after)


async def _store(db: Db, request: Request) -> DefinitionStore:
    return DefinitionStore(db, Versions(request))


Store = Annotated[DefinitionStore, Depends(_store)]
