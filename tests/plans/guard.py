"""A guard is a call of the product's own code, the named queries that it must run, and a budget of rows."""

from collections.abc import Callable
from dataclasses import dataclass

from centercut_shared.contracts.plan import Plan
from tests.plans.stock import LONG, MANY

# For the busiest step of any plan: where a few records of a long round are meant, where all of a round are,
# and where a long round must be read through.
FEW, ALL, WHOLE_FILE = 300, 3 * MANY, 2 * LONG
PLAN = Plan(
    job_id="J",
    round_no=1,
    by_key=True,
    job={"name": "J", "online_service": "S"},
    service={"url": "http://localhost/"},
    uuid_keys=True,
)
GUARDS = {}


@dataclass(frozen=True)
class Guard:
    call: Callable
    most_rows: int
    queries: frozenset[str]
    most_runs: int


def guard(most_rows, queries="", most_runs=20):
    def register(call):
        assert call.__name__ not in GUARDS
        GUARDS[call.__name__] = Guard(call, most_rows, frozenset(queries.split()), most_runs)

    return register
