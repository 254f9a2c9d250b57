"""What a start or resume sends if all goes well: at once, in later steps, and through what follows."""

from dataclasses import dataclass, field
from datetime import date

from asyncpg import Record

from centercut_main_service.runs import chains, transitions
from centercut_main_service.runs.chains import PASSED
from centercut_shared.contracts.chain import Chain, Step, TargetName, steps_after, walk
from centercut_shared.contracts.execution import ENDED, RESUMABLE
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.preview import Follower, Preview
from centercut_shared.ledger import present
from centercut_shared.ledger.touched import Survey
from centercut_shared.lifecycle import approval
from centercut_shared.platform.database import load_queries

SQL = load_queries(__file__)
_SUBSEQUENT = {
    "always": "after every round of job {}",
    "on_completed": "after a round of job {} without errors",
    "on_error": "after a round of job {} with errors",
    "final": "after the last automatic round of job {}",
}


@dataclass
class Forecast:
    survey: Survey
    today: date
    # The targets that would run, and the rounds that are listed.
    _targets: list[str] = field(default_factory=list)
    _rounds: set[int] = field(default_factory=set)
    # Those that are started or resumed themselves, and for which chains may be waiting.
    _acceptances: list[int] = field(default_factory=list)

    async def add_execution(self, execution: Record) -> None:
        self._targets.append(f"job:{execution['job_id']}")
        self._acceptances.append(execution["acceptance_id"])
        for round_ in await self.survey.rounds(execution["acceptance_id"]):
            if round_["execution_id"] == execution["id"]:
                await self._send(round_, None)

    async def add_target(
        self, target: str, day: date | None, condition: str | None = None, *, step: Step | None = None
    ) -> None:
        """Adds a run that has yet to begin."""
        transaction, name = self.survey.transaction, TargetName.of(target)
        self._targets.append(target)
        if name.kind == "batch":
            if condition is None:
                self.survey.batch_jobs.append(target)
        elif step and step.source:
            self.survey.facts.append((target, step.source))
            self.survey.warnings.append(
                f"Job {name.name} would also send the results of {TargetName.of(step.source)}, "
                "which are not counted here."
            )
        elif name.kind == "job":
            found = await transitions.waiting_acceptances(transaction, name.name, day)
            wanted = step and step.acceptances
            found = [one for one in found if wanted in (None, "all", one["acceptance_no"])]
            if len(found) == 1 or (found and wanted):
                for one in found:
                    await self._follow_acceptance(one["id"], None, condition)
            elif found or not (step and step.allow_empty):
                self.survey.warnings.append(
                    f"{transitions.why_unbound(name.name, day, found)} Its run would fail."
                )
        elif spec := await transitions.definition(transaction, target):
            chain = Chain.from_stored(spec)
            for _, step in walk(chain.steps):
                if step.run:
                    await self.add_target(step.run, day, condition, step=step)
            await self._add_follower(chain.on_failure, day, f"if {target} fails")

    async def add_resumed(self, run: Record) -> None:
        """Adds a run that is resumed. It keeps its steps, its date and its acceptance."""
        transaction, day = self.survey.transaction, run["processing_date"]
        if not (run["plan"] or run["acceptance_id"]):
            return await self.add_target(run["target"], day)
        self._targets.append(run["target"])
        if run["acceptance_id"]:
            return await self._follow_acceptance(run["acceptance_id"], run, None)
        progress = await chains.progress_of(transaction, run)
        for path, step in walk(progress.chain.steps):
            if step.run is None or progress.status(path, step) in PASSED:
                continue
            child = progress.children.get(path)
            begun = child and await transitions.read(transaction, child["id"])
            if begun and (begun["acceptance_id"] or not step.source):
                await self.add_resumed(begun)
            else:
                await self.add_target(step.run, day, step=step)
        return await self._add_follower(progress.chain.on_failure, day, f"if {run['target']} fails")

    async def preview(self) -> Preview:
        """Adds what is triggered. The list grows as it is gone through, and each target follows once."""
        transaction = self.survey.transaction
        for chain_run in await transaction.fetch(SQL["chains_waiting"], self._acceptances):
            await self._add_later_steps(chain_run)
        for upstream in self._targets:
            for target in await transitions.triggers_after(transaction, upstream):
                trigger = await transitions.trigger_state(transaction, target)
                if trigger and all(
                    one.target in self._targets or one.state in ("ready", "running") for one in trigger.after
                ):
                    after = " and ".join(one.target for one in trigger.after)
                    await self._add_follower(target, None, f"after {after}")
        return self.survey.preview()

    async def _add_later_steps(self, run: Record) -> None:
        """Adds the steps that wait for this one. The other branches go on whatever is done here."""
        progress, day = await chains.progress_of(self.survey.transaction, run), run["processing_date"]
        self._targets.append(run["target"])
        for path, step in steps_after(progress.chain.steps, run["step_path"]):
            if progress.status(path, step) not in PASSED:
                condition = f"as a later step of {run['target']}"
                await self._add_follower(step.run, day, condition, step=step)
        await self._add_follower(progress.chain.on_failure, day, f"if {run['target']} fails")

    async def _add_follower(
        self, target: str | None, day: date | None, condition: str, *, step: Step | None = None
    ) -> None:
        if target and (follower := Follower(target=target, condition=condition)) not in self.survey.follows:
            self.survey.follows.append(follower)
            await self.add_target(target, day, condition, step=step)

    async def _follow_acceptance(self, acceptance_id: int, run: Record | None, condition: str | None) -> None:
        latest = (await self.survey.rounds(acceptance_id))[-1]
        is_own_stop = (
            run and latest["cause"] == "requested" and run["stopped_stretch"] == latest["resumed_at"]
        )
        if latest["status"] in RESUMABLE and not is_own_stop:
            self.survey.warnings.append(
                f"Execution {latest['execution_id']} of job {latest['job_id']} is stopped. "
                "The run waits until someone resumes it."
            )
        elif latest["next_round_at"] or latest["status"] not in (*ENDED, "cancelled"):
            await self._send(latest, condition)
        elif run and run["failure"] == "errors" and await self._has_unpaid(acceptance_id):
            self.survey.warnings.append(
                f"Acceptance {latest['acceptance_no']} of job {latest['job_id']} still has records that did "
                "not succeed, and a resume does not send them. Its run would fail again, so no step after it "
                "would run. Repair those records first, or skip its step."
            )

    async def _has_unpaid(self, acceptance_id: int) -> bool:
        tallies = (await present.tallies(self.survey.transaction, [acceptance_id]))[acceptance_id]
        return any(
            one["records"] for one in tallies if one["state"] not in ("succeeded", "accepted", "skipped")
        )

    async def _send(self, round_: Record, condition: str | None) -> None:
        survey, job_id, day = self.survey, round_["job_id"], round_["processing_date"]
        if round_["execution_id"] in self._rounds:
            return
        self._rounds.add(round_["execution_id"])
        defined = await survey.transaction.fetchrow(SQL["definitions"], job_id)
        assert defined is not None
        job, service = Job.from_stored(defined["job"]), OnlineService.from_stored(defined["service"])
        if not job.enabled:
            survey.warnings.append(f"Job {job_id} is disabled. Its run would fail.")
            return
        survey.facts.append((defined["code"], defined["version"]))
        await survey.add_all("send", round_, ["pending"], condition)
        if round_["next_round_at"]:
            await survey.add_all("send", round_, ["failed", "held"], "in the automatic round that is due")
        if service.idempotent or service.can_be_asked:
            await survey.add_all("recheck", round_, ["in_doubt"], condition)
        state = await approval.state_of(survey.transaction, round_["acceptance_id"], job, service)
        if obstacle := approval.OBSTACLES.get(state):
            survey.warnings.append(
                f"Acceptance {round_['acceptance_no']} of job {job_id} {obstacle}. Its run would wait."
            )
        if day > self.today:
            survey.warnings.append(
                f"Acceptance {round_['acceptance_no']} of job {job_id} is dated {day}, in the future."
            )
        if job.subsequent:
            when = _SUBSEQUENT[job.subsequent.when].format(job_id)
            await self._add_follower(f"batch:{job.subsequent.batch_job}", day, when)
