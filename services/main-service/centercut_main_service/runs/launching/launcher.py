"""Claims batch jobs for this replica, launches each once, and deals with those of dead replicas."""

import asyncio
from dataclasses import dataclass, field

from asyncpg import Record

from centercut_main_service.runs import holding, lifecycle
from centercut_main_service.runs.coordinator import Coordinator
from centercut_main_service.runs.launching.command import KILL_AFTER_S
from centercut_main_service.runs.launching.contract import Launch, outcome_unknown
from centercut_main_service.runs.launching.kinds import KINDS
from centercut_main_service.runs.launching.output import new_token
from centercut_main_service.runs.launching.watch import Watch, close
from centercut_main_service.runs.lifecycle import Ending
from centercut_shared.contracts.batch_job import BatchJob
from centercut_shared.contracts.chain import TargetName
from centercut_shared.contracts.problems import NotUnderstood
from centercut_shared.platform.database import Connection, load_queries
from centercut_shared.platform.lease import Lease
from centercut_shared.platform.loops import cancel
from centercut_shared.platform.runtime import Runtime
from centercut_shared.requests.credentials import literal_credentials

SQL = load_queries(__file__)
LOST = outcome_unknown("the main-service replica that launched it was lost")
SHUT_DOWN = outcome_unknown("it was ended because its main-service replica shut down")


def _outlives_replica(kind: str) -> bool:
    return KINDS[kind].outlives_replica


async def _obstacle(transaction: Connection, run: Record) -> str | None:
    if run["spec"] is None:
        return f"There is no {TargetName.of(run['target'])} any more."
    try:
        BatchJob.to_act_on(run["spec"])
    except NotUnderstood as error:
        return f"Not launched: {error.detail}"
    held = await holding.obstacle(transaction, run["id"])
    return held and f"Not launched. {held}"


@dataclass
class Launcher:
    runtime: Runtime
    coordinator: Coordinator
    lease: Lease
    # An entry stays until the database shows its launch as ended, so nothing is launched twice.
    _watches: dict[tuple[int, int], tuple[Watch, asyncio.Task[None]]] = field(default_factory=dict)

    async def look(self) -> None:
        if not self.runtime.draining.is_set() and await self.coordinator.db.fetchval(
            SQL["has_work"], self._room
        ):
            async with self.coordinator.change() as transaction:
                await self._rescue_orphans(transaction)
                await self._claim(transaction)
        await self._match_watches_to_launches()

    async def wind_up(self) -> None:
        """Gives what cannot outlive this replica its grace, and then ends it. `look` goes on meanwhile."""
        await self._wait_for_own_work(self.runtime.settings.batch_grace_s)
        for watch, _ in self._watches.values():
            if not _outlives_replica(watch.launch.job.kind):
                watch.stop(SHUT_DOWN)
        await self._wait_for_own_work(KILL_AFTER_S + 3)

    async def let_go(self) -> None:
        await cancel(*(task for _, task in self._watches.values()))

    @property
    def is_watching(self) -> bool:
        return bool(self._watches)

    @property
    def _room(self) -> int:
        return max(0, self.runtime.settings.max_batch_jobs - len(self._watches))

    async def _wait_for_own_work(self, seconds: float) -> None:
        watches = self._watches.values()
        if tasks := [task for watch, task in watches if not _outlives_replica(watch.launch.job.kind)]:
            await asyncio.wait(tasks, timeout=seconds)

    async def _rescue_orphans(self, transaction: Connection) -> None:
        for orphan in await transaction.fetch(SQL["orphans"]):
            key = orphan["run_id"], orphan["attempt"]
            if _outlives_replica(orphan["kind"]):
                await transaction.execute(SQL["take_over"], *key, self.lease.owner_id)
            else:
                await close(transaction, *key, orphan["owner_id"], LOST)

    async def _claim(self, transaction: Connection) -> None:
        for run in await transaction.fetch(SQL["unlaunched"], self._room):
            if obstacle := await _obstacle(transaction, run):
                await lifecycle.finish(transaction, run["id"], Ending.failed(obstacle))
            else:
                await transaction.execute(
                    SQL["claim"], run["id"], run["attempt"], run["spec"], self.lease.owner_id
                )

    async def _match_watches_to_launches(self) -> None:
        """From the database, not from the claim, whose commit may have landed without an answer."""
        rows = await self.coordinator.db.fetch(SQL["owned"], self.lease.owner_id)
        owned = {(row["run_id"], row["attempt"]): row for row in rows}
        for key, (watch, task) in list(self._watches.items()):
            row = owned.get(key)
            if row is None or row["owner_id"] != watch.owner_id:
                self._release(key)
            elif task.done():
                await self._close_if_crashed(watch, task)
        for key, row in owned.items():
            if key not in self._watches:
                self._watches[key] = self._watch(row)
            if row["ending"]:
                self._watches[key][0].stop(Ending.as_requested(row))

    def _release(self, key: tuple[int, int]) -> None:
        """The launch has ended, or was lost with the lease."""
        watch, task = self._watches[key]
        if task.done():
            del self._watches[key]
        elif _outlives_replica(watch.launch.job.kind):
            task.cancel()
        else:
            watch.stop(LOST)

    async def _close_if_crashed(self, watch: Watch, task: asyncio.Task[None]) -> None:
        """A watch that crashed while storing its result must not leave the run stuck."""
        if task.cancelled() or (error := task.exception()) is None:
            return
        ending = outcome_unknown(f"its result could not be stored ({type(error).__name__})")
        async with self.coordinator.change() as transaction:
            await close(transaction, watch.launch.run_id, watch.launch.attempt, watch.owner_id, ending)

    def _watch(self, row: Record) -> tuple[Watch, asyncio.Task[None]]:
        job, token = BatchJob.from_stored(row["spec"]), None if row["taken_over"] else new_token()
        launch = Launch(
            self.runtime.settings,
            row["run_id"],
            row["attempt"],
            row["started_at"],
            job,
            row["params"],
            row["processing_date"],
            token,
        )
        for _, value in literal_credentials(dict(job)):
            launch.output.secrets.add(value)
        launch.output.add(row["output_so_far"].encode())
        watch = Watch(self.coordinator, launch, row["owner_id"])
        return watch, asyncio.create_task(watch.see_through(job.timeout_s - row["age_s"]))
