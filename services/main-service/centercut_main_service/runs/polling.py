"""The one query of an idle replica. It wakes only those loops that have a run to look after."""

from centercut_main_service.runs.engine import Engine
from centercut_main_service.runs.launching.launcher import Launcher
from centercut_shared.database import load_queries

SQL = load_queries(__file__)


async def wake_loops(engine: Engine, launcher: Launcher) -> None:
    outlook = await engine.db.fetchrow(SQL["outlook"])
    assert outlook is not None
    if outlook["has_jobs"]:
        engine.wake_follower.set()
    # Another replica may have ended the run of a script that still goes on here.
    if outlook["has_batch_jobs"] or launcher.is_watching:
        engine.wake_launcher.set()
    if outlook["has_timeouts"]:
        engine.wake_timekeeper.set()
