"""/probes: tries an online service out: the way to it, from a node, and its rules, on a reply."""

import httpx
from fastapi import APIRouter

from centercut_main_service.driver.node_directory import all_nodes
from centercut_main_service.stored_replies import StoredReplies
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.node import Probe, ProbeRequest, ReplyProbe
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.problems import Conflict, Invalid, ProblemCode
from centercut_shared.contracts.replies import Judgement, Verdict
from centercut_shared.formats import exact_json
from centercut_shared.ledger import unclear
from centercut_shared.platform.access import Operator
from centercut_shared.platform.audit import audit_reading
from centercut_shared.platform.database import Connection
from centercut_shared.platform.departments import Reach, Within
from centercut_shared.platform.runtime import CurrentRuntime, Db, peer_client
from centercut_shared.replies.content import Reply
from centercut_shared.replies.judge import Judge
from centercut_shared.replies.keeping import stored_reply

router = APIRouter(prefix="/probes", tags=["online services"])

_TIMEOUT_S = 80
_READ = """
SELECT spec, ARRAY(SELECT spec ->> 'processing_service' FROM jobs WHERE online_service = $1) AS served_by
FROM online_services WHERE code = $1 AND ($2::text[] IS NULL OR spec ->> 'lv2' = ANY($2))
"""
_READ_JOB = "SELECT spec FROM jobs WHERE id = $1 AND ($2::text[] IS NULL OR id = ANY($2))"
_READ_EXECUTION = """
SELECT e.*, (SELECT spec FROM jobs WHERE id = e.job_id) AS job FROM execution_views e
WHERE id = $1 AND ($2::text[] IS NULL OR job_id = ANY($2))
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


@router.post("/reply")
async def judge_reply(caller: Operator, reach: Within, db: Db, wanted: ReplyProbe) -> Judgement:
    """Says how a pasted or stored reply would be judged. Nothing is sent, and no record changes."""
    async with db.transaction() as transaction:
        service = await _service_of(transaction, reach, wanted)
        if wanted.follow_up and service.follow_up is None:
            raise Invalid.field("follow_up", "the online service has no follow_up")
        find = _pasted if wanted.reply else _stored
        judge, reply, sent = await find(transaction, reach, wanted, service)
    if not wanted.reply:  # A draft's `capture` can show any part of the stored reply.
        await audit_reading(db, caller.name, "read", f"executions/{wanted.execution_id}", {"seq": wanted.seq})
    if wanted.follow_up:
        verdict = judge.result(reply) or Verdict("accepted")
    elif wanted.reply:
        verdict = judge.verdict(reply, sent)
    else:
        verdict = judge.verdict_on_stored(reply.status, reply.body.decode(), sent) or Verdict("in_doubt")
    rule = judge.rule_for(reply, of_follow_up=wanted.follow_up)
    return Judgement(
        state=verdict.state,
        error_code=verdict.error_code,
        captured=exact_json.loads(judge.keeper.captured(reply) or "{}"),
        rule=rule.definition.to_document() if rule and verdict.by_rule else None,
        is_unclear=verdict.is_unclear,
        rule_to_add=judge.rule_to_add(reply, sent) if verdict.is_unclear else None,
    )


async def _service_of(transaction: Connection, reach: Reach, wanted: ReplyProbe) -> OnlineService:
    if not isinstance(wanted.online_service, str):
        return wanted.online_service
    if (spec := await transaction.fetchval(_READ, wanted.online_service, reach.lv2)) is None:
        raise Invalid.field("online_service", f"there is no online service {wanted.online_service}")
    return OnlineService.to_act_on(spec)


async def _pasted(
    transaction: Connection, reach: Reach, wanted: ReplyProbe, service: OnlineService
) -> tuple[Judge, Reply, bytes]:
    assert wanted.reply
    job = await transaction.fetchval(_READ_JOB, wanted.job_id, reach.jobs)
    if wanted.job_id and job is None:
        raise Invalid.field("job_id", f"there is no job {wanted.job_id}")
    headers = {name.lower(): value for name, value in wanted.reply.headers.items()}
    reply = Reply(wanted.reply.status, wanted.reply.body.encode(), headers)
    return Judge(service, job and Job.from_stored(job)), reply, wanted.reply.request_body.encode()


async def _stored(
    transaction: Connection, reach: Reach, wanted: ReplyProbe, service: OnlineService
) -> tuple[Judge, Reply, bytes]:
    execution = await transaction.fetchrow(_READ_EXECUTION, wanted.execution_id, reach.jobs)
    if execution is None or wanted.seq is None:
        raise Invalid.field("execution_id", f"there is no execution {wanted.execution_id}")
    if (stored := await unclear.stored_reply(transaction, execution["id"], wanted.seq)) is None:
        raise Invalid.field("seq", f"no reply is stored for record {wanted.seq}")
    replies = await StoredReplies.of(transaction, execution, Job.from_stored(execution["job"]), service)
    return replies.judge, stored_reply(stored["http_status"], stored["response"]), replies.sent(stored)
