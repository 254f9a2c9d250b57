"""Each fault breaks something. It may return the function that mends it, or `MISSED` if it had no effect."""

import shutil
import signal
import time
from contextlib import suppress

import asyncpg

from tests.chaos.site import LEASE_S
from tests.harness.waiting import until
from tests.upgrade.installation import ReleasedProcess

MISSED = object()


def _signal(run, processes, number):
    site = run.site
    victim = run.chance.choice([process for process in processes if process not in site.broken])
    site.broken.add(victim)
    if number != signal.SIGTERM:
        run.excuses.crash(victim.name if processes is site.nodes else None)
    victim.signal(number)
    return victim


def _replace(run, processes, number):
    victim = _signal(run, processes, number)
    return lambda: run.site.replace(processes, victim)


def _freeze(run, processes):
    victim = _signal(run, processes, signal.SIGSTOP)
    thaw_at = time.monotonic() + LEASE_S * run.chance.uniform(1.3, 2.3)
    note_thaw = run.bank.arrivals.freeze(victim.name)

    def mend():
        time.sleep(max(0, thaw_at - time.monotonic()))
        note_thaw()
        run.excuses.crash(None)
        victim.signal(signal.SIGCONT)
        time.sleep(0.5)  # A call that it was just making reaches the bank before anyone reads the books.

    return mend


def _crash_postgres(run):
    run.site.cluster.primary.stop(signal.SIGQUIT)
    time.sleep(run.chance.uniform(0, LEASE_S * 1.5))
    run.site.cluster.primary.start()


def _fail_over(run, *, is_lossy, restarts=False):
    site, cluster = run.site, run.site.cluster
    everyone = {site.system.control, *site.nodes, *site.replicas} - site.broken if restarts else ()
    old, standby = cluster.primary, cluster.add_standby(synchronous=not is_lossy)
    if is_lossy:
        cluster.cut_off(standby)
    time.sleep(run.chance.uniform(0.5, 2))
    run.excuses.failover(is_lossy=is_lossy)
    for process in everyone:
        process.kill()
    cluster.fail_over(standby)
    for process in [process.start() for process in everyone]:
        process.wait_ready()
    shutil.rmtree(old.folder / "data")


def _is_soon_logged(run, text, break_it):
    before = run.site.system.logs().count(text)
    break_it()
    with suppress(AssertionError):
        return until(lambda: run.site.system.logs().count(text) > before, timeout=8, every=0.3, progress=None)
    return False


def _fill_disk(run):
    site = run.site

    def answers():
        """If its WAL needed a new file, the server has shut down."""
        if site.cluster.primary.process.poll() is not None:
            site.cluster.primary.start()
        with suppress(OSError, asyncpg.PostgresError):
            return site.sql("SELECT")
        return False

    def mend():
        time.sleep(run.chance.uniform(0, LEASE_S))
        site.disk.free()
        until(answers, every=0.3)

    if _is_soon_logged(run, "DiskFull", site.disk.fill):
        return mend
    mend()
    return MISSED


def _refuse_writes(run):
    def alter(how):
        def is_done():
            with suppress(asyncpg.DeadlockDetectedError):
                return run.site.sql(f"ALTER TABLE outcomes {how}") == []
            return False

        until(is_done)

    def mend():
        alter("DROP CONSTRAINT in_the_way")

    run.excuses.may_end_abnormally = True
    rule = f"ADD CONSTRAINT in_the_way CHECK (seq % 5 <> {run.chance.randrange(5)}) NOT VALID"
    if _is_soon_logged(run, "in_the_way", lambda: alter(rule)):
        return mend
    mend()
    return MISSED


def _upgrade(run):
    """The next fault strikes while both releases are at work."""
    site = run.site
    for processes in run.chance.sample([site.nodes, site.replicas], 2):
        site.add_process(processes).wait_ready()

    def mend():
        site.system.upgrade(site.system.control)
        for processes in run.chance.sample([site.nodes, site.replicas], 2):
            for old in [process for process in processes if isinstance(process, ReleasedProcess)]:
                old.signal(signal.SIGTERM)
                site.replace(processes, old)

    return mend


def _spoil(*mishaps):
    return lambda run: run.bank.mishaps.extend(mishaps)


FAULTS = {
    "kill node": lambda run: _replace(run, run.site.nodes, signal.SIGKILL),
    "freeze node": lambda run: _freeze(run, run.site.nodes),
    "terminate node": lambda run: _replace(run, run.site.nodes, signal.SIGTERM),
    "kill replica": lambda run: _replace(run, run.site.replicas, signal.SIGKILL),
    "freeze replica": lambda run: _freeze(run, run.site.replicas),
    "terminate replica": lambda run: _replace(run, run.site.replicas, signal.SIGTERM),
    "upgrade": _upgrade,
    "black hole": lambda run: run.site.cluster.address.black_hole(answers_only=run.chance.random() < 0.5),
    "crash PostgreSQL": _crash_postgres,
    "synchronous failover": lambda run: _fail_over(run, is_lossy=False),
    "lossy failover": lambda run: _fail_over(run, is_lossy=True),
    "lossy failover and restart": lambda run: _fail_over(run, is_lossy=True, restarts=True),
    "full disk": _fill_disk,
    "refused write": _refuse_writes,
    "bank drops": _spoil("cut before", "cut after", "cut after"),
    "bank hangs": _spoil("hang", "hang"),
    "gateway fails": _spoil("502 after", "503 after", "502 before", "503 after", "502 after"),
}
OF_PROCESSES = [name for name in FAULTS if name.endswith(("node", "replica"))]
_OF_THE_SERVER = {
    "crash PostgreSQL",
    "full disk",
    "refused write",
    *(name for name in FAULTS if "failover" in name),
}


def may_overlap(first, second):
    """The operator needs one replica, and the harness a server that can be backed up and altered."""
    return not ({first, second} <= _OF_THE_SERVER or ("replica" in first and "replica" in second))
