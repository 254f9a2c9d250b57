"""A service that takes each record as pending, and tells its end only when asked."""

from aiohttp import web

from tests.harness.waiting import until

RESULTS = [
    {"field": "/status", "equals": "paid", "is": "succeeded"},
    {"field": "/status", "equals": "failed", "is": "failed", "code_field": "/why"},
    {"field": "/status", "equals": "returned", "is": "returned"},
]


class Provider:
    def __init__(self, receiver):
        self.receiver = receiver
        # The status by record number, and by which of its calls.
        self.end_of = lambda n, call_no: "paid"
        # May answer a question in the provider's place.
        self.interfere = lambda call: None
        self.taken, self.asked = [], []
        receiver.behave = self.behave

    def service(self, follow_up=None, **fields):
        usual = {"url": self.receiver.url + "/{captured:id}", "every_s": 0.05, "replies": RESULTS}
        return {"capture": {"id": "/id"}, "follow_up": usual | (follow_up or {})} | fields

    def behave(self, call):
        if call.method == "POST":
            self.taken.append(call.n)
            return web.json_response({"id": len(self.taken), "status": "pending"}, status=201)
        self.asked.append(call)
        if (answer := self.interfere(call)) is not None:
            return answer
        number = int(call.path.rpartition("/")[2])
        n = self.taken[number - 1]
        status = self.end_of(n, self.taken[:number].count(n))
        return web.json_response({"id": number, "status": status, "why": "CLOSED"})


def awaiting(system, execution_id):
    until(lambda: system.execution(execution_id)["status"] == "awaiting_results")
    return execution_id
