"""Notes who changes where a job's records go, and in which fields, for whoever approves its files.

An approver may not see the value of a header or a query, so only this tells them that it is another now.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from centercut_job_mgmt.definitions.kinds import Change
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.problems import NotUnderstood
from centercut_shared.lifecycle.destination import destination_of
from centercut_shared.platform.database import Connection, load_queries

SQL = load_queries(__file__)


async def note_change_of_job(transaction: Connection, change: Change) -> None:
    if change.before and change.after:
        before, after = [
            (job, await transaction.fetchval(SQL["service"], job["online_service"]))
            for job in (change.before, change.after)
        ]
        await _note(transaction, change.name, change.author, before, after)


async def note_change_of_service(transaction: Connection, change: Change) -> None:
    if change.before and change.after:
        for job_id, job in await transaction.fetch(SQL["jobs_of_service"], change.name):
            await _note(transaction, job_id, change.author, (job, change.before), (job, change.after))


async def _note(
    transaction: Connection, job_id: str, author: str, before: tuple[Any, Any], after: tuple[Any, Any]
) -> None:
    """Takes the stored job and service, as they were and as they are."""
    fields = ["fields of a newer release"]
    with suppress(NotUnderstood):
        was, now = (
            destination_of(Job.from_stored(j), OnlineService.from_stored(s)) for j, s in (before, after)
        )
        fields = list(_changed_fields(was, now))
    if fields:
        await transaction.execute(SQL["note"], job_id, author, fields)


def _changed_fields(was: dict[str, Any], now: dict[str, Any]) -> Iterator[str]:
    for field in _differing(was, now):
        if field == "headers":
            yield from (f"header {name}" for name in _differing(was.get(field, {}), now.get(field, {})))
        elif field == "url" and was[field].partition("?")[0] == now[field].partition("?")[0]:
            yield "query of url"
        else:
            yield field


def _differing(was: dict[str, Any], now: dict[str, Any]) -> list[str]:
    # As text, since the order of a body's fields counts, and so does 1 against true.
    return [name for name in was | now if repr(was.get(name)) != repr(now.get(name))]
