"""Each fault breaks something, and returns the function that mends it."""

import signal
import time

LEASE_S = 3


def _signal(run, processes, number):
    victim = run.chance.choice([process for process in processes if process not in run.broken])
    run.broken.add(victim)
    if number != signal.SIGTERM and processes is run.nodes:
        run.crashes[victim.name] += 1
    victim.signal(number)
    return victim


def _replace(run, processes, number):
    victim = _signal(run, processes, number)

    def mend():
        victim.popen.wait(60)
        processes.remove(victim)
        run.add_process(processes).wait_ready()

    return mend


def _freeze(run, processes):
    victim, thaw_at = (
        _signal(run, processes, signal.SIGSTOP),
        time.monotonic() + LEASE_S * run.chance.uniform(1.3, 2),
    )

    def mend():
        time.sleep(max(0, thaw_at - time.monotonic()))
        # A request that was handed to the network just before the freeze still goes out now.
        run.bank.uncounted_until = time.monotonic() + 1
        victim.signal(signal.SIGCONT)
        run.broken.discard(victim)

    return mend


def _crash_postgres(run):
    run.postgres.stop(signal.SIGQUIT)
    time.sleep(run.chance.uniform(0, LEASE_S * 1.5))
    run.postgres.start()


FAULTS = {
    "kill node": lambda run: _replace(run, run.nodes, signal.SIGKILL),
    "freeze node": lambda run: _freeze(run, run.nodes),
    "terminate node": lambda run: _replace(run, run.nodes, signal.SIGTERM),
    "kill replica": lambda run: _replace(run, run.replicas, signal.SIGKILL),
    "freeze replica": lambda run: _freeze(run, run.replicas),
    "terminate replica": lambda run: _replace(run, run.replicas, signal.SIGTERM),
    "crash PostgreSQL": _crash_postgres,
    "black hole": lambda run: run.proxy.black_hole(answers_only=run.chance.random() < 0.5),
    "bank drops": lambda run: run.bank.drop(),
    "bank hangs": lambda run: run.bank.hang(),
}
