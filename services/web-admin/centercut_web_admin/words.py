"""The API's words, as a person reads them on a page.

The API names its options as a program spells them, and passes on the phrases of its validators. A page has
labels in their place. Nothing here decides anything: it only respells.
"""

import re
from collections.abc import Mapping, Sequence

from centercut_shared.contracts.acceptance import UploadOptions
from centercut_shared.contracts.execution import Reregistration, Resolution, Start, Status, Tuning
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.problems import Faults
from centercut_shared.contracts.reading import FileOptions
from centercut_shared.contracts.reconciliation import ReconcileOptions


def label(word: str) -> str:
    return word.replace("_", " ").capitalize()


_REQUESTS = (UploadOptions, ReconcileOptions, Job, Start, Resolution, Reregistration, Tuning)
# The options whose label on a form is not their name.
_LABELS = {
    "skip_sent": "Only what was not sent",
    "allow_duplicate": "Register them again",
    "expect_records": "Expected records",
    "expect_amount": "Expected amount",
    "amount_sign": "Sign of a posting",
    "amount_unit": "Unit of amounts",
    "records_at": "List of rows",
    "max_rate": "Rate limit",
    "job_id": "Job",
    "acceptance_no": "Acceptance",
}
_RESPELT = {
    **{status.value: status.replace("_", " ") for status in Status},
    **{name: f"“{_LABELS.get(name, label(name))}”" for model in _REQUESTS for name in model.model_fields},
}
# What is quoted, or is part of a path or a placeholder, is the user's own text, and stays as it is.
_NAME_OR_QUOTATION = re.compile(
    r"""(?<!\w)'[^']*'|"[^"]*"|(?<![\w/{.:=-])[a-z]+(?:_[a-z]+)+(?![\w/}-])""", re.ASCII
)
# Advice on how to read a file, such as date_order=dmy. The form has that choice under a label.
_SETTING = re.compile(rf"(?<![\w'\"])({'|'.join(FileOptions.model_fields)}|charset)=(\w+)")
_CHOICES = {"dmy": "day first", "mdy": "month first"}
_PHRASES = [
    (re.compile(theirs, re.DOTALL), ours)
    for theirs, ours in {
        r"^String should match pattern.*": "is not in the expected form",
        r"^String should have at least 1 character$": "is required",
        r"^Input should be a valid integer.*": "must be a whole number",
        r"^Input should be a valid (number|decimal).*": "must be a number, such as 1234.50",
        r"^(Input should be a valid date|Invalid isoformat string).*": "must be a date, such as 2026-03-31",
        r"^Input should be greater than or equal to": "must be at least",
        r"^Input should be less than or equal to": "must be at most",
        r"^Field required$": "is required",
        r"^(Input|String|List|Dictionary) should": "must",
        r" after validation": "",
        # A rule in YAML is for a file of definitions. A file's page offers it as a button.
        r" \(\w+\)\. If [^.]*, add to the online service's replies: .*": ".",
        r"must name what tells a record, here or.*": "must name a field that the statement has too",
        r"goes together with at least one of posted.*": "goes together with the values below",
    }.items()
]


def _as_on_the_form(setting: re.Match[str]) -> str:
    name, value = setting.groups()
    return f"“{label(name)}: {_CHOICES.get(value, value.replace('_', ' '))}”"


def in_plain_words(text: str, labels: Mapping[str, str] | None = None) -> str:
    """One of the API's sentences, with labels for its options and plain words for a validator's."""
    for theirs, ours in _PHRASES:
        text = theirs.sub(ours, text)
    text = _SETTING.sub(_as_on_the_form, text)
    respelt = _RESPELT | {name: f"“{told}”" for name, told in (labels or {}).items()}
    return _NAME_OR_QUOTATION.sub(lambda found: respelt.get(found[0], found[0]), text)


def refusal_in_plain_words(detail: str, errors: Faults) -> tuple[str, list[dict[str, object]]]:
    """A refusal's sentence and its faults. Each fault keeps its `field`, by which a form places it."""
    for error in errors:
        detail = detail.replace(str(error["message"]), in_plain_words(str(error["message"])))
    return in_plain_words(detail), [
        {**error, "message": in_plain_words(str(error["message"]))} for error in errors
    ]


def is_skip(note: Mapping[str, object], notes: Sequence[Mapping[str, object]], present_state: str) -> bool:
    """Whether one of a record's notes tells of a skip.

    A skip is kept as a failure. It is the only failure that can become pending again in its own round.
    """
    later = [one["state"] for one in notes[notes.index(note) + 1 :] if one["state"]]
    return note["state"] == "failed" and (later[0] == "pending" if later else present_state == "skipped")


def sentence(phrase: str | None) -> str:
    """A reason, which the API gives as a phrase."""
    return f"{phrase[0].upper()}{phrase[1:].rstrip('.')}." if phrase else ""


# The kinds of attention, the most urgent first: money that may be wrong, then all work halted or unwatched,
# then time that runs out, then single files.
HEADINGS: dict[str, str] = {
    "database_rewound": "The database may have forgotten payments",
    "contradicted": "A late answer contradicts a decision",
    "in_doubt": "Records in doubt",
    "no_node": "Nothing can be sent",
    "late": "Late for a deadline",
    "no_file": "A file has not come",
    "schedule_missed": "A schedule was missed",
    "notifier_failing": "Messages are not being delivered",
    "stopped": "Stopped",
    "run_failed": "Failed runs",
    "awaiting_approval": "Awaiting approval",
    "not_started": "Not started",
    "run_waiting": "A run is waiting",
    "long_wait": "A long wait",
    "no_result": "Results are overdue",
    "failed_records": "Records that did not succeed",
}


def heading_of(kind: str) -> str:
    return HEADINGS.get(kind, label(kind))


_OWN_CODES = {
    code: meaning
    for codes, meaning in {
        "MISSING_FIELD BAD_FIELD REQUEST_TOO_LARGE": "Its values allowed no request, so none was sent.",
        "RESOLVED_FAILED": "That was learnt from the service's own books.",
        "FAILED_LATER": "The service took it in, and refused it later.",
        "NOT_SENT": "It was never sent.",
        "SKIPPED": "It was taken out on purpose.",
        "CORRECTED": "A correction has taken its place.",
        "RETURNED": "The other side gave no reason.",
        "UNDONE": "That was done on purpose, by an undo.",
        "TIMEOUT": "The service did not answer in time.",
        "CONNECTION_LOST": "The connection broke before the answer came.",
        "UNCLEAR_REPLY UNREADABLE_REPLY HTML_REPLY SOAP_FAULT NO_RESULT_CODE": "The reply was unclear.",
        "BATCH_REFUSED BATCH_UNREADABLE BATCH_NO_RESULT": "The reply to its batch had no result for it.",
        "IDEMPOTENCY_WINDOW_PASSED": "It is too late to repeat the request safely.",
        "NODE_LOST NODE_ERROR": "The sending was interrupted on our side.",
        "OUTCOME_FORGOTTEN": "Its result was lost with a part of the database.",
    }.items()
    for code in codes.split()
}


def meaning_of_code(code: str) -> str | None:
    """What one of centercut's own error codes means. Any other is the service's, and has no words here."""
    if re.fullmatch(r"HTTP_\d+", code):
        return f"The service answered with the status {code.removeprefix('HTTP_')}."
    if re.fullmatch(r"REPLY_(HAS_\w+|\w+_FALSE)", code):
        return "The reply has a sign of an error, and no rule says what that means."
    return _OWN_CODES.get(code)
