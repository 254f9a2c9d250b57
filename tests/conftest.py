import gc
import os
import sys
from contextlib import ExitStack

import pytest
from hypothesis import settings

from tests.harness.postgres import migrated_database, temporary_postgres
from tests.harness.receiver import Receiver
from tests.harness.roots import few_roots, use_in_httpx
from tests.harness.system import System

# Or each worker and each of the tests' processes would compile the sources anew.
sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
System.forks = True
use_in_httpx(few_roots())
# A worker keeps most of what it makes: modules, tests and the receivers' ledgers.
gc.set_threshold(50_000, 20, 20)

# Begun first, so that no worker is left alone with one at the end. Most need no shared system,
# which then idles for less long. Those that mostly wait have busy ones between them.
LONG = (
    "chaos/",
    "cli/test_run.py",
    "faults/",
    "operator/",
    "engine/test_rounds.py",
    "simulation/",
    "upgrade/",
    "engine/test_query_plans.py",
    "job_mgmt/test_limits.py",
    "runs/test_replicas.py",
    "runs/test_example.py",
    "web_admin/",
    "cli/test_up.py",
    "engine/",
)


def pytest_collection_modifyitems(items):
    def place(item):
        path = item.nodeid.removeprefix("tests/")
        return next((index for index, start in enumerate(LONG) if path.startswith(start)), len(LONG))

    items.sort(key=place)
    gc.freeze()  # Or pytest would go over all modules several times at its end.


@pytest.fixture(scope="session")
def postgres():
    """Shared, and never crashed: a test that needs a crash starts a server of its own."""
    with temporary_postgres(fsync="off", full_page_writes="off", wal_init_zero="off") as server:
        yield server


@pytest.fixture(scope="session")
def system(postgres, tmp_path_factory):
    """Shared by tests that break nothing: each defines jobs of its own, and leaves none running."""
    folder = tmp_path_factory.mktemp("system")
    (folder / "scripts").mkdir()
    env = {"CENTERCUT_SCRIPTS_DIR": str(folder / "scripts"), "CENTERCUT_SECRET_KEY": "s3cr3t-4f9a1c"}
    with System(migrated_database(postgres), folder, env=env) as running:
        yield running


@pytest.fixture
def new_system(postgres, tmp_path):
    """Makes a system for one test alone, with the options of `System`."""
    with ExitStack() as stack:

        def start(database_url=None, **options):
            url = database_url or migrated_database(postgres)
            return stack.enter_context(System(url, tmp_path, **options))

        yield start


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running
