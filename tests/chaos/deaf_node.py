"""`centercut`, with nodes that heed neither their lease nor their chunk's revision. For sabotage only."""

from centercut_cli.main import app
from centercut_processing_service.claim import Claim
from centercut_processing_service.shifts import Shifts


async def _ignore(_):
    pass


if __name__ == "__main__":
    Shifts.halt = lambda *_: None
    Shifts.follow_database = _ignore
    Claim.may_send = True
    app()
