from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from fastapi import APIRouter, FastAPI

from centercut_job_mgmt.acceptances import routes as acceptances
from centercut_job_mgmt.acceptances.purge import (
    clear_expired_output,
    forget_old_idempotency_keys,
    purge_expired,
)
from centercut_job_mgmt.access import routes as access
from centercut_job_mgmt.definitions import dtos, jobs, online_services
from centercut_job_mgmt.definitions.store import DefinitionStore
from centercut_job_mgmt.flows import routes as flows
from centercut_shared.loops import in_background, repeat
from centercut_shared.orm import create_engine
from centercut_shared.runtime import Runtime, Service

CLEAN_UP_EVERY_S = 600

router = APIRouter()
router.include_router(online_services.router)
router.include_router(dtos.router)
router.include_router(jobs.router)
router.include_router(acceptances.router)
router.include_router(flows.router)
router.include_router(access.router)


@asynccontextmanager
async def lifespan(app: FastAPI, runtime: Runtime) -> AsyncIterator[None]:
    engine = create_engine(runtime.settings)
    app.state.definitions = DefinitionStore(engine)
    chores = [repeat(partial(forget_old_idempotency_keys, runtime.db), CLEAN_UP_EVERY_S)]
    if days := runtime.settings.retention_days:
        every_s = min(CLEAN_UP_EVERY_S, days * 86400)
        chores.append(repeat(partial(purge_expired, runtime.db, days), every_s))
        chores.append(repeat(partial(clear_expired_output, runtime.db, days), every_s))
    try:
        async with in_background(*chores):
            yield
    finally:
        await engine.dispose()


service = Service("job-mgmt", router, lifespan)
