"""Files that wait for a second person, and what a rejection leaves behind."""

from collections.abc import AsyncIterator
from dataclasses import replace

from centercut_aggregation.attention.concern import Concern, Scene, of_round
from centercut_shared.contracts.attention import AttentionKind
from centercut_shared.lifecycle import approval
from centercut_shared.platform.database import BULK_TIMEOUT_S, load_queries

SQL = load_queries(__file__)


async def find(scene: Scene) -> AsyncIterator[Concern]:
    unapproved = await approval.unapproved(scene.transaction) if scene.rounds else {}
    for row in scene.rounds:
        if state := unapproved.get(row["acceptance_id"]):
            yield of_round(
                row,
                AttentionKind.AWAITING_APPROVAL,
                f"It {approval.OBSTACLES[state]}; {{records}} not yet sent.",
                "pending",
                page="jobs/{job_id}/acceptances/{acceptance_no}/review".format_map(row),
            )


async def find_rejected_corrections(scene: Scene) -> AsyncIterator[Concern]:
    """A correction takes its originals off the list as it is registered, so its rejection would hide them."""
    rounds = {
        row["acceptance_id"]: row for row in scene.rounds if row["is_cancelled"] and not row["is_purged"]
    }
    rejected = rounds and await scene.transaction.fetchval(SQL["rejected_corrections"], list(rounds))
    for acceptance_id, records in (
        await scene.transaction.fetch(SQL["left_unsent"], rejected, timeout=BULK_TIMEOUT_S)
        if rejected
        else ()
    ):
        advice = (
            f"It was rejected, so {records:,} of the earlier records that it superseded will not be sent. "
            "Register a new correction."
        )
        concern = of_round(
            rounds[acceptance_id], AttentionKind.FAILED_RECORDS, advice, "pending", polled=False
        )
        yield replace(concern, records=records, amount=None)
