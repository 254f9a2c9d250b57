"""Does what the manual tells a person to do when a run stops, with the bank's books in hand."""

import json
import time

from tests.chaos.bank import LateBank
from tests.harness.waiting import until

STUCK_AFTER_S = 90
_OWN_STOPS = ("in_doubt", "service_unavailable", "database_rewound")


class Operator:
    def __init__(self, site, bank, excuses, job):
        self._site, self._bank, self._excuses, self._job = site, bank, excuses, job
        self._losses = set()
        # Each doubt that a stop left to a person.
        self.doubts = []
        # The execution as it was, if it made no progress or stopped with no fault to explain it.
        self.stuck = None

    def ask(self, method, path, body=None, **options):
        """Retries through an outage. 409 is for a call that had got through, or came after the engine."""
        system = self._site.system
        system.main_url = next(each for each in self._site.replicas if each not in self._site.broken).url

        def answer():
            response = system.request(method, path, json=body, **options)
            assert response.is_success or response.status_code in (409, 503), (path, response.text)
            return response.status_code != 503 and response

        return until(answer, timeout=STUCK_AFTER_S, every=0.2)

    def export(self, path):
        return [json.loads(line) for line in self.ask("GET", path).content.splitlines()]

    def rounds(self):
        return self.ask("GET", f"/executions?job_id={self._job}").json()["items"]

    def awaits_results(self):
        return self.rounds()[-1]["status"] == "awaiting_results"

    def attend_until(self, condition):
        """False if the acceptance came to its end first, or is stuck."""
        seen, seen_at = None, time.monotonic()
        while not self.stuck:
            if self._comes_while_calls_flow(condition):
                return True
            execution = self.rounds()[-1]
            if execution["status"] == "processing_completed":
                return False
            self._attend(execution)
            if (counts := execution["counts"]) != seen:
                seen, seen_at = counts, time.monotonic()
            elif time.monotonic() - seen_at > STUCK_AFTER_S:
                self.stuck = execution
        return False

    def _comes_while_calls_flow(self, condition):
        """Watching the bank costs less than asking centercut. For some seconds at most."""
        for _ in range(10):
            calls = len(self._bank.arrivals.times)
            time.sleep(0.3)
            if condition() or len(self._bank.arrivals.times) == calls:
                break
        return condition()

    def _attend(self, execution):
        status, path = execution["status"], f"/executions/{execution['id']}"
        is_refused = self._excuses.may_end_abnormally and "in_the_way" in (execution["reason"] or "")
        if status == "registered":
            self.ask("POST", "/executions", {"job_id": self._job, **self._check_books(execution)})
        elif status == "processing_error" and execution["round_no"] == 1:
            self.ask("POST", f"{path}/reregister", self._late_failures(execution))
        elif status in ("stopped", "abnormal_termination") and (
            execution["cause"] in _OWN_STOPS
            or is_refused
            or execution.get("reason_code") == "unclear_replies"
        ):
            self.ask("POST", f"{path}/resume", self._check_books(execution))
        elif status not in ("running", "stopping", "awaiting_results"):
            self.stuck = execution

    def _late_failures(self, execution):
        """A returned record goes again only by its number, and a late failure's key has gone on."""
        if not isinstance(self._bank, LateBank):
            return None
        lines = self.export(f"/results/{execution['id']}/records?state=failed&state=returned")
        return {"records": [line["seq"] for line in lines], "out_of_order": True}

    def _add_proposed_rules(self, execution):
        """Says whether there were any. The resume then judges the unclear replies again."""
        kinds = self.ask("GET", f"/executions/{execution['id']}/unclear-replies").json()["items"]
        if rules := [kind["rule_to_add"] for kind in kinds]:
            path = f"/online-services/{self._job}"
            self.ask("PUT", path, self.ask("GET", path).json() | {"replies": rules})
        return bool(rules)

    def _check_books(self, execution):
        """Returns what a start or resume must add."""
        doubts = self.export(f"/results/{execution['id']}/records?state=in_doubt")
        self.doubts += doubts
        if is_held := execution.get("needs_reconciling"):
            self._reconcile()
        if isinstance(self._bank, LateBank) and self._add_proposed_rules(execution):
            doubts = [line for line in doubts if line["error_code"] != "UNCLEAR_REPLY"]
        numbers = {line["seq"] for line in doubts}
        until(lambda: not self._bank.is_at_work_on(numbers))
        posted = set(self._bank.numbers())
        for line in doubts:
            decision = {
                "state": "succeeded" if line["seq"] in posted else "pending",
                "records": [line["seq"]],
            }
            self.ask("POST", f"/executions/{execution['id']}/resolve", decision)
        return {"reconciled": True} if is_held else {}

    def _reconcile(self):
        loss = self.ask("GET", "/executions/hold").json()["loss"]["noticed_at"]
        if loss not in self._losses:
            self._losses.add(loss)
            self._excuses.hold()
        until(lambda: not self._bank.is_at_work_on(range(2**31)))
        self.ask(
            "POST",
            f"/jobs/{self._job}/acceptances/1/reconcile?match=n&apply=true",
            content="n\n" + "".join(f"{n}\n" for n in self._bank.numbers()),
            headers={"Content-Type": "text/csv"},
        ).raise_for_status()
