"""A system that begins as a released version, and is upgraded process by process."""

import signal
import subprocess

from tests.harness.system import Process, System
from tests.harness.waiting import free_port
from tests.upgrade.released import LAST, released_python


class ReleasedProcess(Process):
    """Runs its `release`, or the checkout once that is None."""

    def __init__(self, system, *arguments):
        self.release = system.release
        super().__init__(system, *arguments)

    def start(self):
        if self.release is None:
            return super().start()
        arguments = ["serve", *self.services, "--port", str(self.port), "--name", self.name]
        with self.log.open("ab") as log:
            command = [released_python(self.release), "-P", "-m", "centercut_cli", *arguments]
            self.popen = subprocess.Popen(command, env=self.system.env | self.env, stdout=log, stderr=log)
        return self


class Installation(System):
    def __init__(self, *arguments, release=LAST, **options):
        self.release = release
        super().__init__(*arguments, **options)

    def spawn(self, name, *services, port=None, env=None):
        self.processes.append(ReleasedProcess(self, name, services, port or free_port(), env or {}))
        return self.processes[-1]

    def spawn_new(self, name, *services, **options):
        """A process of the checkout, beside the others. The first one migrates the database."""
        return super().spawn(name, *services, **options)

    def upgrade(self, *processes):
        return self.change_to(None, *processes)

    def change_to(self, release, *processes):
        """Replaces these processes, or all, with the release's. Each first finishes its calls in flight."""
        processes = processes or self.processes
        for process in processes:
            process.signal(signal.SIGTERM)
        for process in processes:
            process.popen.wait(60)
        for process in processes:
            process.release = release
            process.start()
        for process in processes:
            process.wait_ready()
        return self

    def schema(self):
        return self.sql("SELECT version_num FROM alembic_version")[0][0]
