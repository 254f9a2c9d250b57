"""/dtos: JSON Schemas that type and check a job's records."""

from typing import Annotated, Any

import jsonschema_rs
from fastapi import APIRouter, Body, Response

from centercut_job_mgmt.definitions.exact_route import ExactRoute, exact_response
from centercut_job_mgmt.definitions.kinds import DTOS
from centercut_job_mgmt.definitions.store import Store
from centercut_job_mgmt.definitions.tables import DefinitionRow
from centercut_job_mgmt.intake.dto import compile_schema
from centercut_shared.contracts.base import Code, Page, check_storable
from centercut_shared.contracts.job import NamedDto
from centercut_shared.contracts.problems import Invalid
from centercut_shared.formats.exact_json import check_json
from centercut_shared.platform.access import Admin, Viewer
from centercut_shared.platform.parameters import Paging

router = APIRouter(prefix="/dtos", tags=["DTOs"], route_class=ExactRoute)


def _show(row: DefinitionRow) -> NamedDto:
    return NamedDto(name=getattr(row, DTOS.key.name), json_schema=row.spec)


def _check(schema: dict[str, Any]) -> None:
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


@router.get("", response_model=Page[NamedDto])
async def list_dtos(_: Viewer, store: Store, page: Paging) -> Response:
    rows = await store.page(DTOS, page)
    return exact_response(Page[NamedDto].of(rows, page, _show, lambda row: row.position))


@router.get("/{name}", response_model=dict[str, Any])
async def get_dto(_: Viewer, store: Store, name: Code) -> Response:
    return exact_response(_show(await store.get(DTOS, name)).json_schema)


@router.put("/{name}", response_model=dict[str, Any])
async def put_dto(
    caller: Admin, store: Store, name: Code, schema: Annotated[dict[str, Any], Body()]
) -> Response:
    """The body is the JSON Schema itself. A `$ref` may point only into that schema."""
    _check(schema)
    return exact_response(schema, await store.put(DTOS, name, schema, caller.name))


@router.delete("/{name}", status_code=204)
async def delete_dto(caller: Admin, store: Store, name: Code) -> None:
    await store.delete(DTOS, name, caller.name)
