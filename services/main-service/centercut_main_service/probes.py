"""/probes: has a node check its way to an online service. Only main-service may call the nodes."""

import httpx
from fastapi import APIRouter

from centercut_main_service.driver.node_directory import all_nodes
from centercut_shared.contracts.node import Probe, ProbeRequest
from centercut_shared.contracts.problems import Conflict, Invalid, ProblemCode
from centercut_shared.formats import exact_json
from centercut_shared.platform.access import Operator
from centercut_shared.platform.departments import Within
from centercut_shared.platform.runtime import CurrentRuntime, peer_client

router = APIRouter(prefix="/probes", tags=["online services"])

_TIMEOUT_S = 80
_READ = """
SELECT spec, ARRAY(SELECT spec ->> 'processing_service' FROM jobs WHERE online_service = $1) AS served_by
FROM online_services WHERE code = $1 AND ($2::text[] IS NULL OR spec ->> 'lv2' = ANY($2))
"""


@router.post("")
async def probe_online_service(
    _: Operator, reach: Within, runtime: CurrentRuntime, wanted: ProbeRequest
) -> Probe:
    """Checks secrets, name, proxy, TLS and token. No record is sent, and nothing is stored."""
    service = await runtime.db.fetchrow(_READ, wanted.online_service, reach.lv2)
    if service is None:
        raise Invalid.field("online_service", f"there is no online service {wanted.online_service}")
    try:
        async with peer_client(runtime.settings, timeout_s=_TIMEOUT_S) as client:
            nodes = [node for node in await all_nodes(client) if node.available]
            if wanted.node:
                nodes = [node for node in nodes if node.name == wanted.node]
            elif service["served_by"]:
                nodes = [node for node in nodes if node.processing_service in service["served_by"]]
            if not nodes:
                which = wanted.node or "that serves its jobs"
                raise Conflict(
                    ProblemCode.NO_NODE, f"No node {which} is available to probe {wanted.online_service}."
                )
            answer = await client.post(
                f"{nodes[0].url}/chunks/probe", content=exact_json.dumps(service["spec"])
            )
            checks = answer.raise_for_status().json()
    except httpx.HTTPError as error:
        raise Conflict(
            ProblemCode.NO_NODE, f"No node could make the probe ({type(error).__name__}). Try again."
        ) from None
    return Probe(node=nodes[0].name, ok=all(check["ok"] for check in checks), checks=checks)
