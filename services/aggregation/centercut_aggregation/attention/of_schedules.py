"""The times of a schedule that could not be started."""

from collections.abc import AsyncIterator
from zoneinfo import ZoneInfo

from centercut_aggregation.attention.concern import Concern, Scene
from centercut_shared.contracts.attention import AttentionKind
from centercut_shared.contracts.chain import TargetName
from centercut_shared.lifecycle.hours import told
from centercut_shared.platform.database import load_queries

SQL = load_queries(__file__)


async def find_missed(scene: Scene) -> AsyncIterator[Concern]:
    """Makes an item of each missed time, once. It stays until someone runs its target for that day."""
    await scene.transaction.execute(SQL["end_made_up"])
    for row in await scene.transaction.fetch(SQL["take_missed"]):
        zone, target = ZoneInfo(row["time_zone"]), TargetName.of(row["target"])
        day = row["at"].astimezone(zone).date()
        yield Concern(
            kind=AttentionKind.SCHEDULE_MISSED,
            occurrence=f"{row['schedule']}/{row['at'].timestamp():.0f}/{row['target']}/{day}",
            since=row["at"],
            subject=f"Schedule {row['schedule']}",
            advice=f"It did not start the {target} at {told(row['at'], zone)}. {row['why']}. "
            f"If that run is still wanted, start it with the processing date {day}.",
            page="schedules",
            job_id=target.name if target.kind == "job" else None,
            polled=False,
        )
