"""A batch job of the kind `kubernetes`: one Job, which any replica can find again by its name."""

import asyncio
import hashlib
import logging
import time
from contextlib import suppress
from copy import deepcopy
from math import ceil

from centercut_main_service.runs.launching.launch import Launch, Result, outcome_unknown
from centercut_main_service.runs.transitions import SUCCEEDED, Ending
from centercut_shared.platform.kubernetes_api import (
    Kubernetes,
    NoAnswerError,
    RefusedError,
    Resource,
    connect,
)
from centercut_shared.platform.loops import cancel, wait_for

log = logging.getLogger(__name__)

FIRST_POLL_S, LONGEST_POLL_S = 0.25, 3.0
# Long enough for a registry's hiccup to pass.
START_PATIENCE_S = 120
END_PATIENCE_S = 300
HAND_OVER_S = 10
LOG_LINES = 2000
CONTAINER = "job"
# centercut ends a Job at its time-out. Kubernetes does so this much later, should centercut be down.
_DEADLINE_MARGIN_S = 30
# How long a replica has to find the result of a Job that ended while none was running.
_KEEP_FINISHED_S = 3 * 86400
_NORMAL_WAITS = ("ContainerCreating", "PodInitializing")
# A container that a signal ended has this exit code plus the signal's number.
_SIGNAL_BASE = 128
_SIGNALS = range(1, 32)


async def perform(launch: Launch) -> Result:
    namespace = launch.settings.kubernetes_namespace
    if namespace is None:
        if launch.token is None:
            return Result(outcome_unknown("it passed to a replica with no CENTERCUT_KUBERNETES_NAMESPACE"))
        remedy = "set the chart's batchJobs.kubernetes.enabled, or CENTERCUT_KUBERNETES_NAMESPACE"
        return Result(Ending.failed(f"Not launched: kubernetes jobs are turned off; {remedy}."))
    job = Job(launch, namespace)
    work = asyncio.create_task(job.see_through())
    try:
        return await asyncio.shield(work)
    finally:
        # A replica that shuts down in mid-launch would leave the next one nothing to pick up.
        if not work.done():
            await wait_for(job.launched, HAND_OVER_S)
        await cancel(work)


class Job:
    _kubernetes: Kubernetes

    def __init__(self, launch: Launch, namespace: str) -> None:
        self._launch = launch
        self._name = job_name(launch)
        self._jobs = f"/apis/batch/v1/namespaces/{namespace}/jobs"
        self._core = f"/api/v1/namespaces/{namespace}"
        self._unobstructed_at = time.monotonic()
        self._has_started = False
        self.launched = asyncio.Event()

    async def see_through(self) -> Result:
        async with connect() as self._kubernetes:
            if self._launch.token and (refusal := await self._create()):
                return refusal
            self.launched.set()
            return await self._follow()

    async def _create(self) -> Result | None:
        try:
            job = await self._post(self._jobs, job_for(self._launch))
        except RefusedError as refusal:
            return Result(Ending.failed(f"Not launched: Kubernetes refused the Job: {refusal}"))
        try:
            if job:
                await self._post(f"{self._core}/secrets", secret_for(self._launch, job))
        except RefusedError as refusal:
            return await self._end(Ending.failed(f"Not launched: Kubernetes refused the Secret: {refusal}"))
        return None

    async def _post(self, collection: str, resource: Resource) -> Resource | None:
        """Creates a resource, or gives None if `stop` came first. A name is taken once, so it may retry."""
        is_repeat = False
        while not self._launch.stop.is_set():
            try:
                if is_repeat and resource["kind"] == "Job" and (job := await self._find()):
                    return job
                return await self._kubernetes.call("POST", collection, resource)
            except RefusedError as refusal:
                if refusal.status != 409:
                    raise
                if resource["kind"] == "Secret":
                    return resource
            except NoAnswerError as error:
                self._note_fault(error)
            is_repeat = True
            await wait_for(self._launch.stop, 1)
        return None

    async def _follow(self) -> Result:
        """Polls the Job to its end. It looks first, since one that finished unwatched has not timed out."""
        pause_s = FIRST_POLL_S
        while True:
            try:
                if result := await self._look():
                    return result
            except (NoAnswerError, RefusedError) as error:
                self._note_fault(error)
            if self._launch.stop.is_set():
                return await self._end(None)
            await wait_for(self._launch.stop, pause_s)
            pause_s = min(pause_s * 1.3, LONGEST_POLL_S)

    async def _look(self) -> Result | None:
        job = await self._find()
        if job is None:
            gone = outcome_unknown(f"Job {self._name} was deleted, or was never created")
            return Result(None if self._launch.stop.is_set() else gone)
        pod = await self._pod()
        await self._read_log(pod)
        if result := result_of(self._launch, job, pod):
            return result
        self._show_wait(pod)
        if (obstacle := _why_blocked(pod)) is None:
            self._unobstructed_at = time.monotonic()
        elif time.monotonic() - self._unobstructed_at > START_PATIENCE_S:
            return await self._end(Ending.failed(f"Its pod could not start: {obstacle}"))
        return None

    async def _end(self, ending: Ending | None) -> Result:
        """Deletes the Job in the foreground, so that it is gone only when its pod is."""
        deadline = time.monotonic() + END_PATIENCE_S
        while time.monotonic() < deadline:
            try:
                if (job := await self._find()) is None:
                    return Result(ending)
                if "deletionTimestamp" not in job["metadata"]:
                    path = f"{self._jobs}/{self._name}"
                    await self._kubernetes.call("DELETE", path, propagationPolicy="Foreground")
                await self._read_log(await self._pod())
            except (NoAnswerError, RefusedError) as error:
                self._note_fault(error)
            await asyncio.sleep(0.5)
        return Result(outcome_unknown(f"Job {self._name} could not be ended, and may still be running"))

    async def _find(self) -> Resource | None:
        return await self._kubernetes.find(f"{self._jobs}/{self._name}")

    async def _pod(self) -> Resource | None:
        selector = f"job-name={self._name}"
        pods = await self._kubernetes.call("GET", f"{self._core}/pods", labelSelector=selector)
        return next(iter(pods["items"]), None)

    async def _read_log(self, pod: Resource | None) -> None:
        """Takes the pod's log as the output. One that cannot be read does not hold up the result."""
        if pod and has_started(pod):
            path = f"{self._core}/pods/{pod['metadata']['name']}/log"
            with suppress(NoAnswerError, RefusedError):
                query = {"container": CONTAINER, "tailLines": str(LOG_LINES)}
                self._launch.output.replace(await self._kubernetes.read_bytes(path, **query))

    def _show_wait(self, pod: Resource | None) -> None:
        """Shows why the pod has not started, but never in place of a log, which must outlast its pod."""
        output = self._launch.output
        self._has_started |= has_started(pod)
        # With no pod to ask, the output may be a log that another replica read.
        if not self._has_started and (pod or not output.text()):
            output.replace(f"Waiting for the pod: {why_pending(pod)}\n".encode())

    def _note_fault(self, error: Exception) -> None:
        log.warning("call to Kubernetes failed", extra={"job": self._name, "error": str(error)})


def job_name(launch: Launch) -> str:
    """A name that any replica can work out. The time keeps it apart from a run of another database."""
    tag = hashlib.sha256(f"{launch.started_at.timestamp():.6f}".encode()).hexdigest()[:8]
    return f"centercut-run-{launch.run_id}-{launch.attempt}-{tag}"


def job_for(launch: Launch) -> Resource:
    pod = deepcopy(launch.settings.kubernetes_job_pod)
    spec = pod.setdefault("spec", {})
    container = spec.setdefault("containers", [{}])[0]
    container |= {"name": CONTAINER, "image": launch.job.image, "args": _literal(launch.arguments)}
    container.setdefault("envFrom", []).append({"secretRef": {"name": job_name(launch)}})
    if launch.job.command:
        container["command"] = _literal(launch.job.command)
    # With backoffLimit 0, Kubernetes repeats nothing by itself.
    spec["restartPolicy"] = "Never"
    spec.setdefault("automountServiceAccountToken", False)
    labels = pod.get("metadata", {}).get("labels", {}) | {"centercut/run": str(launch.run_id)}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": job_name(launch), "labels": labels},
        "spec": {
            "backoffLimit": 0,
            "activeDeadlineSeconds": ceil(launch.job.timeout_s) + _DEADLINE_MARGIN_S,
            "ttlSecondsAfterFinished": _KEEP_FINISHED_S,
            "template": pod,
        },
    }


def secret_for(launch: Launch, job: Resource) -> Resource:
    """The Secret that keeps the token out of the pod's spec. It is deleted with the Job."""
    name = job_name(launch)
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": job["metadata"]["uid"]}
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name, "ownerReferences": [owner]},
        "immutable": True,
        "stringData": launch.environment,
    }


def result_of(launch: Launch, job: Resource, pod: Resource | None) -> Result | None:
    """What came of a Job, or None until it has finished."""
    conditions = _conditions(job)
    if "Complete" in conditions:
        return Result(SUCCEEDED, exit_code=0)
    if "Failed" not in conditions:
        return None
    if conditions["Failed"].get("reason") == "DeadlineExceeded":
        return Result(Ending.failed(f"The batch job timed out after {launch.job.timeout_s:g} s."))
    ended = _container_state(pod).get("terminated")
    if not (pod and ended) or _was_removed(pod):
        return Result(outcome_unknown(f"the pod of Job {job_name(launch)} was deleted or evicted"))
    return Result(_failure(ended), ended["exitCode"])


def _container_state(pod: Resource | None) -> Resource:
    statuses = (pod or {}).get("status", {}).get("containerStatuses", [])
    return next((status["state"] for status in statuses if status["name"] == CONTAINER), {})


def has_started(pod: Resource | None) -> bool:
    return not _container_state(pod).keys().isdisjoint({"running", "terminated"})


def _why_blocked(pod: Resource | None) -> str | None:
    """Why the container does not start, if something is wrong: an image or a Secret that is missing."""
    waiting = _container_state(pod).get("waiting")
    if waiting and waiting.get("reason") not in _NORMAL_WAITS:
        return f"{waiting.get('reason')}: {waiting.get('message', '')}"
    return None


def why_pending(pod: Resource | None) -> str:
    if pod is None:
        return "Kubernetes has made none; if this lasts, see the Job's events"
    unscheduled = _conditions(pod, "False").get("PodScheduled", {})
    return _why_blocked(pod) or unscheduled.get("message") or "it is starting"


def _failure(ended: Resource) -> Ending:
    """Why a container failed. Only the program's own exit code is `errors`, which a step may allow."""
    code, reason = ended["exitCode"], ended.get("reason")
    if reason == "StartError":
        return Ending.failed(f"Not launched: {ended.get('message')}")
    if reason == "OOMKilled":
        return Ending.failed("Killed for using more memory than its limit.")
    if code - _SIGNAL_BASE in _SIGNALS:
        return Ending.failed(f"Killed by signal {code - _SIGNAL_BASE}.")
    return Ending.failed(f"Exit code {code}.", "errors" if code else "other")


def _was_removed(pod: Resource) -> bool:
    is_evicted = pod["status"].get("reason") == "Evicted" or "DisruptionTarget" in _conditions(pod)
    return is_evicted or "deletionTimestamp" in pod["metadata"]


def _conditions(resource: Resource, status: str = "True") -> dict[str, Resource]:
    conditions = resource.get("status", {}).get("conditions", [])
    return {condition["type"]: condition for condition in conditions if condition["status"] == status}


def _literal(words: list[str]) -> list[str]:
    """Escapes `$`, or Kubernetes would replace `$(NAME)` with a variable, the token included."""
    return [word.replace("$", "$$") for word in words]
