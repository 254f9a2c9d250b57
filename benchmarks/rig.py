"""What the engine's benchmarks run on: PostgreSQL with default durability, two nodes and the stub."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.stub import running_stub
from centercut_cli.local.postgres import PrivatePostgres
from tests.harness.postgres import new_database, temporary_postgres
from tests.harness.system import System


@dataclass
class Rig:
    postgres: PrivatePostgres
    system: System
    stub: str


@contextmanager
def rig(**settings: object) -> Iterator[Rig]:
    with (
        temporary_postgres(**settings) as postgres,
        tempfile.TemporaryDirectory() as folder,
        running_stub() as stub,
        System(new_database(postgres), Path(folder), env={"CENTERCUT_SECRET_KEY": "benchmark"}) as system,
    ):
        for setting in ("fsync", "synchronous_commit"):
            assert system.sql(f"SHOW {setting}")[0][0] == "on"
        yield Rig(postgres, system, stub)


def verdict(is_met: bool, target: str) -> str:
    return f"({'meets' if is_met else 'MISSES'} the target of {target})"
