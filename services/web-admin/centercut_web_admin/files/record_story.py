"""One record's story, in words that can be read to a customer."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import pairwise

from centercut.documents import Document
from centercut_shared.contracts.acceptance import Acceptance
from centercut_shared.contracts.results import FoundLine
from centercut_web_admin.files.story import Event
from centercut_web_admin.rendering import cells, file_link
from centercut_web_admin.words import is_skip, meaning_of_code

# What to tell a customer first, and what that means for their money.
_VERDICTS = {
    "succeeded": ("This payment went through", "Nothing more is to be done."),
    "pending": ("This payment has not gone through yet", "It is waiting for its turn to be sent."),
    "accepted": ("This payment is on its way", "The service has taken it, and has not given the result yet."),
    "in_doubt": (
        "We do not know yet whether this payment went through",
        "It should not be made in another way until that is known, or it could be made twice.",
    ),
    "failed": ("This payment did not go through", "No money was moved. It can be sent again or corrected."),
    "held": ("This payment has not been sent", "It waits behind an earlier one that did not go through."),
    "returned": ("This payment was taken back", "It went through at first, and was then returned."),
    "skipped": ("This payment was not sent", "It was taken out of its file on purpose."),
    "cancelled": ("This payment was not sent", "Its whole file was cancelled first."),
}
_OUTCOMES = {
    "succeeded": "It was sent, and the service confirmed it.",
    "accepted": "It was sent, and the service took it in without a result.",
    "failed": "It did not go through.",
    "returned": "It was sent, and came back.",
    "in_doubt": "It may have reached the service, but no clear answer came.",
    "held": "It was held back, because an earlier payment in its sequence did not go through.",
    "pending": "It is waiting to be sent.",
    "skipped": "It was taken out, so that it would not be sent.",
    "cancelled": "Its file was cancelled before it was sent.",
}
_WITNESSES = {
    "operator": "{actor} recorded",
    "statement": "The service's statement showed",
    "inquiry": "The service was asked, and said",
    "resend": "A safe repeat of the same request showed",
    "late": "A late answer showed",
    "rule": "A second look at the service's reply showed",
    "undo": "An undo has confirmed",
}
_FINDINGS = {
    "succeeded": "it went through",
    "accepted": "the service had taken it in",
    "failed": "it did not go through",
    "returned": "it was taken back",
    "pending": "it is still to be sent",
}


def present_line(lines: list[FoundLine], files: Mapping[int, Acceptance]) -> FoundLine:
    """The line that has the payment's present state, and that any action is about.

    That is the last round of its last correction. A correction that was given up does not count: no line
    names it as its successor any more.
    """
    successors = {line.corrected_in for line in lines}
    return max(
        filter(_is_an_end, lines),
        key=lambda line: (line.acceptance_no in successors, not files[line.acceptance_no].cancelled_at),
    )


def _is_an_end(line: FoundLine) -> bool:
    return not line.moved and not line.corrected_in


def verdict_on(state: str, needs_reconciling: bool) -> tuple[str, str]:
    """After a failover, a record that looks unpaid may have been sent in a commit that was lost."""
    may_be_forgotten = needs_reconciling and state not in ("succeeded", "accepted", "returned")
    return _VERDICTS["in_doubt" if may_be_forgotten else state]


def events_of(lines: list[FoundLine], files: Mapping[int, Acceptance]) -> list[Event]:
    """`lines` are the rounds of the record and of its corrections, in order."""
    ends = {line.acceptance_no for line in lines if _is_an_end(line)}
    given_up = ends - {present_line(lines, files).acceptance_no}
    events = list(_of_lines([line for line in lines if line.acceptance_no not in given_up], files))
    for file in (files[number] for number in sorted(given_up)):
        later = (index for index, event in enumerate(events) if event.at and event.at > file.registered_at)
        text = "A correction came in. It was given up later, so it changes nothing."
        events.insert(next(later, len(events)), _arrival(file, text))
    return events


def _of_lines(lines: list[FoundLine], files: Mapping[int, Acceptance]) -> Iterator[Event]:
    yield _arrival(files[lines[0].acceptance_no], f"It came in for {lines[0].processing_date}.")
    yield from _of_round(lines[0])
    for before, line in pairwise(lines):
        if line.acceptance_no == before.acceptance_no:
            yield Event(None, f"It was put in line again, in round {line.round_no}.")
        else:
            yield _arrival(files[line.acceptance_no], _correction(before.record, line.record))
        yield from _of_round(line)


def _arrival(file: Acceptance, text: str) -> Event:
    return Event(file.registered_at, text, more=(f"Acceptance {file.acceptance_no}", file_link(file)))


def _correction(before: Document, after: Document) -> str:
    old, new = cells(before), cells(after)
    changes = [
        f"{name} from “{old[name]}” to “{new[name]}”" for name in old if new.get(name, old[name]) != old[name]
    ]
    return (
        f"A correction changed {', and '.join(changes)}." if changes else "It came in again, in a later file."
    )


def _of_round(line: FoundLine) -> Iterator[Event]:
    """A line has only its last outcome. The notes that set a state tell how it came to that."""
    notes = [note for note in line.notes if note["state"]]
    is_last_word = bool(notes) and notes[-1]["state"] != "pending"
    if is_last_word and line.node:
        was_sent_first = line.at and line.at < datetime.fromisoformat(notes[0]["at"])
        yield Event(line.at if was_sent_first else None, "It was sent to the service.")
    for note, following in pairwise([*notes, None]):
        assert note is not None
        yield _of_note(line, note, following)
    if not is_last_word:
        yield Event(line.at, _OUTCOMES[line.state] + _why(line), line.state)


def _of_note(line: FoundLine, note: Document, following: Document | None) -> Event:
    at, state = datetime.fromisoformat(note["at"]), note["state"]
    remark = note["note"] if note["source"] == "operator" else None
    if is_skip(note, line.notes, line.state):
        return Event(at, f"{note['actor']} took it out, so that it would not be sent.", quotation=remark)
    witness = _WITNESSES.get(note["source"], "It was learnt").format(actor=note["actor"])
    text = f"{witness} that {_FINDINGS.get(state, 'its result is not known')}."
    return Event(at, text + ("" if following or state != line.state else _why(line)), state, quotation=remark)


def _why(line: FoundLine) -> str:
    if not line.error_code or line.state not in ("failed", "returned", "in_doubt"):
        return ""
    return " " + (meaning_of_code(line.error_code) or f"The reason is given as “{line.error_code}”.")
