"""Runs one of this service's modules as a process, on files that are open already."""

import asyncio
import errno
import os
import sys
from collections.abc import Sequence
from subprocess import PIPE

# A worker that cannot write ends with the error's number.
NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


class WorkerFailed(RuntimeError):
    def __init__(self, module: str, code: int, complaint: bytes) -> None:
        super().__init__(f"{module} ended with {code}: {complaint[-2000:]!r}")
        self.code = code


async def run_worker(module: str, files: Sequence[int], order: bytes, *arguments: int) -> bytes:
    """Runs `module` with `order` as its input, and returns its output. It inherits no CENTERCUT_ setting."""
    worker = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", module, *map(str, (*files, *arguments))),
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        pass_fds=files,
        env={name: value for name, value in os.environ.items() if not name.startswith("CENTERCUT_")},
    )
    try:
        output, complaint = await worker.communicate(order)
    finally:
        if worker.returncode is None:
            worker.kill()
            await worker.wait()
    if worker.returncode in NO_ROOM:
        raise OSError(worker.returncode, os.strerror(worker.returncode))
    if worker.returncode:
        raise WorkerFailed(module, worker.returncode, complaint)
    return output
