"""Files, rounds and runs in every status: each button that is offered works, and each page is in words."""

import asyncio
import re
import time
from datetime import date, timedelta

import pytest
from aiohttp import web

from centercut_shared.contracts.execution import Status
from tests.access.people import new_token
from tests.harness.receiver import CUT, reply
from tests.harness.system import CONTROL
from tests.harness.waiting import until
from tests.web_admin.crawling import OvertakenError, Visitor

CRAWLED = re.compile(
    r"/admin(/attention.*|/hold|/(executions|runs)(/\d+)?"
    r"|/jobs/\w+/acceptances/\d+(\?state=\w+|/review|/reconcile|/records/[12])?)?"
)
LONGEST_CALL_S = 1800
ACCEPTS = {"replies": [{"field": "/status", "equals": "pending", "is": "accepted"}], "capture": {"id": "/id"}}


def behave(call):
    """Each record says what is to become of it."""
    fate = call.record["fate"] if call.body else "late"
    answers = {
        "no": lambda: reply(422, "NO_FUNDS"),
        "closed": lambda: reply(422, "ACCOUNT_CLOSED"),
        "cut": lambda: CUT,
        "slow": lambda: asyncio.sleep(LONGEST_CALL_S),
        "late": lambda: web.json_response({"id": "x", "status": "pending"}),
        "odd": lambda: web.json_response({"error": "limit"}),
    }
    return answers.get(fate, lambda: None)()


class Office:
    """Lays out one file for each situation, each with a job of its own."""

    def __init__(self, system, receiver):
        self.system, self.receiver = system, receiver

    def file(self, fates, service=None, day=None, **job):
        settings = {"amount_field": "amount", "currency": "EUR", "total_rounds": 3} | job
        self.job = self.system.define(self.receiver.url, service, **settings)
        return self.add(fates, day)

    def add(self, fates, day=None, first=1):
        rows = [
            {"n": n, "key": "k", "fate": fate, "amount": f"{n}.50"}
            for n, fate in enumerate(fates.split(), first)
        ]
        return self.system.register(self.job, rows, **({"processing_date": day} if day else {}))

    def sent(self, fates, service=None, trial=None, **job):
        self.file(fates, service, **job)
        return self.system.wait(self.system.start(self.job, stop_after=trial))["id"]

    def act(self, execution_id, action, **body):
        return self.system.post(f"/executions/{execution_id}/{action}", body or None)["id"]

    def lay_out(self):
        self._waiting()
        self._ended()
        self._under_way()
        self._runs()

    def _waiting(self):
        self.act(self.file("ok ok ok"), "resolve", state="failed", records=[1])
        self.file("ok", approval=True)
        self.file("ok", enabled=False)
        self.file("ok ok", day=str(date.today() + timedelta(days=3)))
        self.sent("no ok ok", trial=1)
        self.sent("cut no ok")
        self.sent("odd ok")
        self.act(self.sent("no closed"), "reregister", records=[1])
        self.sent("no ok ok", division="sequential", sequence_key="key")
        self.add("ok", first=9)  # It waits behind the held records.

    def _ended(self):
        self.sent("no closed ok")
        self.sent("no", total_rounds=1)
        self.sent("late ok", ACCEPTS)
        self.act(self.sent("ok ok"), "resolve", state="returned", records=[1])
        self.act(self.sent("cut no ok ok", trial=3), "cancel")
        self.act(self.sent("no closed"), "reregister", records=[1], start=True)
        self.sent("no ok", id_field="n")
        self.add("ok")  # Its correction.
        self.sent("no no")
        self.system.post(f"/jobs/{self.job}/erase", {"field": "n", "value": "1"})
        self.sent("ok")
        self.system.call("DELETE", f"/jobs/{self.job}/acceptances/1/records")

    def _under_way(self):
        done = [{"field": "/status", "equals": "paid", "is": "succeeded"}]
        self.file(
            "late no", ACCEPTS | {"follow_up": {"url": self.receiver.url + "/{captured:id}", "replies": done}}
        )
        awaiting = self.system.start(self.job)
        until(lambda: self.system.execution(awaiting)["status"] == "awaiting_results")
        self.sent("ok", assignment="manual", node_threads={"nobody": 8})
        self.file("ok ok ok", max_rate=0.001)
        self.system.start(self.job)
        self.file("slow", {"timeout_s": LONGEST_CALL_S})
        stopping = self.system.start(self.job)
        until(lambda: any(b"slow" in call.body for call in self.receiver.calls))
        self.act(stopping, "stop")

    def _runs(self):
        for fates, job in [("ok", {}), ("no", {}), ("cut", {}), ("ok ok", {"approval": True})]:
            self.file(fates, **job)
            run = self.system.post("/runs", {"target": f"job:{self.job}"})["id"]
        self.system.post(f"/runs/{run}/cancel")
        until(lambda: self.statuses("/runs") == {"succeeded", "failed", "running", "cancelled"})

    def statuses(self, path):
        return {one["status"] for one in self.system.get(path)["items"]}


@pytest.fixture
def office(new_system, receiver):
    receiver.behave = behave
    office = Office(new_system(nodes=1, control=(*CONTROL, "web-admin")), receiver)
    office.lay_out()
    assert office.statuses("/executions") == set(Status)
    return office


def crawl(visitor):
    """Opens each page that Today leads to, and each dialog on it. Returns the first page with each button."""
    pages, offered = ["/admin"], {}
    for url in pages:
        page = visitor.open(url)
        pages += [one for one in dict.fromkeys(page.links) if CRAWLED.fullmatch(one) and one not in pages]
        for method, button in page.buttons:
            if (method, button) not in offered and method == "GET":
                visitor.press(method, button)
            offered.setdefault((method, button), url)
    return offered


def action_of(button):
    return button[1].partition("?")[0].rpartition("/")[2]


def turn_of(button):
    last = ["acknowledge", "start", "resume", "stop", "stop-all", "reject", "cancel"]
    return last.index(action_of(button)) if action_of(button) in last else -1


def test_each_button_that_is_offered_works_and_each_page_is_in_words(office):
    system = office.system
    visitors = {
        role: Visitor(system.url, new_token(system, role)["token"])
        for role in ("viewer", "operator", "admin")
    }
    offered = {role: crawl(visitor) for role, visitor in visitors.items()}
    assert offered["viewer"] == {}
    assert offered["admin"].keys() == offered["operator"].keys()  # So the operator can press for both.

    # Now for real, with what ends a file last. A press may take later buttons off their page.
    operator, pages, pressed = visitors["operator"], offered["operator"], set()

    def press_if_offered(button):
        if button in operator.open(pages[button]).buttons:
            if dialog := operator.press(*button):
                operator.confirm(dialog)
            pressed.add(action_of(button))

    for button in sorted(pages, key=turn_of):
        try:
            press_if_offered(button)
        except OvertakenError:
            # What the press before has started was still being sent. The operator looks once more.
            time.sleep(2)
            press_if_offered(button)
    assert pressed >= {
        *("start", "resume", "stop", "tune", "cancel", "reregister", "resolve"),
        *("settle", "return", "skip", "unskip", "reject", "acknowledge", "stop-all"),
    }
    for visitor in visitors.values():
        visitor.http.close()
        assert visitor.raw_texts == {}
