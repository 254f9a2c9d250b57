"""The kinds of definition: their tables, and what tells one kind from another."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from sqlalchemy import (
    ARRAY,
    JSON,
    BigInteger,
    Column,
    ColumnElement,
    DateTime,
    FetchedValue,
    Table,
    Text,
    and_,
    any_,
    cast,
    exists,
    func,
    literal,
    literal_column,
    or_,
)
from sqlalchemy.dialects.postgresql import JSONB
from sqlmodel import Field, SQLModel

from centercut_job_mgmt.access.redaction import for_audit
from centercut_shared.contracts.base import Storable
from centercut_shared.contracts.batch_job import BatchJob
from centercut_shared.contracts.chain import TargetKind, TargetName
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.problems import Invalid, NotUnderstood
from centercut_shared.platform.database import Connection, load_queries
from centercut_shared.platform.departments import Reach
from centercut_shared.requests.credentials import literal_credentials

SQL = load_queries(__file__)

# What to do in place of typing a credential into each field.
_INSTEAD = {
    "headers": "write ${CENTERCUT_SECRET_NAME}",
    "body": "write ${CENTERCUT_SECRET_NAME}",
    "batch": "write ${CENTERCUT_SECRET_NAME}",
    "exec_param": "write ${CENTERCUT_SECRET_NAME} in the online service's body",
    "command": "give it to the container as a variable, through the pod template",
}


class DefinitionRow(SQLModel):
    """A stored definition. Each table adds its name as the primary key, and a column for each reference.

    The migrations create the tables, and a test keeps the two alike.
    """

    position: int = Field(
        default=None, sa_type=BigInteger, sa_column_kwargs={"server_default": FetchedValue()}
    )
    spec: Any = Field(sa_type=JSON, nullable=False)


class OnlineServiceRow(DefinitionRow, table=True):
    __tablename__ = "online_services"

    code: str = Field(primary_key=True, sa_type=Text)


class DtoRow(DefinitionRow, table=True):
    __tablename__ = "dtos"

    name: str = Field(primary_key=True, sa_type=Text)


class LayoutRow(DefinitionRow, table=True):
    __tablename__ = "layouts"

    name: str = Field(primary_key=True, sa_type=Text)


class NotifierRow(DefinitionRow, table=True):
    __tablename__ = "notifiers"

    name: str = Field(primary_key=True, sa_type=Text)


class CalendarRow(DefinitionRow, table=True):
    __tablename__ = "calendars"

    name: str = Field(primary_key=True, sa_type=Text)


class ScheduleRow(DefinitionRow, table=True):
    __tablename__ = "schedules"

    name: str = Field(primary_key=True, sa_type=Text)


class BatchJobRow(DefinitionRow, table=True):
    __tablename__ = "batch_jobs"

    id: str = Field(primary_key=True, sa_type=Text)


class JobRow(DefinitionRow, table=True):
    __tablename__ = "jobs"

    id: str = Field(primary_key=True, sa_type=Text)
    online_service: str = Field(foreign_key="online_services.code", sa_type=Text)
    input_dto: str | None = Field(foreign_key="dtos.name", sa_type=Text)
    subsequent_batch_job: str | None = Field(foreign_key="batch_jobs.id", sa_type=Text)
    layout: str | None = Field(foreign_key="layouts.name", sa_type=Text)


class ChainRow(DefinitionRow, table=True):
    __tablename__ = "chains"

    id: str = Field(primary_key=True, sa_type=Text)


class TriggerRow(DefinitionRow, table=True):
    __tablename__ = "triggers"

    target: str = Field(primary_key=True, sa_type=Text)
    made_at: datetime = Field(
        default=None, sa_type=DateTime(timezone=True), sa_column_kwargs={"server_default": FetchedValue()}
    )


@dataclass(frozen=True)
class Change:
    """A PUT or DELETE. `before` is None for a new definition, and `after` for a deleted one."""

    name: str
    before: Any
    after: Any
    author: str

    def keeps(self, reference: "Reference") -> bool:
        """Whether the field that holds the reference is wholly as it was."""
        field = reference.field.partition(".")[0]
        return bool(self.before) and field in self.after and self.before.get(field) == self.after[field]


Check = Callable[[Connection, Change], Awaitable[None]]


def _texts(values: Sequence[str] | None) -> ColumnElement[Any]:
    return literal(values, ARRAY(Text))


def _text_of(table: Table, field: str) -> ColumnElement[Any]:
    """The name is no parameter, or the index on that field would not be used."""
    return table.c.spec.op("->>")(literal_column(f"'{field}'"))


def _by_own_lv2(table: Table, reach: Reach) -> ColumnElement[bool]:
    return _text_of(table, "lv2") == any_(_texts(reach.lv2))


def _used_by_own_job(column: str) -> Callable[[Table, Reach], ColumnElement[bool]]:
    jobs = SQLModel.metadata.tables["jobs"]
    return lambda table, reach: exists().where(jobs.c[column] == table.c.name, _by_own_lv2(jobs, reach))


def names_only(names: ColumnElement[Any], own: Sequence[str] | None) -> ColumnElement[bool]:
    """Whether a JSON list has some names, and all are among `own`."""
    listed = cast(names, JSONB)
    return and_(func.jsonb_array_length(listed) > 0, listed.contained_by(func.to_jsonb(_texts(own))))


def _links_own_targets(table: Table, reach: Reach) -> ColumnElement[bool]:
    return and_(
        table.c.target == any_(_texts(reach.targets)), names_only(table.c.spec["after"], reach.targets)
    )


@dataclass(frozen=True)
class DefinitionKind:
    path: str
    noun: str
    row: type[DefinitionRow]
    # Run in the transaction of every PUT and DELETE, after the row is written. Raising undoes it.
    checks: list[Check] = field(default_factory=list)
    # Gives what the audit log keeps of a change's before and after. Raising undoes the change.
    audited: Callable[[Any, Any], tuple[Any, Any]] = lambda before, after: (before, after)
    # The condition on its table under which a limited caller sees a row.
    is_own: Callable[[Table, Reach], ColumnElement[bool]] = _by_own_lv2
    # Whether a limited admin may change its own. The other kinds reach the installation's secrets and
    # machines, or serve several departments.
    is_delegated: bool = False

    @property
    def table(self) -> Table:
        return SQLModel.metadata.tables[str(self.row.__tablename__)]

    @property
    def key(self) -> Column[str]:
        (column,) = self.table.primary_key
        return column

    def show(self, row: DefinitionRow) -> dict[str, Any]:
        return {self.key.name: getattr(row, self.key.name), **row.spec}

    def spec(self, name: str, document: dict[str, Any]) -> dict[str, Any]:
        """The inverse of `show`: a PUT may repeat the name, so that it can send back what it got."""
        spec = dict(document)
        if (repeated := spec.pop(self.key.name, None)) not in (None, name):
            raise Invalid.field(self.key.name, f"is {repeated}, but the path names {name}")
        return spec


@dataclass(frozen=True)
class Reference:
    """A field of one definition that names another, which must exist."""

    field: str
    kind: DefinitionKind
    name: str | None

    @classmethod
    def to_target(cls, field: str, target: str) -> Self:
        kind, name = TargetName.of(target)
        return cls(field, TARGET_KINDS[kind], name)


def _without_credentials(model: type[Storable]) -> Callable[[Any, Any], tuple[Any, Any]]:
    """Refuses a change that brings a literal credential, and gives its before and after for the audit log."""

    def as_shown(spec: Any) -> Any:
        with suppress(NotUnderstood):
            return spec and model.from_stored(spec).to_document()
        return spec

    def guard(before: Any, after: Any) -> tuple[Any, Any]:
        before, after = as_shown(before), as_shown(after)
        # One that was stored before they were refused may stay, so that the rest can still be edited.
        if new := literal_credentials(after or {}) - literal_credentials(before or {}):
            (field, *_, name), _ = min(new)
            raise Invalid.field(field, f"{name} is a credential, which is never stored; {_INSTEAD[field]}")
        return for_audit(before, after)

    return guard


async def _count_afresh_when_changed(transaction: Connection, change: Change) -> None:
    """Makes a trigger forget the runs that it has seen, but only if its upstreams have changed."""
    if change.before and change.after and set(change.before["after"]) != set(change.after["after"]):
        await transaction.execute(
            "UPDATE triggers SET made_at = clock_timestamp() WHERE target = $1", change.name
        )


def _is_own_calendar(table: Table, reach: Reach) -> ColumnElement[bool]:
    users = (SQLModel.metadata.tables[name] for name in ("jobs", "schedules"))
    return or_(
        *(exists().where(_text_of(one, "calendar") == table.c.name, _by_own_lv2(one, reach)) for one in users)
    )


async def _restart_schedule(transaction: Connection, change: Change) -> None:
    if change.after and change.after != change.before:
        lv2, target = change.after.get("lv2"), change.after["target"]
        if lv2 is not None and await transaction.fetchval(SQL["lv2_of"], *TargetName.of(target)) != lv2:
            raise Invalid.field("target", f"must have the schedule's lv2, {lv2}")
        await transaction.execute(SQL["track_schedule"], change.name)
        was_enabled = bool(change.before and change.before["enabled"])
        await transaction.execute(SQL["restart_schedules"], change.name, None, was_enabled)


async def _restart_its_schedules(transaction: Connection, change: Change) -> None:
    if change.after and change.after != change.before:
        await transaction.execute(SQL["restart_schedules"], None, change.name, True)


ONLINE_SERVICES = DefinitionKind(
    "online-services", "online service", OnlineServiceRow, audited=_without_credentials(OnlineService)
)
DTOS = DefinitionKind("dtos", "DTO", DtoRow, is_own=_used_by_own_job("input_dto"))
LAYOUTS = DefinitionKind("layouts", "layout", LayoutRow, is_own=_used_by_own_job("layout"))
BATCH_JOBS = DefinitionKind("batch-jobs", "batch job", BatchJobRow, audited=_without_credentials(BatchJob))
JOBS = DefinitionKind("jobs", "job", JobRow, audited=_without_credentials(Job), is_delegated=True)
CHAINS = DefinitionKind("chains", "chain", ChainRow, is_delegated=True)
TRIGGERS = DefinitionKind(
    "triggers",
    "trigger",
    TriggerRow,
    [_count_afresh_when_changed],
    is_own=_links_own_targets,
    is_delegated=True,
)
CALENDARS = DefinitionKind(
    "calendars", "calendar", CalendarRow, [_restart_its_schedules], is_own=_is_own_calendar
)
SCHEDULES = DefinitionKind("schedules", "schedule", ScheduleRow, [_restart_schedule], is_delegated=True)
TARGET_KINDS: dict[TargetKind, DefinitionKind] = {"job": JOBS, "batch": BATCH_JOBS, "chain": CHAINS}
