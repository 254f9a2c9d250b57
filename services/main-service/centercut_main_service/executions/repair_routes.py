"""The calls under /executions that change what becomes of records."""

from typing import Annotated

from fastapi import APIRouter, Body

from centercut_main_service.executions import control, resolving, rounds, store, turns
from centercut_shared.contracts.execution import (
    Execution,
    Reregistration,
    Resolution,
)
from centercut_shared.platform.access import Operator
from centercut_shared.platform.conditions import AsSeen, NoBody, previewable
from centercut_shared.platform.idempotency import Retry
from centercut_shared.platform.parameters import RowId
from centercut_shared.platform.runtime import Db

router = APIRouter(prefix="/executions", tags=["executions"])


@previewable(router, "/{execution_id}/cancel")
async def cancel(caller: Operator, db: Db, condition: AsSeen, execution_id: RowId, _: NoBody) -> Execution:
    async with db.transaction() as transaction:
        await control.cancel(transaction, execution_id, caller.name, condition)
        return await store.show(transaction, execution_id)


@previewable(router, "/{execution_id}/reregister", status_code=201)
async def reregister(
    caller: Operator,
    condition: AsSeen,
    db: Db,
    retry: Retry,
    execution_id: RowId,
    wanted: Annotated[Reregistration, Body(default_factory=Reregistration)],
) -> Execution:
    """Answers with the next round, which is registered and not started."""

    async def work() -> Execution:
        new_id = await rounds.reregister(transaction, execution_id, caller.name, wanted, condition)
        return await store.show(transaction, new_id)

    async with turns.repairing(db, execution_id) as transaction:
        return await retry.once(transaction, wanted.model_dump_json(), Execution, work)


@previewable(router, "/{execution_id}/resolve")
async def resolve(
    caller: Operator, db: Db, condition: AsSeen, execution_id: RowId, wanted: Resolution
) -> Execution:
    async with turns.repairing(db, execution_id) as transaction:
        await resolving.resolve(transaction, execution_id, caller.name, wanted, condition)
        return await store.show(transaction, execution_id)
