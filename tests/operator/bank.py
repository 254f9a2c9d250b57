"""The payments, and the bank whose books are the judge."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from decimal import Decimal

from aiohttp import web

from tests.harness.receiver import APPLY_AND_CUT, CUT, reply

ACCOUNTS = 4
REFUSE, UNCLEAR = "refuse", "refuse unclearly"
# It answers "pending", and this when it is asked.
LATER = ("succeeded", "failed", "returned")
UNDO = "/undo"


@dataclass(frozen=True, order=True)
class Payment:
    """What a row means. centercut sees only rows, whose `n`, `memo` and `at` a person may change."""

    number: int

    @classmethod
    def of(cls, row):
        return cls(int(row["payee"].removeprefix("P")))

    @property
    def amount(self):
        """No two payments have the same."""
        return Decimal(f"{self.number}.25")

    def row(self):
        account = f"k{self.number * 7 % ACCOUNTS}"
        return {
            "n": self.number,
            "payee": repr(self),
            "key": account,
            "amount": str(self.amount),
            "iban": f"00{self.number}",
            "due": "20260331",
            "urgent": "yes",
            "memo": "-",
            "at": "-",
        }

    def __repr__(self):
        return f"P{self.number}"


class Bank:
    """If it is idempotent, each tenant remembers only its own keys."""

    def __init__(self, receiver, is_idempotent):
        self.receiver, self.is_idempotent = receiver, is_idempotent
        # What it does with a payment's next calls: REFUSE, UNCLEAR, one of LATER, CUT or APPLY_AND_CUT.
        self.moods = defaultdict(list)
        # The postings that an undo has taken back, and the payments that one came for in vain.
        self.taken_back, self.undone_in_vain = [], []
        # The calls that got a 2xx and moved no money in the end, and how often it was asked for a result.
        self._unposted, self.questions = set(), 0
        receiver.calls, receiver.applied, receiver.most_in_flight = [], [], 0
        receiver.behave = self._behave

    @property
    def service(self):
        rules = [{"field": "/status", "equals": end, "is": end} for end in LATER]
        follow_up = {"url": self.receiver.url + "/{captured:id}", "every_s": 0.01, "replies": rules}
        return {"idempotent": self.is_idempotent, "capture": {"id": "/id"}, "follow_up": follow_up}

    @property
    def calls(self):
        """Those that bring a payment."""
        return [call for call in self.receiver.calls if call.body]

    def _behave(self, call):
        if not call.body:
            self.questions += 1
            return web.json_response({"status": call.path.rpartition("/")[2].partition("-")[0]})
        moods = self.moods[Payment.of(call.record)]
        mood = moods.pop(0) if moods else None
        if call.path.endswith(UNDO) and mood in (None, APPLY_AND_CUT):
            self._take_back(Payment.of(call.record))
        if mood in (UNCLEAR, "failed", "returned"):
            self._unposted.add(id(call))
        if mood in LATER:
            return web.json_response({"id": f"{mood}-{len(self.receiver.calls)}", "status": "pending"})
        if mood == UNCLEAR:
            return web.json_response({"Status": "DECLINED"})
        return reply(422, "NO") if mood == REFUSE else mood

    def _take_back(self, payment):
        standing = [call for call in self.postings if Payment.of(call.record) == payment]
        self.taken_back += standing[:1]
        self.undone_in_vain += [] if standing else [payment]

    def refuse(self, payment):
        self.moods[payment] = [REFUSE]

    def cut(self, payment, *, applies):
        """An idempotent bank refuses the resend too, so that the doubt lasts."""
        self.moods[payment] = [APPLY_AND_CUT if applies else CUT] + [REFUSE] * self.is_idempotent

    def stop_hanging_up(self):
        for moods in self.moods.values():
            if {CUT, APPLY_AND_CUT} & set(moods):
                moods.clear()

    @property
    def postings(self):
        """The calls that moved money, and were not undone."""
        return [call for call in self._every_posting() if not any(call is each for each in self.taken_back)]

    def _every_posting(self):
        calls = [call for call in list(self.receiver.applied) if id(call) not in self._unposted]
        calls = [call for call in calls if not call.path.endswith(UNDO)]
        if not self.is_idempotent:
            return calls
        firsts = {}
        for call in calls:
            firsts.setdefault((call.headers["X-Tenant"], call.headers["Idempotency-Key"]), call)
        return list(firsts.values())

    @property
    def paid(self):
        """How often each payment was applied."""
        return Counter(Payment.of(call.record) for call in self.postings)
