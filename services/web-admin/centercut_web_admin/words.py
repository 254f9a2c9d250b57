"""The API's words, as a person reads them on a page.

The API names its options as a program spells them, and passes on the phrases of its validators. A page has
labels in their place. Nothing here decides anything: it only respells.
"""

import re

from centercut_shared.contracts.acceptance import UploadOptions
from centercut_shared.contracts.execution import Reregistration, Resolution, Start, Status, Tuning
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.problems import Faults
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
    }.items()
]


def in_plain_words(text: str) -> str:
    """One of the API's sentences, with labels for its options and plain words for a validator's."""
    for theirs, ours in _PHRASES:
        text = theirs.sub(ours, text)
    return _NAME_OR_QUOTATION.sub(lambda found: _RESPELT.get(found[0], found[0]), text)


def refusal_in_plain_words(detail: str, errors: Faults) -> tuple[str, list[dict[str, object]]]:
    """A refusal's sentence and its faults. Each fault keeps its `field`, by which a form places it."""
    for error in errors:
        detail = detail.replace(str(error["message"]), in_plain_words(str(error["message"])))
    return in_plain_words(detail), [
        {**error, "message": in_plain_words(str(error["message"]))} for error in errors
    ]
