"""/notifiers: where what needs a person is sent."""

from typing import Any

from fastapi import APIRouter, Response

from centercut_job_mgmt.definitions.exact_route import ExactRoute
from centercut_job_mgmt.definitions.kinds import (
    JOBS,
    Change,
    DefinitionKind,
    DefinitionRow,
    NotifierRow,
    Reference,
    names_only,
)
from centercut_job_mgmt.definitions.store import Store
from centercut_job_mgmt.notifying import sending
from centercut_job_mgmt.notifying.sending import trial
from centercut_shared.contracts.addresses import HIDDEN
from centercut_shared.contracts.attention import Delivery, NamedNotifier, hidden_url
from centercut_shared.contracts.base import Code, Page
from centercut_shared.contracts.problems import Invalid
from centercut_shared.platform.access import Admin, Caller, Viewer
from centercut_shared.platform.database import Connection
from centercut_shared.platform.parameters import Paging
from centercut_shared.platform.runtime import CurrentRuntime

router = APIRouter(prefix="/notifiers", tags=["notifiers"], route_class=ExactRoute)

_TRY_AT_ONCE = """
INSERT INTO deliveries AS d (notifier) VALUES ($1)
ON CONFLICT (notifier) DO UPDATE SET next_at = now(), failures = 0 WHERE NOT d.is_held
"""


async def _try_at_once(transaction: Connection, change: Change) -> None:
    """Makes a saved notifier's messages due now: they need not sit out the pause of a wrong URL."""
    if change.after is not None:
        await transaction.execute(_TRY_AT_ONCE, change.name)


def _for_audit(before: Any, after: Any) -> tuple[Any, Any]:
    changed = "(changed)" if before and after and before["url"] != after["url"] else ""
    return (
        before and before | {"url": hidden_url(before["url"])},
        after and after | {"url": hidden_url(after["url"]) + changed},
    )


NOTIFIERS = DefinitionKind(
    "notifiers",
    "notifier",
    NotifierRow,
    [_try_at_once],
    _for_audit,
    is_own=lambda table, reach: names_only(table.c.spec["jobs"], reach.jobs),
)


def _show(caller: Caller, row: DefinitionRow) -> NamedNotifier:
    notifier = NamedNotifier.from_stored(NOTIFIERS.show(row))
    if not caller.administers_all:
        notifier.url = hidden_url(notifier.url)
    return notifier


@router.get("")
async def list_notifiers(caller: Viewer, store: Store, page: Paging) -> Page[NamedNotifier]:
    rows = await store.page(NOTIFIERS, page)
    return Page[NamedNotifier].of(rows, page, lambda row: _show(caller, row), lambda row: row.position)


@router.get("/{name}")
async def get_notifier(caller: Viewer, store: Store, name: Code) -> NamedNotifier:
    """Only an admin sees more of its URL than the scheme."""
    return _show(caller, await store.get(NOTIFIERS, name))


@router.put("/{name}")
async def put_notifier(
    caller: Admin, store: Store, name: Code, notifier: NamedNotifier, response: Response
) -> NamedNotifier:
    store.must_be_delegated(NOTIFIERS)
    await _check_url(notifier.url)
    spec = NOTIFIERS.spec(name, notifier.model_dump(mode="json"))
    jobs = [Reference("jobs", JOBS, job) for job in notifier.jobs]
    response.status_code = await store.put(NOTIFIERS, name, spec, caller.name, references=jobs)
    return notifier.model_copy(update={"name": name})


async def _check_url(url: str) -> None:
    if HIDDEN in url:
        raise Invalid.field("url", f"has {HIDDEN} in place of a value that only admins see")
    if "${" not in url:  # A variable may be set later.
        try:
            await sending.check(url)
        except sending.Undelivered as error:
            raise Invalid.field("url", str(error)) from None


@router.delete("/{name}", status_code=204)
async def delete_notifier(caller: Admin, store: Store, name: Code) -> None:
    """Deletes a notifier, and its undelivered messages with it."""
    await store.delete(NOTIFIERS, name, caller.name)


@router.post("/{name}/test")
async def send_test_message(_: Admin, store: Store, runtime: CurrentRuntime, name: Code) -> Delivery:
    """Sends a test message now, once, and says what came of it."""
    store.must_be_delegated(NOTIFIERS)
    url = (await store.get(NOTIFIERS, name)).spec["url"]
    try:
        await sending.send(url, trial(name, runtime.settings.admin_url))
    except sending.Undelivered as error:
        return Delivery(delivered=False, text=f"The test message was not delivered: {error}.")
    return Delivery(delivered=True, text="The test message was delivered.")
