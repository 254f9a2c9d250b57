"""One seed's job, what its operator can see and do through the API, and what only the test knows."""

import json
from collections import Counter
from dataclasses import dataclass
from itertools import count

from tests.access.people import bearer, new_token
from tests.operator.bank import Bank, Payment

THREADS = 3
ACTIVE = ("running", "stopping", "awaiting_results")
RESUMABLE = ("stopped", "abnormal_termination")
WAITING = ("registered", *RESUMABLE)


class BrokenPromise(AssertionError):
    pass


def require(condition, complaint):
    if not condition:
        raise BrokenPromise(complaint)


@dataclass(frozen=True)
class File:
    name: str
    rows: list
    content: str
    content_type: str = "application/x-ndjson"

    @classmethod
    def of(cls, name, rows):
        return cls(name, rows, "".join(json.dumps(row) + "\n" for row in rows))

    @property
    def payments(self):
        return {Payment.of(row) for row in self.rows}

    @property
    def as_body(self):
        return {"content": self.content, "headers": {"Content-Type": self.content_type}}


class Office:
    """`variety` has the job's fields and the service's. `chance` makes every choice."""

    def __init__(self, system, receiver, variety, chance):
        self.system, self.chance = system, chance
        self.id_field, self.by_key = variety.job.get("id_field"), "sequence_key" in variety.job
        self.has_kept_its_id = self.id_field is not None
        self.needs_approval = "approval" in variety.job
        self.bank = Bank(receiver, variety.is_idempotent)
        service = {**self.bank.service, "headers": {"X-Tenant": "0"}, "timeout_s": 120}
        fields = {"threads": THREADS, "pace": "fixed", "records_per_call": 2, "amount_field": "amount"}
        self.job = system.define(receiver.url, service, **fields, **variety.job)
        self._people = {name: bearer(new_token(system, "operator")["token"]) for name in ("maker", "checker")}
        self._people["admin"] = bearer(system.token)
        self.numbers = count(1)
        self.story, self.done = [], Counter()
        # The files that were registered, whole or in part, and the exports that were downloaded.
        self.files, self.exports = [], []
        # Each acceptance's processing date, and its records as they were registered.
        self.registered = []
        # Each acceptance's export as it was last seen, which outlives a purge.
        self.lines = {}
        # Payments that their customers have cancelled, with how often each had been applied by then.
        self.withdrawn = {}
        # The number of calls that each execution had made when it was seen to be cancelled.
        self.calls_at_cancel = {}
        # The payments whose outcome the database refuses now, and those for which it ever has.
        self.rows_refused, self.rows_ever_refused = set(), set()
        # The node that is frozen, how many answers it has, and the payments that were taken for unpaid since.
        self.frozen, self.answers_kept, self.misjudged = None, 0, set()
        # Those of them that were sent again before it woke. That is the operator's own fault.
        self.sent_too_soon = set()
        # Those that were purged before it woke, so that the totals cannot count them.
        self.not_stored = set()

    def tell(self, sentence):
        self.story.append(sentence)

    def executions(self):
        return sorted(self.system.get("/executions", job_id=self.job)["items"], key=lambda each: each["id"])

    def pick(self, *statuses):
        """One of the job's executions, mostly one of these statuses if there is any."""
        executions = self.executions()
        fitting = [each for each in executions if each["status"] in statuses]
        return self.chance.choice(fitting if fitting and self.chance.random() < 0.9 else executions)

    def acceptances(self):
        return self.system.get("/results", job_id=self.job)["items"]

    def attention(self, **filters):
        return self.system.get("/attention", job_id=self.job, **filters)["items"]

    def path_of(self, acceptance):
        return f"/jobs/{self.job}/acceptances/{acceptance['acceptance_no']}"

    def read_lines(self, acceptance_no):
        answer = self.system.api.get(f"/results/jobs/{self.job}/acceptances/{acceptance_no}/records")
        assert answer.is_success, answer.text
        seen = {line["seq"]: line["record"] for line in self.lines.get(acceptance_no, ())}
        lines = (json.loads(line) for line in answer.content.splitlines())
        # The operator remembers what an erased record was.
        self.lines[acceptance_no] = [line | {"record": line["record"] or seen[line["seq"]]} for line in lines]

    def read_all_lines(self):
        for acceptance in self.acceptances():
            if not acceptance["purged"]:
                self.read_lines(acceptance["acceptance_no"])

    def payments(self):
        return sorted({Payment.of(line["record"]) for lines in self.lines.values() for line in lines})

    def unpaid(self):
        return sorted(set(self.payments()) - set(self.bank.paid))

    def new_payments(self, how_many):
        return [Payment(next(self.numbers)) for _ in range(how_many)]

    def wait(self):
        """Until nothing is running."""
        while active := [each["id"] for each in self.executions() if each["status"] in ACTIVE]:
            self.system.wait(active[0])

    def ask(self, deed, path, body=None, *, method="POST", file=None, by="maker", params=None, or_gone=False):
        """Makes a call that may be tried at any time: the API must allow it or refuse it with 409."""
        options = file.as_body if file else {"json": body, "headers": {}}
        options["headers"] |= self._people[by]
        # httpx would drop the query that the path has.
        url = self.system.api.base_url.join(path).copy_merge_params(params or {})
        answer = self.system.api.request(method, url, **options)
        document = answer.json() if answer.content else {}
        given = file.name if file else json.dumps(body) if body else ""
        result = " ".join(map(str, (answer.status_code, document.get("code", ""))))
        self.tell(f"{deed}: {method} {url.raw_path.decode()} {given} -> {result}")
        refusals = (404, 409) if or_gone else (409,)
        require(answer.is_success or answer.status_code in refusals, f"the answer was {answer.text}")
        self.done[deed if answer.is_success else f"{deed} refused"] += 1
        if answer.status_code == 201 and file:
            self.files.append(file)
            self.read_lines(number := document["acceptance_no"])
            self.registered.append((document["processing_date"], [x["record"] for x in self.lines[number]]))
        return answer

    def try_with_remedy(self, deed, path, body=None, **options):
        """If the call is refused, does what the refusal advises."""
        answer = self.ask(deed, path, body, **options)
        if answer.status_code == 409 and (remedies := answer.json().get("remedies")):

            def ask_again():
                return self.ask(deed, path, body, **options).json().get("remedies", [])

            self.follow(self.favourite(remedies), ask_again, options.get("file"))
        return answer

    def favourite(self, remedies):
        """People mostly take the first."""
        return remedies[0] if self.chance.random() < 0.8 else self.chance.choice(remedies)

    def follow(self, remedy, offered_now, refused_file=None):
        """Makes a remedy's call from its data alone. It must be accepted, if it is still on offer."""
        options = {"body": remedy["body"], "method": remedy["method"]}
        for need in remedy["needs"]:
            options |= self._supply(need, remedy, refused_file)
        for _ in range(2):  # The engine may have moved since the offer.
            answer = self.ask(f"remedy {remedy['action']}", remedy["path"], **options)
            if answer.is_success or remedy not in offered_now():
                return
        raise BrokenPromise(f"a remedy was refused: {remedy}: {answer.text}")

    def _supply(self, need, remedy, refused_file):
        match need:
            case "file":
                return {"file": refused_file}
            case "statement":
                return {"file": self.statement()}
            case "match":
                return {"params": {"match": "payee"}}
            case "totals":
                return {"body": self.totals(remedy["acceptance_no"]), "by": "checker"}
        raise BrokenPromise(f"a remedy needs {need}, which this operator cannot supply")

    def statement(self):
        """Its first row is of another file, so that it is never empty."""
        return File.of("statement", [Payment(0).row(), *(call.record for call in self.bank.postings)])

    def totals(self, acceptance_no):
        amounts = [Payment.of(line["record"]).amount for line in self.lines[acceptance_no]]
        return {"records": len(amounts), "amount": str(sum(amounts))}
