"""A batch job of the kind `command`: a program in the scripts folder, with no shell between."""

import asyncio
import os
import sysconfig
from pathlib import Path

from centercut_main_service.runs.launching.contract import Launch, Result, unless_stopped
from centercut_main_service.runs.launching.process_group import ProcessGroup
from centercut_main_service.runs.lifecycle import SUCCEEDED, Ending

# From SIGTERM to SIGKILL.
KILL_AFTER_S = 5
# All that a script sees of this process's environment.
_PASSED_ON = ("HOME", "USER", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR")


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
