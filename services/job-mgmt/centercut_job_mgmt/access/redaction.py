"""What the lesser roles, and the audit log, do not see of a document."""

import re
from collections.abc import Callable
from typing import Any

from centercut_shared.contracts.addresses import HIDDEN
from centercut_shared.formats.placeholders import SECRET
from centercut_shared.platform.access import Caller, Role

Definition = dict[str, Any]
# Takes a value's place in the definition, and the value. Gives what is shown.
Show = Callable[[tuple[object, ...], str], str]

_WITH_ADDRESSES = ("online-services/", "batch-jobs/")
_URLS = ("url", "inquiry_url", "health_url", "token_url")
_NO_CREDENTIAL = re.compile(rf"^(?:Bearer|Basic) |{SECRET.pattern}|(?<!\{{)\{{\w+\}}(?!\}})")


def without_literals(value: str) -> str:
    """Placeholders and references to secrets stay."""
    shown, position = "", 0
    for kept in _NO_CREDENTIAL.finditer(value):
        shown += (HIDDEN if kept.start() > position else "") + kept[0]
        position = kept.end()
    return shown + (HIDDEN if position < len(value) else "")


def definition_for(caller: Caller, definition: Definition) -> Definition:
    """A header or a query may hold a credential that someone typed in."""
    if caller.role >= Role.ADMIN:
        return definition
    return map_values(
        definition, lambda place, value: HIDDEN if "headers" in place else without_literals(value)
    )


def for_audit(before: Definition | None, after: Definition | None) -> tuple[Any, Any]:
    """The log is kept for ever, so it says only that such a value has changed."""
    earlier: dict[object, str] = {}

    def was(place: tuple[object, ...], value: str) -> str:
        earlier[place] = value
        return without_literals(value)

    def now(place: tuple[object, ...], value: str) -> str:
        shown = without_literals(value)
        return shown.replace(HIDDEN, f"{HIDDEN}(changed)") if earlier.get(place, value) != value else shown

    return before and map_values(before, was), after and map_values(after, now)


def audit_details_for(caller: Caller, action: str, target: str, details: Any) -> Any:
    # The release before wrote these definitions into the log whole.
    if details and target.startswith(_WITH_ADDRESSES):
        return definition_for(caller, details)
    # An operator's note may quote the record.
    if (
        details
        and action in ("resolve", "reject", "acknowledge")
        and details.get("note")
        and caller.role < Role.OPERATOR
    ):
        return details | {"note": HIDDEN}
    return details


def map_values(definition: Definition, show: Show) -> Definition:
    """Applies `show` to each value of a header, a query or the token request."""
    shown = dict(definition)
    for field in ("headers", "params"):
        if shown.get(field):
            shown[field] = {name: show((field, name), value) for name, value in shown[field].items()}
    for field in _URLS:
        if "?" in (shown.get(field) or ""):
            address, _, query = shown[field].partition("?")
            pairs = [pair.partition("=") if "=" in pair else ("", "", pair) for pair in query.split("&")]
            query = "&".join(name + sign + show((field, name), value) for name, sign, value in pairs)
            shown[field] = f"{address}?{query}"
    if shown.get("oauth2"):
        shown["oauth2"] = map_values(shown["oauth2"], show)
    return shown
