"""What needs a person beside an acceptance: a run, the database, the nodes or a notifier."""

from collections.abc import AsyncIterator

from asyncpg import Record

from centercut_aggregation.attention.concern import GRACE, Concern, Outlook, Scene, of_round
from centercut_shared.contracts.attention import AttentionKind as Kind
from centercut_shared.contracts.execution import Cause, Status
from centercut_shared.platform.database import load_queries

SQL = load_queries(__file__)


async def find_failed_runs(scene: Scene) -> AsyncIterator[Concern]:
    for run in await scene.transaction.fetch(SQL["failed"], scene.run_ids) if scene.run_ids else ():
        after = f", after {run['job_id']}" if run["origin"] == "subsequent" else ""
        yield Concern(
            kind=Kind.RUN_FAILED,
            occurrence=f"{run['id']}/{run['attempt']}",
            since=run["ended_at"],
            subject=f"{run['target']}, run {run['id']}{after}",
            advice="The run has failed. Look at its steps, then resume it.",
            page=f"runs/{run['id']}",
            job_id=run["job_id"],
            run_id=run["id"],
            reason=run["reason"],
            polled=not after,
        )


async def find_waiting_runs(scene: Scene) -> AsyncIterator[Concern]:
    obstacles = {row["acceptance_id"]: row for row in scene.rounds if _holds_up_a_run(row, scene)}
    for run in await scene.transaction.fetch(SQL["waiting"], list(obstacles)) if obstacles else ():
        row = obstacles[run["acceptance_id"]]
        what = "{job_id}, acceptance {acceptance_no}".format_map(row)
        until = "started" if row["status"] == Status.REGISTERED else "resumed"
        yield of_round(
            row,
            Kind.RUN_WAITING,
            f"The run waits until {what} is {until}; {{records}} not yet sent.",
            "pending",
            occurrence=f"{run['id']}/{row['execution_id']}/{row['starts']}",
            subject=f"{run['target']}, run {run['id']}",
            page=f"runs/{run['id']}",
            run_id=run["id"],
            reason=run["reason"],
            grace=GRACE,
        )


def _holds_up_a_run(row: Record, scene: Scene) -> bool:
    is_new = row["status"] == Status.REGISTERED and scene.now - row["registered_at"] < GRACE
    return not is_new and scene.prospects[row["acceptance_id"]].outlook in (
        Outlook.HALTED,
        Outlook.AWAITS_START,
    )


_UNRELEASED = "SELECT id, noticed_at, reason FROM latest_loss WHERE released_at IS NULL"


async def find_hold(scene: Scene) -> AsyncIterator[Concern]:
    """New work is held, because the database may have forgotten."""
    if loss := await scene.transaction.fetchrow(_UNRELEASED):
        yield Concern(
            kind=Kind.DATABASE_REWOUND,
            occurrence=str(loss["id"]),
            since=loss["noticed_at"],
            subject="Database",
            advice="It may have forgotten what was sent, so all work is held, new files and runs too. "
            "Reconcile, then release the hold.",
            page="hold",
            cause=Cause.DATABASE_REWOUND,
            reason=loss["reason"],
        )


_ANY_AVAILABLE = """
SELECT EXISTS (
    SELECT FROM nodes n JOIN owners o ON o.id = n.owner_id
    WHERE n.enabled AND NOT n.draining AND is_recent(o.beat_at, $1))
"""


async def find_no_node(scene: Scene) -> AsyncIterator[Concern]:
    """Nothing can be sent at all."""
    if not await scene.transaction.fetchval(_ANY_AVAILABLE, scene.settings.lease_s):
        yield Concern(
            kind=Kind.NO_NODE,
            occurrence="",
            since=scene.now,
            subject="Nodes",
            advice="No node is available, so nothing can be sent. Start one, or restore a drained one.",
            page="nodes",
            grace=GRACE,
        )


# The fourth try is the one after seven seconds.
_FAILING = "SELECT notifier FROM deliveries WHERE failures >= 4"


async def find_failing_notifiers(scene: Scene) -> AsyncIterator[Concern]:
    for (name,) in await scene.transaction.fetch(_FAILING):
        yield Concern(
            kind=Kind.NOTIFIER_FAILING,
            occurrence=name,
            since=scene.now,
            subject=f"Notifier {name}",
            advice="Its messages are not being delivered, so nobody may know of the other items. "
            "Send it a test to see why.",
            page=f"edit/notifiers/{name}",
        )
