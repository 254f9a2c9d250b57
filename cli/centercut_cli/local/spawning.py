"""Starts one of this package's modules as a process of its own.

Most of a start is importing, and the parent has done half of that. So where forking is safe, the child runs
the module in place of the exec, and otherwise in a new Python.
"""

import gc
import os
import runpy
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn


def share_imports(*modules: str) -> None:
    """Loads once what each of the next children would load."""
    for module in modules if _may_fork() else ():
        import_module(module)


def spawn(
    module: str,
    arguments: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
    prepare: Callable[[], None] = lambda: None,
    **options: Any,
) -> "subprocess.Popen[str]":
    """`prepare` runs in the child. The options are those of `Popen`."""
    env, forks = dict(env or os.environ), _may_fork()

    def in_child() -> None:
        prepare()
        if forks:
            _become(module, arguments, env)

    command = [sys.executable, "-P", "-m", module, *arguments]
    return subprocess.Popen(command, env=env, preexec_fn=in_child, text=True, **options)


def _may_fork() -> bool:
    """Another thread might hold a lock for good, and macOS's own libraries do not survive a fork."""
    return sys.platform == "linux" and len(list(Path("/proc/self/task").glob("*"))) == 1


def _become(module: str, arguments: Sequence[str], env: Mapping[str, str]) -> NoReturn:
    code = 1
    try:
        _leave_parent_behind(" ".join([module, *arguments]), env)
        sys.argv[1:] = arguments
        sys.modules.pop(module, None)
        with open(0) as sys.stdin:
            runpy.run_module(module, run_name="__main__")
        code = 0
    except SystemExit as end:
        if isinstance(end.code, str):
            print(end.code, file=sys.stderr)
        else:
            code = end.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)  # Whatever the parent has left to do at its exit is not the child's.


def _leave_parent_behind(title: str, env: Mapping[str, str]) -> None:
    """What the exec and a new Python would have done."""
    from setproctitle import setproctitle

    setproctitle(title)
    os.environ.clear()
    os.environ.update(env)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGTERM, signal.SIGUSR1):
        signal.signal(number, signal.SIG_DFL)
    # `Popen` has made them fatal, and a peer that hangs up would end a node with its calls in flight.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_IGN)
    # Or collecting one of the parent's files would close a descriptor that is in use again.
    gc.freeze()
    gc.enable()
    # The parent's locks must not live on here. This also tells `Popen` that the program has started.
    os.closerange(3, max(int(path.name) for path in Path("/proc/self/fd").iterdir()) + 1)
