"""What several services must agree on about runs."""

from centercut_shared.platform.database import Connection


async def lock_runs(transaction: Connection) -> None:
    """Keeps every other transaction from changing runs. Take it before any lock on a job or execution."""
    await transaction.execute("SELECT pg_advisory_xact_lock(hashtext('centercut runs'))")
