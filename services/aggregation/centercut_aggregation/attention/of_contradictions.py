"""Late answers that belie what a person had decided. They stay listed until they are acknowledged."""

from collections.abc import AsyncIterator

from centercut_aggregation.attention.concern import Concern, Scene, page_of_file
from centercut_shared.contracts.attention import AttentionKind, Contradiction
from centercut_shared.platform.database import load_queries

SQL = load_queries(__file__)
_MOST_NAMED = 10

_ADVICE = {
    Contradiction.SENT_AGAIN: (
        "These records had been applied, and were sent again before that was known: {}. "
        "Check with the service whether it has applied them twice."
    ),
    Contradiction.NOT_APPLIED: (
        "These records were resolved as succeeded, but their calls did not apply them: {}. "
        "Check with the service, since centercut will not send them again."
    ),
    Contradiction.UNCORRECTED: (
        "These records were applied as they first stood, so their corrections are not sent: {}. "
        "Check with the service whether the values must be changed there."
    ),
    Contradiction.NOT_STORED: (
        "These records were applied, but the ledger could not take that, and does not count them: {}. "
        "Do not send them again."
    ),
}


async def find(scene: Scene) -> AsyncIterator[Concern]:
    acceptance_ids = [row["acceptance_id"] for row in scene.rounds]
    for row in await scene.transaction.fetch(SQL["contradictions"], acceptance_ids) if scene.rounds else ():
        seqs = row["seqs"]
        more = f" and {len(seqs) - _MOST_NAMED} more" if len(seqs) > _MOST_NAMED else ""
        advice = _ADVICE[row["cause"]].format(", ".join(map(str, seqs[:_MOST_NAMED])) + more)
        yield Concern(
            kind=AttentionKind.CONTRADICTED,
            # One more record makes a new item, which an earlier acknowledgement does not cover.
            occurrence=f"{row['execution_id']}/{row['cause']}/{len(seqs)}",
            since=row["since"],
            subject="{job_id}, acceptance {acceptance_no}, round {round_no}".format_map(row),
            advice=f"A node has answered late, or an undo was returned. {advice}",
            page=page_of_file(row),
            job_id=row["job_id"],
            acceptance_id=row["acceptance_id"],
            execution_id=row["execution_id"],
            records=len(seqs),
            cause=row["cause"],
            polled=False,
        )
