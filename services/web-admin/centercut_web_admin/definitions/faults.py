"""The API's faults in a definition, placed and worded as its form shows it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from centercut import Refused
from centercut_shared.contracts.problems import Invalid
from centercut_web_admin.definitions.form import Form, Rules
from centercut_web_admin.definitions.rules import CELL_OF
from centercut_web_admin.words import in_plain_words

# A value that may have several types is tried as each, and each fault's path names the type.
_TYPE_TRIED = re.compile(r"\.(constrained-\w+|str|int|float|bool|[\w-]*\[[^.]*\])(?=\.|$)")


@contextmanager
def faults_on(form: Form, within: str = "") -> Iterator[None]:
    """Rewords a refusal of the definition. `within` is its name in the call's body."""
    try:
        yield
    except Refused as refusal:
        if refusal.status != Invalid.status or not refusal.errors:
            raise
        by_place: dict[str, str] = {}
        for error in refusal.errors:
            path = _TYPE_TRIED.sub("", error.get("field", ""))
            if within and path == within and len(refusal.errors) > 1:
                continue  # It only says that a whole definition is not the name of one.
            place, message = _placed(form, path.removeprefix(f"{within}."), error["message"])
            by_place.setdefault(place, message)
        errors = [{"field": place, "message": message} for place, message in by_place.items()]
        raise Invalid(in_plain_words(refusal.detail, form.labels), errors) from None


def _placed(form: Form, path: str, message: str) -> tuple[str, str]:
    message = in_plain_words(message, form.labels)
    field = next((one for one in form.fields if f"{path}.".startswith(f"{one.path}.")), None)
    if field is None:
        # A fault of a whole object, such as the signature, goes to its first field.
        return next((one.path for one in form.fields if one.path.startswith(f"{path}.")), path), message
    steps = path.removeprefix(field.path).split(".")[1:]
    if isinstance(field, Rules):
        return ".".join([field.path, *steps[:1], *(CELL_OF.get(part, part) for part in steps[1:2])]), message
    within = ", ".join(f"item {int(step) + 1}" if step.isdecimal() else step for step in steps)
    return field.path, f"{within}: {message}" if within else message
