"""Whether maker and checker may be one person. Whoever makes a token has seen it, and so may be its user."""

import re

from centercut_shared.platform.access import ROOT, Caller
from centercut_shared.platform.audit import ENGINE
from centercut_shared.platform.database import Queryable, load_queries
from centercut_shared.platform.sign_in.names import identity_of

SQL = load_queries(__file__)

_BATCH_JOB = r"^run ([0-9]{1,18}) \(attempt ([0-9]{1,9})\)$"


async def why_not_checker(db: Queryable, checker: Caller, maker: str | None) -> str | None:
    if checker == ROOT:
        return "The root token is no person, and approves nothing."
    if re.match(_BATCH_JOB, checker.name):
        return "A batch job is no person, and approves nothing."
    if maker is None:
        return "The audit log does not say who registered this file. Reject it, and register it again."
    if identity_of(checker.name) == identity_of(maker):
        return "You registered this file, so someone else must approve it."
    behind_checker, behind_maker = await _lineage(db, checker.name), await _lineage(db, maker)
    if identity_of(maker) in behind_checker:
        return f"Your token comes from {maker}, who registered this file. Someone else must approve it."
    # Every line of tokens begins with root, so that they meet there says nothing.
    for identity, name in behind_checker.items():
        if identity in behind_maker and identity not in (ROOT.name, ENGINE):
            return (
                f"{name} stands behind both you and {maker}, which registered this file. "
                "It takes someone who signs in, or whose token another admin made."
            )
    return None


async def _lineage(db: Queryable, name: str) -> dict[str, str]:
    return {identity_of(row["name"]): row["name"] for row in await db.fetch(SQL["lineage"], name, _BATCH_JOB)}
