"""A batch job of the kind `command`: a program in the scripts folder, with no shell between."""

import asyncio
import os
import signal
import subprocess
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Self

from centercut_main_service.runs.launching.launch import Launch, Output, Result, unless_stopped
from centercut_main_service.runs.transitions import SUCCEEDED, Ending
from centercut_shared.platform.loops import wait_for

# From SIGTERM to SIGKILL.
KILL_AFTER_S = 5
# All that a script sees of this process's environment.
_PASSED_ON = ("HOME", "USER", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR")


# Leads the group, and kills it when its input closes, as it does even when this process is killed.
# Otherwise a script would go on with no time-out, beside its own repetition after a resume.
_KEEPER = ("/bin/sh", "-c", "trap '' TERM INT HUP; read -r _; kill -s KILL 0")
# Only a process that has left the group can hold the output open this long.
_LAST_OUTPUT_S = 1


class RefusedError(Exception):
    pass


async def perform(launch: Launch) -> Result:
    async with ProcessGroup() as group:
        try:
            folder, program = _locate(launch)
            exited = await group.run(
                [str(program), *launch.arguments], folder, _environment(launch), launch.output
            )
        except RefusedError as error:
            return Result(Ending.failed(f"Not launched: {error}."))
        except FileNotFoundError:
            return Result(Ending.failed(f"Not launched: the interpreter of {launch.job.program} is missing."))
        except OSError as error:
            return Result(Ending.failed(f"Not launched: {launch.job.program}: {error.strerror}."))
        if await unless_stopped(launch, exited):
            return Result(_ending(exited.result()), exited.result())
        group.terminate()
        await asyncio.wait([exited], timeout=KILL_AFTER_S)
    return Result(None, await exited)


def _locate(launch: Launch) -> tuple[Path, Path]:
    assert launch.job.program is not None
    if launch.settings.scripts_dir is None:
        raise RefusedError("main-service has no scripts folder; set CENTERCUT_SCRIPTS_DIR or --scripts-dir")
    folder = Path(os.path.realpath(launch.settings.scripts_dir))
    program = Path(os.path.realpath(folder / launch.job.program))
    if not program.is_relative_to(folder):
        raise RefusedError(f"{launch.job.program} leads outside the scripts folder")
    if not program.is_file():
        raise RefusedError(f"there is no file {launch.job.program} in the scripts folder")
    if not os.access(program, os.X_OK):
        raise RefusedError(f"{launch.job.program} is not executable")
    return folder, program


def _environment(launch: Launch) -> dict[str, str]:
    # This installation's own `centercut` command comes first.
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    passed_on = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    return {**passed_on, "PATH": path, **launch.environment}


def _ending(exit_code: int) -> Ending:
    if exit_code < 0:
        return Ending.failed(f"Killed by signal {-exit_code}.")
    return Ending.failed(f"Exit code {exit_code}.", "errors") if exit_code else SUCCEEDED


class _Capture(asyncio.Protocol):
    def __init__(self, output: Output) -> None:
        self._output = output
        self.closed = asyncio.Event()

    def data_received(self, data: bytes) -> None:
        self._output.add(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()


class ProcessGroup:
    """A program and all that it starts, which end together, and never outlive this process.

    It is built on `subprocess`, since the event loop's own spawning cannot join a process group.
    """

    async def __aenter__(self) -> Self:
        self._waiter = ThreadPoolExecutor(1)
        self._reading: tuple[asyncio.ReadTransport, _Capture] | None = None
        quiet = subprocess.DEVNULL
        self._keeper = subprocess.Popen(
            _KEEPER, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, env={}, process_group=0
        )
        return self

    async def run(
        self, command: list[str], folder: Path, environment: dict[str, str], output: Output
    ) -> asyncio.Future[int]:
        """Starts the program, and gives its exit code to come."""
        self._program = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=folder,
            env=environment,
            process_group=self._keeper.pid,
        )
        loop = asyncio.get_running_loop()
        self._reading = await loop.connect_read_pipe(lambda: _Capture(output), self._program.stdout)
        return loop.run_in_executor(self._waiter, self._program.wait)

    def terminate(self) -> None:
        self._signal(signal.SIGTERM)

    async def __aexit__(self, *_: object) -> None:
        self._signal(signal.SIGKILL)
        if self._reading:
            self._program.kill()  # It may have moved to a group of its own.
        self._waiter.submit(self._keeper.communicate)
        self._waiter.shutdown(wait=False)
        if self._reading:
            transport, capture = self._reading
            try:
                await wait_for(capture.closed, _LAST_OUTPUT_S)
            finally:
                transport.close()

    def _signal(self, number: signal.Signals) -> None:
        # The keeper is not reaped before the last signal, so its id cannot have been reused.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._keeper.pid, number)
