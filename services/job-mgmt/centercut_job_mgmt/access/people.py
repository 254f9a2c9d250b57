"""Whether an approver is a second person. Whoever makes a token has seen it, and so may be its user."""

import re
from collections.abc import Mapping, Sequence

from centercut_shared.contracts.approval import DestinationChange
from centercut_shared.platform.access import ROOT, Caller
from centercut_shared.platform.audit import ENGINE
from centercut_shared.platform.database import Connection, Queryable, load_queries
from centercut_shared.platform.sign_in.names import identity_of

SQL = load_queries(__file__)

_BATCH_JOB = r"^run ([0-9]{1,18}) \(attempt ([0-9]{1,9})\)$"
# Names under their identities, which stay the same when a person's name changes.
People = Mapping[str, str]


async def people_behind(db: Queryable, name: str) -> People:
    """The caller of that name, whoever made its token or ran its batch job, and so on back to root."""
    return {identity_of(row["name"]): row["name"] for row in await db.fetch(SQL["lineage"], name, _BATCH_JOB)}


async def note_maker(transaction: Connection, job_id: str, acceptance_no: int, name: str) -> None:
    await transaction.execute(
        SQL["note_maker"], job_id, acceptance_no, name, await people_behind(transaction, name)
    )


async def why_not_checker(
    db: Queryable,
    checker: Caller,
    maker: str | None,
    behind_maker: People,
    changes: Sequence[DestinationChange],
) -> str | None:
    """Refuses whoever may have registered the file, or may have changed where it goes."""
    if checker == ROOT:
        return "The root token is no person, and approves nothing."
    if re.match(_BATCH_JOB, checker.name):
        return "A batch job is no person, and approves nothing."
    if maker is None:
        return "It is not known who registered this file. Reject it, and register it again."
    deeds = [(maker, behind_maker, "registered this file")]
    # A change by root rules out nobody: every token of centercut comes from root.
    for change in (one for one in changes if one.author != ROOT.name):
        deed = f"changed this file's destination ({', '.join(change.fields)})"
        deeds.append((change.author, await people_behind(db, change.author), deed))
    behind_checker = await people_behind(db, checker.name)
    return next(filter(None, (_why_the_same(checker.name, behind_checker, *deed) for deed in deeds)), None)


def _why_the_same(
    checker: str, behind_checker: People, doer: str, behind_doer: People, deed: str
) -> str | None:
    if identity_of(checker) == identity_of(doer):
        return f"You {deed}, so someone else must approve it."
    if identity_of(doer) in behind_checker:
        return f"Your token comes from {doer}, who {deed}. Someone else must approve it."
    # Every line of tokens begins with root, so that they meet there says nothing.
    for identity, name in behind_checker.items():
        if identity in behind_doer and identity not in (ROOT.name, ENGINE):
            return (
                f"{name} stands behind both you and {doer}, which {deed}. "
                "It takes someone who signs in, or whose token another admin made."
            )
    return None
