"""How long Chromium takes to open each page, with a file of a thousand records and of a million."""

import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.rig import verdict
from tests.aggregation.seeding import seed_run
from tests.harness.postgres import new_database, temporary_postgres
from tests.harness.system import CONTROL, System
from tests.web_admin.browser import Tab, chromium

SIZES = (1_000, 1_000_000)
REPEATS = 9
MAX_RATIO = 1.25
# These read all of a file's rounds and its story.
MAX_RATIO_OF = {"file": 1.5, "record": 1.5}
# At either size, a tenth has failed and the last 60 are in doubt, so that each list fills its page.
STATE = "CASE WHEN n > {size} - 60 THEN 'in_doubt' WHEN n % 10 = 0 THEN 'failed' ELSE 'succeeded' END"
# One sample a second, of a run at 100 records a second.
SAMPLES = """
INSERT INTO progress_samples
SELECT $1, now() - make_interval(secs => ($2 - done) / 100), done
FROM generate_series(0, $2::integer, 100) done
"""


def lay_out(system: System, size: int) -> dict[str, tuple[str, str]]:
    """For each page, its address and a text that shows that it has the file or the record on it."""
    job = system.define("http://localhost/", total_rounds=2)
    number = seed_run(system, size, state=STATE.format(size=size), status="stopped", job_id=job)
    system.sql(SAMPLES, number, size)
    system.sql("UPDATE executions SET started_at = (SELECT min(at) FROM progress_samples), ended_at = now()")
    system.sql("CHECKPOINT")
    file, total, late = f"/admin/jobs/{job}/acceptances/1", f"{size:,}", size - 600
    return {
        "Today": (f"/admin?day={system.execution(number)['processing_date']}", total),
        "executions": ("/admin/executions", total),
        "job": (f"/admin/jobs/{job}", total),
        "round": (f"/admin/executions/{number}", total),
        "file": (file, f"{size - 10}.10"),
        "file, first failures": (f"{file}?state=failed", "110-500"),
        "file, late failures": (f"{file}?state=failed&after={late}", f"{late + 500}.10"),
        "record": (f"{file}/records/{late}", f"{late}.10"),
    }


def open_page(tab: Tab, url: str, proof: str) -> tuple[float, float]:
    """Milliseconds until the page has loaded, and until the server had answered."""
    began = time.perf_counter()
    response = tab.page.goto(url)
    loaded = (time.perf_counter() - began) * 1000
    if proof not in tab.page.inner_text("main"):
        raise SystemExit(f"{url} does not show {proof}.")
    timing = response.request.timing
    tab.page.goto("about:blank")  # Or it would go on refreshing while the other size is timed.
    return loaded, timing["responseStart"] - timing["requestStart"]


def main() -> None:
    with ExitStack() as stack:
        postgres = stack.enter_context(temporary_postgres())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        options = {"nodes": 0, "control": (*CONTROL, "web-admin")}
        systems = [stack.enter_context(System(new_database(postgres), folder, **options)) for _ in SIZES]
        pages = [lay_out(system, size) for system, size in zip(systems, SIZES, strict=True)]
        browser = stack.enter_context(chromium())
        tabs = [Tab(browser, system.url).sign_in(system.token) for system in systems]
        print(f"Median of {REPEATS}, taken in turns; in brackets, the server's share.")
        for name in pages[0]:
            compare(name, tabs, [of_size[name] for of_size in pages])


def compare(name: str, tabs: list[Tab], pages: list[tuple[str, str]]) -> None:
    turns = [[open_page(tab, *page) for tab, page in zip(tabs, pages, strict=True)] for _ in range(REPEATS)]
    small, large = (
        [statistics.median(part) for part in zip(*times, strict=True)] for times in zip(*turns, strict=True)
    )
    ratio, most = large[0] / small[0], MAX_RATIO_OF.get(name.partition(",")[0], MAX_RATIO)
    print(
        f"  {name:20} {SIZES[0]:,} records: {small[0]:4.0f} ms ({small[1]:3.0f})   "
        f"{SIZES[1]:,}: {large[0]:4.0f} ms ({large[1]:3.0f})   "
        f"ratio {ratio:.2f} {verdict(ratio <= most, str(most))}"
    )


if __name__ == "__main__":
    main()
