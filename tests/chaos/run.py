"""One seed: break things while a file runs, end it as an operator would, and check the promises."""

import random
import time
from collections import Counter
from contextlib import ExitStack

from tests.chaos.arrivals import NODE_HEADER
from tests.chaos.bank import Bank, LateBank
from tests.chaos.excuses import Excuses
from tests.chaos.faults import FAULTS, MISSED, may_overlap
from tests.chaos.judge import CHECKS, THREADS
from tests.chaos.operator import Operator
from tests.chaos.sabotage import SABOTAGES
from tests.chaos.site import LEASE_S, NODE_SECRET, Site
from tests.harness.receiver import Receiver, numbered

KEYS = 101
CALLS_PER_FAULT = 170


def run_seed(seed, variety, faults, folder, sabotage=None):
    """Counts records, doubts, holds, each kind of fault and each broken promise. Logs go to `folder`."""
    with ExitStack() as stack:
        run = Run(stack, seed, variety, folder, is_released="upgrade" in faults)
        if sabotage:
            SABOTAGES[sabotage](run.site.system)
        run.start((len(faults) + 2) * CALLS_PER_FAULT * variety.records_in_call)
        run.inflict(faults)
        run.finish()
        return run.judge()


class Run:
    def __init__(self, stack, seed, variety, folder, *, is_released=False):
        self.chance, self.variety = random.Random(seed), variety
        self._receiver = stack.enter_context(Receiver())
        self.bank = (LateBank if variety.late else Bank)(
            self._receiver, idempotent=variety.idempotent, lease_s=LEASE_S
        )
        self.site = Site(stack, folder, is_released=is_released)
        self.excuses, self.counts = Excuses(), Counter()
        self._is_released = is_released
        self._story = stack.enter_context((folder / "faults.log").open("w", buffering=1))

    def start(self, count):
        variety, system, url = self.variety, self.site.system, self._receiver.url
        service = {
            "timeout_s": variety.timeout_s,
            "headers": {NODE_HEADER: f"${{{NODE_SECRET}}}"},
            "idempotent": variety.idempotent,
            "inquiry_url": f"{url}/{{n}}" if variety.inquiry else None,
        }
        if variety.batch_size:
            key = {"field": "/n", "equals": "{n}"}
            service["batch"] = {"size": variety.batch_size, "status": "/status", "key": key}
        if variety.late:
            service |= {"capture": {"id": "/id"}, "follow_up": LateBank.follow_up(url)}
        job = {"threads": THREADS, "max_rate": variety.max_rate, "records_per_call": 40, "total_rounds": 2}
        if variety.sequential:
            job |= {"division": "sequential", "sequence_key": "key"}
        if not self._is_released:
            job["pace"] = variety.pace
        records = numbered(count, keys=KEYS * variety.records_in_call)
        self.originals = self._pay(records) if variety.undo else None
        job |= {"undoes": self.originals["job_id"]} if self.originals else {}
        self.job, self.count = system.define(url, service, **job), count
        if self.originals:
            path = f"/jobs/{self.job}/acceptances?from={job['undoes']}/1"
            self.bank.rejecting_execution = system.post(path)["execution_id"]
        else:
            self.bank.rejecting_execution = system.register(self.job, records)
        self.operator = Operator(self.site, self.bank, self.excuses, self.job)

    def _pay(self, records):
        """Sends what the job is to undo, with no faults and to a service of its own."""
        system = self.site.system
        system.main_url = self.site.replicas[0].url
        with Receiver() as earlier:
            return system.run(system.define(earlier.url, pace="fixed"), records)

    def inflict(self, faults):
        """Faults strike while calls flow. One in three begins before the last is mended."""
        unmended = []
        for name in faults:
            if len(unmended) != 1 or not self._overlaps(unmended[0][0], name):
                self._mend(unmended)
            if not unmended and not self._calls_flow():
                return
            time.sleep(self.chance.uniform(0, 0.4))
            self._tell(name)
            if (mend := FAULTS[name](self)) is not MISSED:
                unmended.append((name, mend))
                self.counts[name] += 1
                self.counts["faults"] += 1
        self._mend(unmended)

    def _overlaps(self, first, second):
        return first == "upgrade" or (self.chance.random() < 1 / 3 and may_overlap(first, second))

    def _mend(self, unmended):
        # The upgrade ends last, since it replaces processes that the other fault may have broken.
        for name, mend in sorted(unmended, key=lambda fault: fault[0] == "upgrade"):
            if mend:
                mend()
                self._tell(f"mended: {name}")
        unmended.clear()
        self.site.broken.clear()

    def _calls_flow(self):
        """Past the first call of each thread, which may have been marked before the fault."""
        goal = len(self.bank.posted) + THREADS * 3 // 2 * self.variety.records_in_call
        return self.operator.attend_until(lambda: len(self.bank.posted) > goal and not self.bank.mishaps)

    def finish(self):
        """At full speed, once the run has got over the last fault."""
        self._calls_flow()
        self.unleashed_at, self.bank.latency_s = time.monotonic(), 0.002
        if self.variety.max_rate:
            path = f"/jobs/{self.job}"
            self.operator.ask("PUT", path, self.operator.ask("GET", path).json() | {"max_rate": None})
            self.operator.ask("PATCH", f"/executions/{self.operator.rounds()[-1]['id']}", {"max_rate": None})
        if self.variety.late:
            self._disturb_follow_up()
        self.operator.attend_until(lambda: False)

    def _disturb_follow_up(self):
        """The bank keeps its results back until these faults have struck while it was being asked."""
        bank, operator = self.bank, self.operator
        for name in ("kill node", "kill replica", "synchronous failover"):
            goal = bank.questions + THREADS
            if operator.attend_until(lambda goal=goal: bank.questions > goal and operator.awaits_results()):
                self._tell(f"in follow-up: {name}")
                mend = FAULTS[name](self)
                self._mend([] if mend is MISSED else [(name, mend)])
                self.counts["faults in follow-up"] += mend is not MISSED
        bank.tells_results = True

    def judge(self):
        self.lines = [
            line | {"execution_id": execution["id"]}
            for execution in self.operator.rounds()
            for line in self.operator.export(f"/results/{execution['id']}/records")
        ]
        self._tell(
            f"doubts: {[(line['seq'], line['node'], line['error_code']) for line in self.operator.doubts]}"
        )
        self._tell(f"stuck: {self.operator.stuck}")
        seen = {"records": self.count, "doubts": len(self.operator.doubts), "holds": self.excuses.holds}
        return self.counts + Counter(seen | {check.__name__: check(self) for check in CHECKS})

    def _tell(self, event):
        print(time.strftime("%H:%M:%S", time.gmtime()), event, file=self._story)
