"""Reads and writes definitions of any kind. SQLModel builds the statements, and the one pool runs them."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Annotated, Any

import asyncpg
from asyncpg import Record
from fastapi import Depends, Request
from sqlalchemy import (
    ClauseElement,
    ColumnElement,
    Text,
    delete,
    literal_column,
)
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.dialects.postgresql.asyncpg import PGDialect_asyncpg
from sqlalchemy.sql.compiler import SQLCompiler
from sqlmodel import col, select

from centercut_job_mgmt.definitions import checks
from centercut_job_mgmt.definitions.kinds import TRIGGERS, Change, DefinitionKind, DefinitionRow, Reference
from centercut_shared.contracts.base import PageQuery
from centercut_shared.contracts.problems import Changed, Conflict, Forbidden, Invalid, NotFound, ProblemCode
from centercut_shared.platform.audit import audit
from centercut_shared.platform.conditions import has_tag
from centercut_shared.platform.database import Connection, Database, Queryable
from centercut_shared.platform.departments import Reach, Within, concerns_everyone
from centercut_shared.platform.runtime import Db

# Changes are rare and short, so they go one at a time: a check over several definitions cannot be raced.
_LOCK_DEFINITIONS = "SELECT pg_advisory_xact_lock(hashtext('centercut definitions'))"
_DIALECT = PGDialect_asyncpg()  # type: ignore[no-untyped-call]


async def fetch(db: Queryable, statement: ClauseElement) -> list[Record]:
    compiled = statement.compile(dialect=_DIALECT)
    assert isinstance(compiled, SQLCompiler)
    return await db.fetch(compiled.string, *(compiled.params[name] for name in compiled.positiontup or ()))


# The transaction that last wrote the row. A hash of the content would let a viewer guess at hidden values.
_VERSION = literal_column("xmin::text", Text)


@dataclass(frozen=True)
class Versions:
    """A definition's ETag, and the conditions that a PUT or DELETE may set on it."""

    request: Request

    async def tell(self, db: Queryable, kind: DefinitionKind, name: str) -> None:
        """Leaves the ETag for `ExactRoute`, which puts it in the answer."""
        self.request.state.etag = await _etag(db, kind, name)

    async def check(self, transaction: Queryable, kind: DefinitionKind, name: str) -> None:
        one_of, none_of = map(self.request.headers.get, ("if-match", "if-none-match"))
        etag = await _etag(transaction, kind, name)
        if one_of is not None and not has_tag(one_of, etag):
            raise Changed(
                f"The {kind.noun} {name} has been {'changed' if etag else 'deleted'} since it was read."
            )
        if none_of is not None and has_tag(none_of, etag):
            raise Changed(f"There is already a {kind.noun} {name}.")


async def _etag(db: Queryable, kind: DefinitionKind, name: str) -> str | None:
    rows = await fetch(db, select(_VERSION).select_from(kind.table).where(kind.key == name))
    return f'"{rows[0][0]}"' if rows else None


@dataclass(frozen=True)
class DefinitionStore:
    """The definitions as one caller sees them: those of other departments do not exist."""

    db: Database
    versions: Versions
    reach: Reach

    async def get(self, kind: DefinitionKind, name: str) -> DefinitionRow:
        # First: a tag that is older than the content only costs a 412.
        await self.versions.tell(self.db, kind, name)
        return await existing(self.db, kind, name, *self._own(kind))

    async def page(
        self, kind: DefinitionKind, page: PageQuery, *where: ColumnElement[bool]
    ) -> Sequence[DefinitionRow]:
        """The rows for `Page.of`, whose cursor is their `position`."""
        position = col(kind.row.position)
        query = select(kind.row).where(position > page.after, *where, *self._own(kind)).order_by(position)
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
        """Stores a definition, and gives the HTTP status: 201 for a new one, 200 for a replaced one."""
        values = {**(columns or {}), "spec": spec}
        write = insert(kind.table).values({kind.key.name: name, **values})
        async with self._change(kind) as transaction:
            before = await _find(transaction, kind, name, *self._own(kind))
            change = Change(name, before and before.spec, spec, actor)
            if self.reach.lv2:
                await _must_stay_within(transaction, kind, change, self.reach.lv2)
            await self.versions.check(transaction, kind, name)
            for reference in references:
                # What someone with no limit has chosen for it may stay.
                own = () if change.keeps(reference) else self._own(reference.kind)
                await _must_exist(transaction, reference, *own)
            await fetch(transaction, write.on_conflict_do_update(index_elements=[kind.key], set_=values))
            await _conclude(transaction, kind, change)
            await self.versions.tell(transaction, kind, name)
        return 201 if before is None else 200

    async def delete(self, kind: DefinitionKind, name: str, actor: str) -> None:
        try:
            async with self._change(kind) as transaction:
                row = await existing(transaction, kind, name, *self._own(kind))
                await self.versions.check(transaction, kind, name)
                await checks.must_be_unused(transaction, kind, name, self.reach)
                await fetch(transaction, delete(kind.table).where(kind.key == name))
                await _conclude(transaction, kind, Change(name, row.spec, None, actor))
        except asyncpg.ForeignKeyViolationError as error:
            raise checks.in_use(kind, name, [f"its {error.as_dict()['table_name']}"]) from None

    def _own(self, kind: DefinitionKind) -> Sequence[ColumnElement[bool]]:
        return [kind.is_own(kind.table, self.reach)] if self.reach.lv2 else []

    def must_be_delegated(self, kind: DefinitionKind) -> None:
        if self.reach.lv2 and not kind.is_delegated:
            raise concerns_everyone(self.reach.lv2)

    @asynccontextmanager
    async def _change(self, kind: DefinitionKind) -> AsyncIterator[Connection]:
        self.must_be_delegated(kind)
        async with self.db.transaction() as transaction:
            await transaction.execute(_LOCK_DEFINITIONS)
            yield transaction


async def _find(
    db: Queryable, kind: DefinitionKind, name: str, *where: ColumnElement[bool]
) -> DefinitionRow | None:
    rows = await fetch(db, select(kind.row).where(kind.key == name, *where))
    return kind.row(**rows[0]) if rows else None


async def existing(
    db: Queryable, kind: DefinitionKind, name: str, *where: ColumnElement[bool]
) -> DefinitionRow:
    if row := await _find(db, kind, name, *where):
        return row
    raise NotFound(f"There is no {kind.noun} {name}.")


async def _must_exist(transaction: Connection, reference: Reference, *where: ColumnElement[bool]) -> None:
    if reference.name is not None and not await _find(transaction, reference.kind, reference.name, *where):
        raise Invalid.field(reference.field, f"there is no {reference.kind.noun} {reference.name}")


async def _must_stay_within(
    transaction: Connection, kind: DefinitionKind, change: Change, lv2: Sequence[str]
) -> None:
    """Refuses a limited admin's PUT that would take over another department's name, or leave its own."""
    if kind is not TRIGGERS and change.after.get("lv2") not in lv2:
        raise Forbidden(f"Nothing was saved. Your token is limited, so lv2 must be {' or '.join(lv2)}.")
    if change.before is None and (
        await _find(transaction, kind, change.name)
        or await checks.was_anothers(transaction, kind, change.name, lv2)
    ):
        raise Conflict(
            ProblemCode.NAME_TAKEN,
            f"Nothing was saved. The {kind.noun} {change.name} is not yours to define.",
        )


async def _conclude(transaction: Connection, kind: DefinitionKind, change: Change) -> None:
    """Checks a change that has been written, and enters it in the audit log."""
    await checks.must_fit_the_others(transaction, kind, change)
    for check in kind.checks:
        await check(transaction, change)
    action = "create" if change.before is None else "delete" if change.after is None else "replace"
    target = f"{kind.path}/{change.name}"
    before, after = kind.audited(change.before, change.after)
    await audit(transaction, change.author, action, target, before=before, after=after)


async def _store(db: Db, request: Request, reach: Within) -> DefinitionStore:
    return DefinitionStore(db, Versions(request), reach)


Store = Annotated[DefinitionStore, Depends(_store)]
