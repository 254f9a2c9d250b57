"""An operator who trusts centercut, makes ordinary mistakes, and follows any remedy that is offered.

`office.py` is what the operator and the test know. Each kind of step has a file, such as `repairs.py`,
and `promises.py` has what is checked after each of them. `run.py` plays one seed.

Run it as `make operate`, or `make operate ARGS="--first 7 --seeds 1 --without late-success"`.
This folder has no `__init__.py`, or pytest would import it in place of Python's own `operator`.
"""

import argparse
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from tests.harness.postgres import temporary_postgres
from tests.harness.system import System
from tests.operator.run import play, play_with_files, site
from tests.operator.sabotage import SABOTAGES

# A system serves so many seeds. Each leaves items in attention, which slow the next.
SEEDS_PER_SYSTEM = 25


def read_options():
    parser = argparse.ArgumentParser(description="Each seed has a job of its own kind, and thirty steps.")
    parser.add_argument("--first", type=int, default=1)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--at-once", type=int, default=3, help="systems that run side by side")
    parser.add_argument("--without", choices=SABOTAGES, help="take a safeguard out, to see the check fail")
    parser.add_argument("--files", action="store_true", help="quick seeds, whose steps are all about files")
    return parser.parse_args()


def play_all(seeds, options):
    """Prints a line for each seed, and the story of each that fails."""
    done = Counter()
    with (
        temporary_postgres(fsync="off") as postgres,
        tempfile.TemporaryDirectory() as folder,
        site(postgres, Path(folder), options.without) as (system, receiver),
    ):
        for seed in seeds:
            began = time.monotonic()
            try:
                done += (play_with_files if options.files else play)(system, receiver, seed)
                print(f"seed {seed}: kept, in {time.monotonic() - began:.1f} s", flush=True)
            except Exception:
                done["FAILED"] += 1
                print(f"seed {seed}: FAILED\n{traceback.format_exc(limit=-3)}", flush=True)
    return done


def main():
    options = read_options()
    seeds = range(options.first, options.first + options.seeds)
    size = min(SEEDS_PER_SYSTEM * (4 if options.files else 1), -(-len(seeds) // options.at_once))
    parts = [seeds[start : start + size] for start in range(0, len(seeds), size)]
    System.forks = True
    with temporary_postgres():  # Its model is made once, here, for all the workers.
        pass
    with ProcessPoolExecutor(options.at_once, get_context("fork")) as pool:
        done = sum(pool.map(play_all, parts, [options] * len(parts)), Counter())
    print(*(f"{done[deed]:>7} {deed}" for deed in sorted(done)), sep="\n")
    return done["FAILED"] > 0


if __name__ == "__main__":
    sys.exit(main())
