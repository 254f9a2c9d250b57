from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from fastapi import FastAPI

from centercut_job_mgmt.access import audit_log, tokens
from centercut_job_mgmt.approval import routes as approval
from centercut_job_mgmt.approval.changes import note_change_of_job, note_change_of_service
from centercut_job_mgmt.approval.deciding import keep_files_waiting
from centercut_job_mgmt.definitions import routes as definitions
from centercut_job_mgmt.definitions import timing
from centercut_job_mgmt.definitions.kinds import JOBS, ONLINE_SERVICES
from centercut_job_mgmt.intake import erasing
from centercut_job_mgmt.intake import routes as intake
from centercut_job_mgmt.intake.purge import (
    Retention,
    forget_old_idempotency_keys,
)
from centercut_job_mgmt.notifying import routes as notifiers
from centercut_job_mgmt.notifying.courier import Courier
from centercut_job_mgmt.reconciliation import routes as reconciliation
from centercut_shared.platform.loops import in_background, repeat
from centercut_shared.platform.runtime import Runtime, Service

CLEAN_UP_EVERY_S = 600
LOOK_AT_RETENTION_S = 5

ROUTERS = (
    *definitions.ROUTERS,
    *timing.ROUTERS,
    intake.router,
    erasing.router,
    approval.router,
    reconciliation.router,
    notifiers.router,
    tokens.router,
    audit_log.router,
)

# Not in the modules of their routes, which may be loaded later.
JOBS.checks.extend([keep_files_waiting, note_change_of_job])
ONLINE_SERVICES.checks.append(note_change_of_service)


@asynccontextmanager
async def lifespan(_: FastAPI, runtime: Runtime) -> AsyncIterator[None]:
    tasks = [repeat(partial(forget_old_idempotency_keys, runtime.db), CLEAN_UP_EVERY_S)]
    tasks.append(Courier(runtime.db, runtime.settings).run())
    tasks.append(repeat(Retention(runtime.db, runtime.settings.retention_days).keep, LOOK_AT_RETENTION_S))
    async with in_background(*tasks):
        yield


service = Service("job-mgmt", ROUTERS, lifespan)
