"""List, get, put and delete for every kind of definition but calendars, schedules and notifiers."""

from functools import partial
from typing import Annotated, Any

import jsonschema_rs
from fastapi import APIRouter, Body, Query, Response
from sqlalchemy import ARRAY, Text, any_, literal

from centercut_job_mgmt.access.redaction import definition_for
from centercut_job_mgmt.definitions.exact_route import ExactRoute, exact_response
from centercut_job_mgmt.definitions.kinds import (
    BATCH_JOBS,
    CALENDARS,
    CHAINS,
    DTOS,
    JOBS,
    LAYOUTS,
    ONLINE_SERVICES,
    TRIGGERS,
    DefinitionRow,
    Reference,
)
from centercut_job_mgmt.definitions.store import Store
from centercut_job_mgmt.parsing.dto import compile_schema
from centercut_shared.contracts.base import Code, JobId, Page, check_storable
from centercut_shared.contracts.batch_job import NamedBatchJob
from centercut_shared.contracts.chain import NamedChain, NamedTrigger, Target
from centercut_shared.contracts.job import NamedDto, NamedJob
from centercut_shared.contracts.layout import NamedLayout
from centercut_shared.contracts.online_service import NamedOnlineService
from centercut_shared.contracts.problems import Invalid
from centercut_shared.formats.exact_json import check_json
from centercut_shared.platform.access import Admin, Caller, Viewer
from centercut_shared.platform.parameters import Paging
from centercut_shared.requests.credentials import Definition

online_services = APIRouter(prefix="/online-services", tags=["online services"], route_class=ExactRoute)
dtos = APIRouter(prefix="/dtos", tags=["DTOs"], route_class=ExactRoute)
layouts = APIRouter(prefix="/layouts", tags=["layouts"], route_class=ExactRoute)
jobs = APIRouter(prefix="/jobs", tags=["jobs"], route_class=ExactRoute)
batch_jobs = APIRouter(prefix="/batch-jobs", tags=["batch jobs"], route_class=ExactRoute)
chains = APIRouter(prefix="/chains", tags=["chains"], route_class=ExactRoute)
triggers = APIRouter(prefix="/triggers", tags=["triggers"], route_class=ExactRoute)
ROUTERS = (online_services, dtos, layouts, jobs, batch_jobs, chains, triggers)


def _online_service(caller: Caller, row: DefinitionRow) -> Definition:
    return definition_for(caller, NamedOnlineService.from_stored(ONLINE_SERVICES.show(row)).to_document())


@online_services.get("", response_model=Page[NamedOnlineService])
async def list_online_services(caller: Viewer, store: Store, page: Paging) -> Response:
    rows = await store.page(ONLINE_SERVICES, page)
    return exact_response(
        Page[Definition].of(rows, page, partial(_online_service, caller), lambda row: row.position)
    )


@online_services.get("/{code}", response_model=NamedOnlineService)
async def get_online_service(caller: Viewer, store: Store, code: Code) -> Response:
    """Only an admin sees the values of its headers, of its URLs' queries, and of a credential in its body."""
    return exact_response(_online_service(caller, await store.get(ONLINE_SERVICES, code)))


@online_services.put("/{code}", response_model=NamedOnlineService)
async def put_online_service(
    caller: Admin, store: Store, code: Code, service: NamedOnlineService
) -> Response:
    """A running execution keeps the definition that it read at its start or resume."""
    spec = ONLINE_SERVICES.spec(code, service.to_stored())
    status = await store.put(ONLINE_SERVICES, code, spec, caller.name)
    return exact_response(service.model_copy(update={"code": code}), status)


@online_services.delete("/{code}", status_code=204)
async def delete_online_service(caller: Admin, store: Store, code: Code) -> None:
    await store.delete(ONLINE_SERVICES, code, caller.name)


def _dto(row: DefinitionRow) -> NamedDto:
    return NamedDto(name=getattr(row, DTOS.key.name), json_schema=row.spec)


def _check_dto(schema: dict[str, Any]) -> None:
    try:
        check_storable(schema)
        check_json(schema)
        compile_schema(schema)
    except jsonschema_rs.ValidationError as error:
        raise Invalid.field(".".join(map(str, error.instance_path)) or "body", error.message) from None
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise Invalid.field("body", str(error)) from None
    if schema.get("type", "object") not in ("object", ["object"]):
        raise Invalid.field("type", "must be object: a DTO describes one record")


@dtos.get("", response_model=Page[NamedDto])
async def list_dtos(_: Viewer, store: Store, page: Paging) -> Response:
    rows = await store.page(DTOS, page)
    return exact_response(Page[NamedDto].of(rows, page, _dto, lambda row: row.position))


@dtos.get("/{name}", response_model=dict[str, Any])
async def get_dto(_: Viewer, store: Store, name: Code) -> Response:
    return exact_response(_dto(await store.get(DTOS, name)).json_schema)


@dtos.put("/{name}", response_model=dict[str, Any])
async def put_dto(
    caller: Admin, store: Store, name: Code, schema: Annotated[dict[str, Any], Body()]
) -> Response:
    """The body is the JSON Schema itself. A `$ref` may point only into that schema."""
    _check_dto(schema)
    return exact_response(schema, await store.put(DTOS, name, schema, caller.name))


@dtos.delete("/{name}", status_code=204)
async def delete_dto(caller: Admin, store: Store, name: Code) -> None:
    await store.delete(DTOS, name, caller.name)


def _layout(row: DefinitionRow) -> NamedLayout:
    return NamedLayout.from_stored(LAYOUTS.show(row))


@layouts.get("")
async def list_layouts(_: Viewer, store: Store, page: Paging) -> Page[NamedLayout]:
    return Page[NamedLayout].of(await store.page(LAYOUTS, page), page, _layout, lambda row: row.position)


@layouts.get("/{name}")
async def get_layout(_: Viewer, store: Store, name: Code) -> NamedLayout:
    return _layout(await store.get(LAYOUTS, name))


@layouts.put("/{name}")
async def put_layout(
    caller: Admin, store: Store, name: Code, layout: NamedLayout, response: Response
) -> NamedLayout:
    spec = LAYOUTS.spec(name, layout.model_dump(mode="json"))
    response.status_code = await store.put(LAYOUTS, name, spec, caller.name)
    return layout.model_copy(update={"name": name})


@layouts.delete("/{name}", status_code=204)
async def delete_layout(caller: Admin, store: Store, name: Code) -> None:
    await store.delete(LAYOUTS, name, caller.name)


def _job(caller: Caller, row: DefinitionRow) -> NamedJob:
    job = NamedJob.from_stored(JOBS.show(row))
    return job.model_copy(update=definition_for(caller, {"exec_param": job.exec_param}))


@jobs.get("", response_model=Page[NamedJob])
async def list_jobs(
    caller: Viewer,
    store: Store,
    page: Paging,
    ids: Annotated[list[JobId], Query(alias="id", default_factory=list, max_length=1000)],
    lv2: str | None = None,
    lv3: str | None = None,
) -> Response:
    wanted = {"lv2": lv2, "lv3": lv3}
    filters = [JOBS.table.c.spec[level].as_string() == value for level, value in wanted.items() if value]
    if ids:
        filters.append(JOBS.key == any_(literal(ids, ARRAY(Text))))
    rows = await store.page(JOBS, page, *filters)
    return exact_response(Page[NamedJob].of(rows, page, partial(_job, caller), lambda row: row.position))


@jobs.get("/{job_id}", response_model=NamedJob)
async def get_job(caller: Viewer, store: Store, job_id: JobId) -> Response:
    return exact_response(_job(caller, await store.get(JOBS, job_id)))


@jobs.put("/{job_id}", response_model=NamedJob)
async def put_job(caller: Admin, store: Store, job_id: JobId, job: NamedJob) -> Response:
    """A running execution keeps the definition that it read at its start or resume."""
    if job.undoes == job_id:
        raise Invalid.field("undoes", "must name another job")
    references = {
        "online_service": Reference("online_service", ONLINE_SERVICES, job.online_service),
        "input_dto": Reference("input_dto", DTOS, job.input_dto),
        "layout": Reference("input.layout", LAYOUTS, (job.input and job.input.layout) or None),
        "subsequent_batch_job": Reference(
            "subsequent.batch_job", BATCH_JOBS, job.subsequent.batch_job if job.subsequent else None
        ),
    }
    status = await store.put(
        JOBS,
        job_id,
        JOBS.spec(job_id, job.to_document()),
        caller.name,
        references=[
            *references.values(),
            Reference("calendar", CALENDARS, job.calendar),
            Reference("undoes", JOBS, job.undoes),
        ],
        columns={column: reference.name for column, reference in references.items()},
    )
    return exact_response(job.model_copy(update={"id": job_id}), status)


@jobs.delete("/{job_id}", status_code=204)
async def delete_job(caller: Admin, store: Store, job_id: JobId) -> None:
    """A job that has acceptances stays, as their ledger does. Disable it instead."""
    await store.delete(JOBS, job_id, caller.name)


def _batch_job(caller: Caller, row: DefinitionRow) -> NamedBatchJob:
    job = NamedBatchJob.from_stored(BATCH_JOBS.show(row))
    return job.model_copy(update=definition_for(caller, dict(job)))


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
    uses = {
        target: where for where, target in (*chain.sources(), *chain.members()) if target != f"chain:{name}"
    }
    references = [Reference.to_target(where, target) for target, where in uses.items()]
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
    references = [
        Reference.to_target("target", target),
        *(Reference.to_target("after", one) for one in trigger.after),
    ]
    response.status_code = await store.put(TRIGGERS, target, spec, caller.name, references=references)
    return trigger.model_copy(update={"target": target})


@triggers.delete("/{target}", status_code=204)
async def delete_trigger(caller: Admin, store: Store, target: Target) -> None:
    await store.delete(TRIGGERS, target, caller.name)
