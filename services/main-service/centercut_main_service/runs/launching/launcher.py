"""Claims batch jobs for this replica, launches each once, and deals with those of dead replicas."""

import asyncio
import logging
from dataclasses import dataclass, field

from asyncpg import Record

from centercut_main_service.runs import transitions
from centercut_main_service.runs.coordinator import Coordinator
from centercut_main_service.runs.launching import command, http, kubernetes
from centercut_main_service.runs.launching.command import KILL_AFTER_S
from centercut_main_service.runs.launching.launch import BatchKind, Launch, Result, new_token, outcome_unknown
from centercut_main_service.runs.transitions import Ending
from centercut_shared.contracts.batch_job import BatchJob
from centercut_shared.contracts.chain import TargetName
from centercut_shared.contracts.problems import NotUnderstood
from centercut_shared.lifecycle import runs
from centercut_shared.platform.access import token_digest
from centercut_shared.platform.database import UNREACHABLE, Connection, load_queries
from centercut_shared.platform.lease import Lease
from centercut_shared.platform.loops import cancel, in_background, repeat
from centercut_shared.platform.runtime import Runtime
from centercut_shared.requests.credentials import literal_credentials

KINDS: dict[str, BatchKind] = {
    "command": BatchKind(command.perform),
    "http": BatchKind(http.perform),
    "kubernetes": BatchKind(kubernetes.perform, outlives_replica=True),
}


log = logging.getLogger(__name__)
SQL = load_queries(__file__)
STORE_OUTPUT_EVERY_S = 1
TOKEN_MARGIN_S = 60
LOST = outcome_unknown("the main-service replica that launched it was lost")
SHUT_DOWN = outcome_unknown("it was ended because its main-service replica shut down")


async def close(transaction: Connection, run_id: int, attempt: int, owner_id: int, ending: Ending) -> None:
    """Ends the launch, its token and its run, unless it has ended or has passed to another owner."""
    if await transaction.fetchval(SQL["close"], run_id, attempt, owner_id):
        await transaction.execute(SQL["revoke_token"], _token_name(run_id, attempt))
        await transitions.finish(transaction, run_id, ending)


def _token_name(run_id: int, attempt: int) -> str:
    return f"run {run_id} (attempt {attempt})"


@dataclass
class Watch:
    """One launch, from its token to its stored result."""

    coordinator: Coordinator
    launch: Launch
    owner_id: int
    _ending_if_stopped: Ending | None = None
    _stored_output: str = ""

    def stop(self, ending: Ending) -> None:
        self._ending_if_stopped = self._ending_if_stopped or ending
        self.launch.stop.set()

    async def see_through(self, seconds_left: float) -> None:
        timed_out = Ending.failed(f"The batch job timed out after {self.launch.job.timeout_s:g} s.")
        timer = asyncio.get_running_loop().call_later(max(0, seconds_left), self.stop, timed_out)
        try:
            result = await self._perform()
        except Exception as error:
            log.exception("launch failed", extra={"run_id": self.launch.run_id})
            result = Result(outcome_unknown(f"main-service met a {type(error).__name__}; see its log"))
        finally:
            timer.cancel()
        await self._record(result)

    async def _perform(self) -> Result:
        if self.launch.token and not await self._grant_token(self.launch.token):
            return Result(Ending.failed("Not launched: main-service lost its lease or its database."))
        if self.launch.token and self.launch.stop.is_set():
            return Result(None)
        async with in_background(repeat(self._store_output, STORE_OUTPUT_EVERY_S)):
            return await KINDS[self.launch.job.kind].perform(self.launch)

    async def _grant_token(self, token: str) -> bool:
        """Stores the launch's token. A replica that was frozen since its claim learns here not to launch."""
        launch = self.launch
        name, lifetime_s = _token_name(launch.run_id, launch.attempt), launch.job.timeout_s + TOKEN_MARGIN_S
        lv2 = [launch.job.lv2] if launch.job.lv2 else None
        try:
            async with self.coordinator.db.transaction() as transaction:
                grant = *self._key, name, token_digest(token, is_limited=bool(lv2)), lifetime_s, lv2
                return bool(await transaction.fetchval(SQL["grant_token"], *grant))
        except UNREACHABLE:
            return False

    async def _store_output(self) -> None:
        if (text := self.launch.output.text()) != self._stored_output:
            await self.coordinator.db.execute(SQL["store"], *self._key, text, None, None)
            self._stored_output = text

    async def _record(self, result: Result) -> None:
        """Stores the result, and keeps trying while the database is away: this is the only copy."""
        ending = result.ending or self._ending_if_stopped
        assert ending is not None
        facts = (self.launch.output.text(), result.exit_code, result.http_status)
        while True:
            try:
                async with self.coordinator.change() as transaction:
                    await transaction.execute(SQL["store"], *self._key, *facts)
                    return await close(transaction, *self._key, ending)
            except UNREACHABLE as error:
                log.warning(
                    "result not stored yet", extra={"run_id": self.launch.run_id, "error": repr(error)}
                )
                await asyncio.sleep(0.5)

    @property
    def _key(self) -> tuple[int, int, int]:
        return self.launch.run_id, self.launch.attempt, self.owner_id


def _outlives_replica(kind: str) -> bool:
    return KINDS[kind].outlives_replica


async def _obstacle(transaction: Connection, run: Record) -> str | None:
    if run["spec"] is None:
        return f"There is no {TargetName.of(run['target'])} any more."
    try:
        BatchJob.to_act_on(run["spec"])
    except NotUnderstood as error:
        return f"Not launched: {error.detail}"
    reason = await runs.why_to_reconcile(transaction, run["id"])
    return reason and f"Not launched. {reason}"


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
                await transitions.finish(transaction, run["id"], Ending.failed(obstacle))
            else:
                await transaction.execute(
                    SQL["claim"], run["id"], run["attempt"], run["spec"], self.lease.owner_id
                )

    async def _match_watches_to_launches(self) -> None:
        """Watches the launches that the database shows: a claim may have committed without an answer."""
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
        """Lets go of a launch that has ended, or was lost with the lease."""
        watch, task = self._watches[key]
        if task.done():
            del self._watches[key]
        elif _outlives_replica(watch.launch.job.kind):
            task.cancel()
        else:
            watch.stop(LOST)

    async def _close_if_crashed(self, watch: Watch, task: asyncio.Task[None]) -> None:
        """Fails the run of a watch that crashed while storing its result, so that it is not stuck."""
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
