"""A file's story: what people did to it, from the audit log, and how its rounds ended."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from centercut import Client, Refused
from centercut.documents import Document
from centercut_shared.contracts.access import AuditEntry
from centercut_shared.contracts.execution import Execution, Status
from centercut_shared.contracts.reconciliation import Reconciliation
from centercut_web_admin.files.standing import Standing
from centercut_web_admin.rendering import count, file_link, link, records

# The page is read again every two seconds, so it tells the newest and leaves the rest to the audit log.
MOST_ENTRIES = 40
MOST_ROUNDS = 10
_OF_THE_FILE = ("register", "approve", "reject", "reconcile", "hand_over", "purge")
_OF_A_ROUND = ("start", "resume", "stop", "stop-all", "tune", "resolve", "reregister", "cancel")
_DEEDS = {
    "approve": "approved it",
    "reject": "rejected it",
    "purge": "purged its records",
    "start": "started round {round_no}",
    "resume": "resumed round {round_no}",
    "stop": "stopped round {round_no}",
    "stop-all": "stopped round {round_no}, with all other work",
    "tune": "changed the threads or the rate of round {round_no}",
    "cancel": "cancelled it",
}
_ENDINGS = {
    Status.PROCESSING_COMPLETED: "ended",
    Status.PROCESSING_ERROR: "ended",
    Status.STOPPED: "came to a stop",
    Status.ABNORMAL_TERMINATION: "could not go on",
}
_STATES = ("succeeded", "accepted", "failed", "returned", "in_doubt", "held", "pending")


class Event(NamedTuple):
    at: datetime | None
    text: str
    # A state or a status, for its colour.
    tone: str = ""
    # The words and the address of a link.
    more: tuple[str, str] | None = None
    # A person's note, or the service's reply.
    quotation: str | None = None


class FileStory(NamedTuple):
    events: list[Event]
    is_whole: bool


def story_of(client: Client, now: Standing, compared: Reconciliation | None) -> FileStory:
    events, is_whole = list[Event](), len(now.rounds) <= MOST_ROUNDS
    sources = [(now.rounds[0], _OF_THE_FILE), *((one, _OF_A_ROUND) for one in now.rounds[-MOST_ROUNDS:])]
    for round_, actions in sources:
        page = client.audit(execution_id=round_.id, action=actions, order="newest", limit=MOST_ENTRIES).page()
        events += _deeds(now, round_, page.items[::-1])
        is_whole &= page.next is None
    events += (_ending(one, one.ended_at) for one in now.rounds if one.ended_at and one.status in _ENDINGS)
    for number in now.totals.corrected_in[-MOST_ROUNDS:]:
        correction = client.acceptance(now.file.job_id, number)
        more = f"Acceptance {number}", file_link(correction)
        events.append(
            Event(correction.registered_at, "A later file corrected some of its records.", more=more)
        )
    if compared:
        events.append(_comparison(now, compared))
    return FileStory(sorted(events, key=lambda event: event.at or now.file.registered_at), is_whole)


def last_comparison(client: Client, job_id: str, acceptance_no: int, limit: int) -> Reconciliation | None:
    """The findings that were kept, or None if it was never compared or has been purged."""
    try:
        return client.reconciliation(job_id, acceptance_no, limit)
    except Refused as refusal:
        if refusal.status not in (404, 409):
            raise
        return None


def _deeds(now: Standing, round_: Execution, entries: list[AuditEntry]) -> Iterator[Event]:
    """A webhook handler resolves one record at a time, so a row of like entries is told as one."""

    def likeness(entry: AuditEntry) -> object:
        if entry.action != "resolve":
            return entry.id
        return entry.actor, entry.after.get("state"), entry.after.get("only_pending")

    for _, alike in groupby(entries, likeness):
        *earlier, entry = alike
        facts = dict(entry.after or {})
        if entry.action == "resolve":
            facts["count"] = sum(one.after.get("count", 1) for one in (*earlier, entry))
        yield Event(entry.at, f"{entry.actor} {_deed(now, round_, entry.action, facts)}.")


def _deed(now: Standing, round_: Execution, action: str, facts: Document) -> str:
    match action:
        case "register":
            corrects = (
                f". It corrects {records(facts['corrects'])} of earlier files"
                if facts.get("corrects")
                else ""
            )
            return f"registered it, with {now.worth(now.file.records, now.file.amount)}{corrects}"
        case "resolve" if facts.get("only_pending"):
            return f"skipped {records(facts['count'])}"
        case "resolve":
            state = "be sent again" if facts["state"] == "pending" else facts["state"]
            return f"set {records(facts['count'])} to {state}"
        case "reconcile":
            return f"settled {records(facts['settled'])} from the service's statement"
        case "hand_over":
            taker = "{job_id}, acceptance {acceptance_no}".format_map(facts)
            return f"passed {records(facts['records'])} on to {taker}"
        case "reregister" if facts["execution_id"] == round_.id and "records" in facts:
            return f"took back the skip of {records(len(facts['records']))}"
        case "reregister":
            made = next((one for one in now.rounds if one.id == facts["execution_id"]), None)
            return (
                f"re-registered {records(made.counts.total)} as round {made.round_no}"
                if made
                else "made a round"
            )
    trial = f", as a trial of {records(facts['stop_after'])}" if facts.get("stop_after") else ""
    return _DEEDS[action].format(round_no=round_.round_no) + trial


def _ending(round_: Execution, at: datetime) -> Event:
    numbers = {state.replace("_", " "): getattr(round_.counts, state) for state in _STATES}
    figures = ", ".join(f"{count(number)} {state}" for state, number in numbers.items() if number)
    text = f"Round {round_.round_no} {_ENDINGS[round_.status]}. It now counts {figures}."
    return Event(at, text, round_.status, ("Its figures", link("executions", round_.id)))


def _comparison(now: Standing, found: Reconciliation) -> Event:
    verdict = "The books agreed" if found.agrees else "The books did not agree"
    text = f"{found.made_by} compared it with the service's statement. {verdict}."
    return Event(
        found.made_at,
        text,
        "succeeded" if found.agrees else "in_doubt",
        ("Findings", file_link(now.file, "reconcile")),
    )
