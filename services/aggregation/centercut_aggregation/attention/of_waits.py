"""Runs that their online service has asked to wait for longer than its `patience_s`."""

from collections.abc import AsyncIterator

from centercut_aggregation.attention.concern import GRACE, Concern, Scene, of_round
from centercut_aggregation.results import read_result
from centercut_shared.contracts.attention import AttentionKind
from centercut_shared.contracts.execution import ReasonCode, Status


async def find(scene: Scene) -> AsyncIterator[Concern]:
    zone = scene.settings.time_zone
    for row in scene.rounds:
        if row["status"] != Status.RUNNING or row["reason_code"] != ReasonCode.LONG_WAIT:
            continue
        pace = (await read_result(scene.transaction, row["execution_id"], zone)).pace
        if pace.waits_since and pace.waits_until:
            advice = (
                f"The online service has asked for a wait until {pace.waits_until.astimezone(zone):%F %T %Z};"
                " {records} not yet sent. It goes on then. To try sooner, stop it and resume it."
            )
            more = {"since": pace.waits_since, "reason": row["reason"], "grace": GRACE}
            yield of_round(row, AttentionKind.LONG_WAIT, advice, "pending", **more)
