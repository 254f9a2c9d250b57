"""`make chaos`, or `make chaos ARGS="--first 7 --seeds 1 --without fence"`."""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tests.chaos.run import BROKEN_PROMISES, run_seed
from tests.chaos.sabotage import SABOTAGES

COLUMNS = ("records", "faults", "doubts", *BROKEN_PROMISES)


def show(label, counts):
    print(f"{label:>6}", *(f"{counts[column]:>{len(column) + 1}}" for column in COLUMNS), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Odd seeds are sequential; every other pair has max_rate.")
    parser.add_argument("--first", type=int, default=1)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--at-once", type=int, default=3)
    parser.add_argument("--without", choices=SABOTAGES, help="take a safeguard out, to see the check fail")
    options = parser.parse_args()
    seeds, total = range(options.first, options.first + options.seeds), Counter()
    show("seed", {column: column for column in COLUMNS})
    with ProcessPoolExecutor(options.at_once) as pool:
        for seed, counts in zip(
            seeds, pool.map(partial(run_seed, sabotage=options.without), seeds), strict=True
        ):
            show(seed, counts)
            total += counts
    show("all", total)
    sys.exit(any(total[promise] for promise in BROKEN_PROMISES))
