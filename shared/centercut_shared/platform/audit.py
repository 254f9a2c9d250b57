"""Writes the audit log, in the transaction that makes the change."""

from collections.abc import Iterable
from itertools import groupby

from centercut_shared.platform.database import Queryable

# The actor of what the engine does by itself.
ENGINE = "centercut"
MOST_RECORDS_LISTED = 1000


async def audit(
    db: Queryable, actor: str, action: str, target: str, *, before: object = None, after: object = None
) -> None:
    """`target` is the API path of what changed, without the leading slash: `executions/7`."""
    await db.execute(
        "INSERT INTO audit_log (actor, action, target, before, after) VALUES ($1, $2, $3, $4, $5)",
        actor,
        action,
        target,
        before,
        after,
    )


async def audit_with_note(
    db: Queryable,
    actor: str,
    action: str,
    target: str,
    after: object,
    note: str | None,
    acceptance_id: int | None,
) -> None:
    """A note may name a customer. So it is kept beside the log, and goes with the acceptance's records."""
    await db.execute(
        """WITH entry AS (
               INSERT INTO audit_log (actor, action, target, after) VALUES ($1, $2, $3, $4) RETURNING id)
           INSERT INTO entry_notes SELECT id, $6, $5 FROM entry WHERE $5::text IS NOT NULL""",
        *(actor, action, target, after, note, acceptance_id),
    )


async def audit_reading(db: Queryable, actor: str, action: str, target: str, asked: object) -> None:
    """For a look at records. A page that keeps itself current leaves one entry in ten minutes."""
    await db.execute(
        """INSERT INTO audit_log (actor, action, target, after) SELECT $1, $2, $3, $4::json
           WHERE NOT EXISTS (
               SELECT FROM audit_log WHERE at > now() - interval '10 min'
                 AND (actor, action, target, after::text) = ($1, $2, $3, $4::json::text))""",
        actor,
        action,
        target,
        asked,
    )


def record_numbers(seqs: Iterable[int]) -> dict[str, object]:
    """What an entry says of the records that it touched: their numbers or, for many, ranges as `1-5,9-9`."""
    ordered = sorted(seqs)
    if len(ordered) <= MOST_RECORDS_LISTED:
        return {"count": len(ordered), "records": ordered}
    runs = ([seq for _, seq in run] for _, run in groupby(enumerate(ordered), lambda one: one[1] - one[0]))
    return {"count": len(ordered), "ranges": ",".join(f"{run[0]}-{run[-1]}" for run in runs)}
