"""What the life of an execution causes among runs, in the same transaction."""

from centercut_shared.database import Connection
from centercut_shared.models.job import Job


async def on_execution_started(transaction: Connection, execution_id: int) -> None:
    """For every start and resume, by any route."""


async def on_round_ended(transaction: Connection, execution_id: int, job: Job) -> None:
    """After the execution's row has become processing_completed or processing_error."""
