"""What the fork server imports once for all its children, and how such a child becomes a program."""

import gc
import io
import os
import runpy
import signal
import ssl
import subprocess
import sys
import time
import traceback
from contextlib import redirect_stdout
from functools import partial
from importlib import import_module

from prometheus_client import REGISTRY
from prometheus_client.registry import Collector

from centercut_cli.catalogue import COMMANDS, load
from centercut_cli.local.serve import ServiceName
from centercut_cli.main import app
from centercut_shared.contracts.base import Model
from centercut_shared.platform.settings import Settings
from tests.harness import fast_clock, roots

PACKAGES = {service: f"centercut_{service.replace('-', '_')}" for service in ServiceName}
IMPORTS = (
    *(f"{package}.service" for package in PACKAGES.values()),
    "centercut_shared.platform.app",
    "centercut_shared.platform.server",
    "uvicorn.lifespan.on",
    "uvicorn.protocols.http.httptools_impl",
    "anyio._backends._asyncio",
    "httpcore",
    # Each child imports the script that started the tests.
    "pytest",
)


def _do_first_times():
    """What each child would otherwise work out for itself, and keep."""
    models = [Model]
    for model in models:
        models += model.__subclasses__()
        model.model_rebuild(raise_errors=False)
    Settings(database_url="postgresql://unused/unused", token="unused")
    ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with redirect_stdout(io.StringIO()):
        app(["serve", "--help"], standalone_mode=False)


gc.disable()
for name in IMPORTS:
    import_module(name)
for name in COMMANDS:
    load(name)
_do_first_times()
gc.freeze()


def run(module, arguments, env, log, cwd):
    """As `python -m` would."""
    if cwd:
        os.chdir(cwd)
        os.setsid()
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    if arguments[0] == "run":
        subprocess.Popen = _ForkingPopen
    _become(module, arguments, env)


def _become(module, arguments, env):
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    gc.enable()
    roots.use_in_httpx(env)
    if speed := env.get(fast_clock.VARIABLE):
        fast_clock.speed_up(float(speed))
    if PACKAGES.keys() & set(arguments):
        _forget_metrics_of({package for service, package in PACKAGES.items() if service not in arguments})
    sys.argv[1:] = arguments
    sys.modules.pop(module, None)
    runpy.run_module(module, run_name="__main__")


class _ForkingPopen(subprocess.Popen):
    """Spares the supervisor and the services of `centercut run` their imports, which are most of its cost.

    `Popen` forks and sets up the child as ever. The child then runs the module in place of a new Python.
    """

    def __init__(self, command, **options):
        match command:
            case [sys.executable, "-P", "-m", module, *arguments] if module.startswith("centercut_cli"):
                env = dict(options.get("env") or os.environ)
                options["preexec_fn"] = partial(
                    _in_place_of_exec, module, arguments, env, options.get("preexec_fn")
                )
        super().__init__(command, **options)


def _in_place_of_exec(module, arguments, env, prepare):
    """Drops what `exec` would drop, runs the module, and ends the process with its exit code."""
    if prepare:
        prepare()
    gc.freeze()  # Or the parent's garbage would close descriptors whose numbers have been reused.
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    # As a new Python sets them.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    sys.stdin = os.fdopen(0, closefd=False)
    code = 1
    try:
        _become(module, arguments, env)
        code = 0
    except SystemExit as end:
        if isinstance(end.code, str):
            print(end.code, file=sys.stderr)
        else:
            code = end.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(code)


def _forget_metrics_of(packages):
    """A real process never imports the services that it does not run."""
    modules = [module for name, module in sys.modules.items() if name.partition(".")[0] in packages]
    values = (value for module in modules for value in vars(module).values())
    for metric in {value for value in values if Collector in type(value).__mro__} - {REGISTRY}:
        REGISTRY.unregister(metric)
