"""`make bench` runs all of these, one after another; `make bench ARGS=throughput` runs the named ones."""

import sys
from importlib import import_module

BENCHMARKS = (
    "throughput",
    "batches",
    "corners",
    "replies",
    "later",
    "tracing",
    "pace",
    "generated_services",
    "threads",
    "scale",
    "ceiling",
    "recovery",
    "registration",
    "formats",
    "repeats",
    "export",
    "totals",
    "repairs",
    "routine",
    "books",
    "client",
    "starting",
    "waiting",
    "chains",
    "pages",
    "today",
    "departments",
    "erasing",
)

if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    chosen = [argument.replace(":", ",").split(",") for argument in sys.argv[1:] or BENCHMARKS]
    if unknown := {name for name, *_ in chosen} - set(BENCHMARKS):
        sys.exit(f"Unknown: {', '.join(sorted(unknown))}. Choose from {', '.join(BENCHMARKS)}.")
    failed = []
    for name, *parts in chosen:
        print(f"\n== {name}")
        try:
            import_module(f"benchmarks.{name}").main(*parts)
        except SystemExit as failure:  # One that fails must not cost the figures of the rest.
            print(failure)
            failed.append(name)
    sys.exit(f"\nFailed: {', '.join(failed)}" if failed else 0)
