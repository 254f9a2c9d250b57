"""Runs the statements of all sessions on the real PostgreSQL, one at a time and in no virtual time.

A statement that waits for a lock really waits. Its backend is stopped meanwhile, so that of several which
one commit sets free, each goes on alone and in the order in which they came.
"""

import os
import signal

_FIRST_LOOK_S, _LAST_LOOK_S = 0.004, 60
_CANCELLED, _DEADLOCK = b"C57014\0", b"C40P01\0"


class Server:
    def __init__(self, clock, cluster, database):
        self.wall_clock = clock
        self._cluster = cluster
        self.sessions = {}
        self.is_up = True
        self.open(database)

    def open(self, database):
        self.database = database
        self._backends, self._spare = [], []
        # Each backend that waits for a lock, and who gets its answer.
        self._waiting = {}
        self.inspector = self._new_backend()

    def close(self):
        for backend in self._waiting:
            os.kill(backend.pid, signal.SIGCONT)
        for backend in self._backends:
            backend.close()
        self._backends, self._waiting = [], {}

    def crash(self):
        """What was committed stays, and nothing else."""
        self.is_up = False
        while self._waiting:
            self._cancel(next(iter(self._waiting)))
        for session in list(self.sessions):
            session.abort()

    def take_backend(self, process):
        backend = self._spare.pop() if self._spare else self._new_backend()
        backend.execute(f"SET simulated.process = '{process.name}'")
        return backend

    def give_back(self, backend):
        backend.reset()
        self._spare.append(backend)
        self._wake()

    def run(self, backend, data, last_kind, on_answer):
        backend.set_clock(self.wall_clock.now)
        may_hold_locks = not backend.is_idle
        if backend.send(data, last_kind):
            self._finish(backend, on_answer)
        else:
            on_answer([])
        if may_hold_locks:
            self._wake()

    def cancel(self, backend):
        """Any statement that does not wait is over by now."""
        if on_answer := self._waiting.get(backend):
            on_answer(self._cancel(backend))
            self._wake()

    def _finish(self, backend, on_answer):
        patience_s = _FIRST_LOOK_S
        while (answer := backend.answer(patience_s)) is None:
            if self._blockers(backend.pid):
                return self._hold(backend, on_answer)
            patience_s *= 2
            assert patience_s < _LAST_LOOK_S, "PostgreSQL neither answers nor waits for a lock"
        return on_answer(answer)

    def _hold(self, backend, on_answer):
        os.kill(backend.pid, signal.SIGSTOP)
        self._waiting[backend] = on_answer
        ahead, seen = self._blockers(backend.pid), set()
        while ahead := ahead - seen:
            seen |= ahead
            ahead = set().union(*map(self._blockers, ahead))
        if backend.pid in seen:
            on_answer([(kind, body.replace(_CANCELLED, _DEADLOCK)) for kind, body in self._cancel(backend)])

    def _cancel(self, backend):
        del self._waiting[backend]
        os.kill(backend.pid, signal.SIGINT)
        os.kill(backend.pid, signal.SIGCONT)
        return backend.answer()

    def _wake(self):
        while backend := next((each for each in self._waiting if not self._blockers(each.pid)), None):
            backend.set_clock(self.wall_clock.now)
            os.kill(backend.pid, signal.SIGCONT)
            self._finish(backend, self._waiting.pop(backend))

    def _blockers(self, pid):
        return {row["pid"] for row in self.inspector.rows(f"SELECT unnest(pg_blocking_pids({pid})) AS pid")}

    def _new_backend(self):
        self._backends.append(self._cluster.connect(self.database))
        return self._backends[-1]
