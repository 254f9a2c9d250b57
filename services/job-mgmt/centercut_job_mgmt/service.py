from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, FastAPI

from centercut_job_mgmt.acceptances import routes as acceptances
from centercut_job_mgmt.definitions import dtos, jobs, online_services
from centercut_job_mgmt.definitions.store import DefinitionStore
from centercut_shared.orm import create_engine
from centercut_shared.runtime import Runtime, Service

router = APIRouter()
router.include_router(online_services.router)
router.include_router(dtos.router)
router.include_router(jobs.router)
router.include_router(acceptances.router)


@asynccontextmanager
async def lifespan(app: FastAPI, runtime: Runtime) -> AsyncIterator[None]:
    engine = create_engine(runtime.settings)
    app.state.definitions = DefinitionStore(engine)
    try:
        yield
    finally:
        await engine.dispose()


service = Service("job-mgmt", router, lifespan)
