"""/batch-jobs, /chains and /triggers."""

from fastapi import APIRouter, Response

from centercut_job_mgmt.access.redaction import definition_for
from centercut_job_mgmt.definitions.exact_route import ExactRoute
from centercut_job_mgmt.definitions.kinds import BATCH_JOBS, Reference
from centercut_job_mgmt.definitions.store import Store
from centercut_job_mgmt.definitions.tables import DefinitionRow
from centercut_job_mgmt.flows.kinds import CHAINS, TARGET_KINDS, TRIGGERS
from centercut_shared.contracts.base import Code, Page
from centercut_shared.contracts.batch_job import NamedBatchJob
from centercut_shared.contracts.chain import NamedChain, NamedTrigger, Target, TargetName
from centercut_shared.platform.access import Admin, Caller, Viewer
from centercut_shared.platform.parameters import Paging

batch_jobs = APIRouter(prefix="/batch-jobs", tags=["batch jobs"], route_class=ExactRoute)
chains = APIRouter(prefix="/chains", tags=["chains"], route_class=ExactRoute)
triggers = APIRouter(prefix="/triggers", tags=["triggers"], route_class=ExactRoute)


def _reference(field: str, target: str) -> Reference:
    kind, name = TargetName.of(target)
    return Reference(field, TARGET_KINDS[kind], name)


def _batch_job(caller: Caller, row: DefinitionRow) -> NamedBatchJob:
    job = NamedBatchJob.from_stored(BATCH_JOBS.show(row))
    return job.model_copy(update=definition_for(caller, {"url": job.url, "headers": job.headers}))


@batch_jobs.get("")
async def list_batch_jobs(caller: Viewer, store: Store, page: Paging) -> Page[NamedBatchJob]:
    rows = await store.page(BATCH_JOBS, page)
    return Page[NamedBatchJob].of(rows, page, lambda row: _batch_job(caller, row), lambda row: row.position)


@batch_jobs.get("/{name}")
async def get_batch_job(caller: Viewer, store: Store, name: Code) -> NamedBatchJob:
    return _batch_job(caller, await store.get(BATCH_JOBS, name))


@batch_jobs.put("/{name}")
async def put_batch_job(
    caller: Admin, store: Store, name: Code, job: NamedBatchJob, response: Response
) -> NamedBatchJob:
    """Each launch reads the definition anew."""
    spec = BATCH_JOBS.spec(name, job.model_dump(mode="json", exclude=None if job.headers else {"headers"}))
    response.status_code = await store.put(BATCH_JOBS, name, spec, caller.name)
    return job.model_copy(update={"id": name})


@batch_jobs.delete("/{name}", status_code=204)
async def delete_batch_job(caller: Admin, store: Store, name: Code) -> None:
    await store.delete(BATCH_JOBS, name, caller.name)


@chains.get("")
async def list_chains(_: Viewer, store: Store, page: Paging) -> Page[NamedChain]:
    rows = await store.page(CHAINS, page)
    return Page[NamedChain].of(
        rows, page, lambda row: NamedChain.from_stored(CHAINS.show(row)), lambda row: row.position
    )


@chains.get("/{name}")
async def get_chain(_: Viewer, store: Store, name: Code) -> NamedChain:
    return NamedChain.from_stored(CHAINS.show(await store.get(CHAINS, name)))


@chains.put("/{name}")
async def put_chain(
    caller: Admin, store: Store, name: Code, chain: NamedChain, response: Response
) -> NamedChain:
    """A run keeps the steps that it read at its start, also when it is resumed."""
    spec = CHAINS.spec(name, chain.model_dump(mode="json"))
    # A chain that names itself is reported as a cycle, whether it exists yet or not.
    uses = {target: where for where, target in chain.members() if target != f"chain:{name}"}
    references = [_reference(where, target) for target, where in uses.items()]
    response.status_code = await store.put(CHAINS, name, spec, caller.name, references=references)
    return chain.model_copy(update={"id": name})


@chains.delete("/{name}", status_code=204)
async def delete_chain(caller: Admin, store: Store, name: Code) -> None:
    await store.delete(CHAINS, name, caller.name)


@triggers.get("")
async def list_triggers(_: Viewer, store: Store, page: Paging) -> Page[NamedTrigger]:
    rows = await store.page(TRIGGERS, page)
    return Page[NamedTrigger].of(
        rows, page, lambda row: NamedTrigger.from_stored(TRIGGERS.show(row)), lambda row: row.position
    )


@triggers.get("/{target}")
async def get_trigger(_: Viewer, store: Store, target: Target) -> NamedTrigger:
    return NamedTrigger.from_stored(TRIGGERS.show(await store.get(TRIGGERS, target)))


@triggers.put("/{target}")
async def put_trigger(
    caller: Admin, store: Store, target: Target, trigger: NamedTrigger, response: Response
) -> NamedTrigger:
    """When `after` changes, only runs that begin from then on count."""
    spec = TRIGGERS.spec(target, trigger.model_dump(mode="json"))
    references = [_reference("target", target), *(_reference("after", one) for one in trigger.after)]
    response.status_code = await store.put(TRIGGERS, target, spec, caller.name, references=references)
    return trigger.model_copy(update={"target": target})


@triggers.delete("/{target}", status_code=204)
async def delete_trigger(caller: Admin, store: Store, target: Target) -> None:
    await store.delete(TRIGGERS, target, caller.name)
