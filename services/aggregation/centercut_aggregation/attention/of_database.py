"""Whether new work is held, because the database may have forgotten."""

from collections.abc import AsyncIterator

from centercut_aggregation.attention.concern import Concern, Scene
from centercut_shared.contracts.attention import AttentionKind
from centercut_shared.contracts.execution import Cause

_UNRELEASED = "SELECT id, noticed_at, reason FROM latest_loss WHERE released_at IS NULL"


async def find(scene: Scene) -> AsyncIterator[Concern]:
    if loss := await scene.transaction.fetchrow(_UNRELEASED):
        yield Concern(
            kind=AttentionKind.DATABASE_REWOUND,
            occurrence=str(loss["id"]),
            since=loss["noticed_at"],
            subject="Database",
            advice="It may have forgotten what was sent, so all work is held, new files and runs too. "
            "Reconcile, then release the hold.",
            page="hold",
            cause=Cause.DATABASE_REWOUND,
            reason=loss["reason"],
        )
