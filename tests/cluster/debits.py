"""A run of direct debits, judged by the bank's own ledger. The bank books a repeated call again."""

from collections import defaultdict

from tests.cluster.release import PATIENCE_S
from tests.harness.waiting import until

THREADS = 8
# With this delay, every thread has a call in flight nearly all the time.
SLOW_S = 1.0


def eventually(condition):
    return until(condition, timeout=PATIENCE_S, every=0.5)


def node(number):
    return f"centercut-node-default-{number}"


class Debits:
    def __init__(self, release, count, **job):
        self.release, self.count = release, count
        service = {"headers": {"X-Key": "${CENTERCUT_SECRET_BANK}"}}
        job = {"division": "sequential", "sequence_key": "account", "threads": THREADS, **job}
        self.job = release.define("http://bank:9000/debits", service, **job)
        records = [{"account": f"{self.job}-{n % 97}", "amount": 1, "reference": n} for n in range(count)]
        self.id = release.register(self.job, records)

    def start_slowly(self):
        self.release.bank.post("/delay", json=SLOW_S).raise_for_status()
        self.release.start(self.job)

    def hurry(self):
        self.release.bank.post("/delay", json=0).raise_for_status()

    def running(self):
        execution = self.release.execution(self.id)
        assert execution["status"] == "running", execution
        return execution

    def wait_for_threads(self, threads):
        """Until they are so assigned, and each of those nodes has sent more records."""
        eventually(lambda: self.running()["threads"] == threads)
        before = self._sent()
        eventually(lambda: all(self._sent().get(name, 0) > before.get(name, 0) for name in threads))
        print(f"\n  threads {threads}, counts {self.running()['counts']}", end="")

    def finish(self):
        self.hurry()
        eventually(lambda: self.release.execution(self.id)["status"] != "running")
        execution = self.release.execution(self.id)
        assert (execution["status"], execution["counts"]["in_doubt"]) == ("processing_completed", 0), (
            execution
        )
        booked = defaultdict(list)
        for entry in self.release.bank.get("/ledger").json():
            if entry["account"].startswith(f"{self.job}-"):
                booked[entry["account"]].append(int(entry["reference"]))
        assert booked == {f"{self.job}-{first}": list(range(first, self.count, 97)) for first in range(97)}
        print(f"\n  the bank booked each of {self.count} debits once, in order; none is in doubt")

    def _sent(self):
        nodes = self.release.get(f"/results/{self.id}")["nodes"]
        return {name: counts["succeeded"] for name, counts in nodes.items()}
