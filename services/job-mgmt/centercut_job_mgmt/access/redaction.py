"""What the lesser roles, a dry run and the audit log do not see of a definition."""

import re
from typing import Any, TypeVar

from centercut_shared.contracts.addresses import HIDDEN
from centercut_shared.contracts.base import Storable
from centercut_shared.formats.placeholders import SECRET
from centercut_shared.platform.access import Caller, Role
from centercut_shared.requests.credentials import (
    CONTENT,
    Definition,
    Place,
    Replace,
    literal_credentials,
    replace_in_content,
)

Defined = TypeVar("Defined", bound=Storable)

_DEFINITION_WITH_CREDENTIALS = re.compile(r"(online-services|batch-jobs|jobs)/[^/]+")
_URLS = ("url", "inquiry_url", "health_url", "token_url")
_NO_CREDENTIAL = re.compile(
    rf"^(?:Bearer|Basic) |{SECRET.pattern}|(?<!\{{)\{{[\w:]+(?:\|[^{{}}]+)?\}}(?!\}})"
)


def definition_for(caller: Caller, definition: Definition) -> Definition:
    """The definition as the caller may read it. Only an admin sees the values that may be credentials."""
    if caller.role >= Role.ADMIN:
        return definition
    return _replace_guarded(
        definition, lambda place, value: HIDDEN if place[0] == "headers" else _without_literals(value)
    )


def for_dry_run(caller: Caller, defined: Defined) -> Defined:
    """A job or service to make sample requests of. Not even an admin's sample shows a credential."""
    fields = {name: value for name, value in defined if name in ("url", "headers", *CONTENT)}
    if caller.administers_all:
        return defined.model_copy(update=_without_credentials(fields))
    return defined.model_copy(update=_replace_guarded(fields, lambda _, value: _without_literals(value)))


def for_audit(before: Definition | None, after: Definition | None) -> tuple[Any, Any]:
    """A change as the log keeps it, which is for ever: of a guarded value, only that it has changed."""
    earlier: dict[Place, set[str]] = {}

    def was(place: Place, value: str) -> str:
        earlier.setdefault(place, set()).add(value)
        return _without_literals(value)

    def now(place: Place, value: str) -> str:
        is_same = value in earlier.get(place, {value}) or HIDDEN in value
        return _without_literals(value).replace(HIDDEN, HIDDEN if is_same else f"{HIDDEN}(changed)")

    return before and _replace_guarded(before, was), after and _replace_guarded(after, now)


def audit_details_for(caller: Caller, action: str, target: str, details: Any) -> Any:
    """An entry's `before` or `after`, as the caller may read it."""
    if not details:
        return details
    # Entries never change, and earlier releases wrote credentials into them.
    if _DEFINITION_WITH_CREDENTIALS.fullmatch(target):
        return definition_for(caller, _without_credentials(details))
    # An operator's note may quote a record.
    if action in ("resolve", "reject", "acknowledge") and details.get("note") and caller.role < Role.OPERATOR:
        return details | {"note": HIDDEN}
    return details


def _without_credentials(definition: Definition) -> Definition:
    credentials = {(place, value) for place, value in literal_credentials(definition) if HIDDEN not in value}
    return _replace_guarded(
        definition, lambda place, value: _without_literals(value) if (place, value) in credentials else value
    )


def _without_literals(value: str) -> str:
    """Hides all of a value but its placeholders and its references to secrets."""
    shown, position = "", 0
    for kept in _NO_CREDENTIAL.finditer(value):
        shown += (HIDDEN if kept.start() > position else "") + kept[0]
        position = kept.end()
    return shown + (HIDDEN if position < len(value) else "")


def _replace_guarded(definition: Definition, replace: Replace) -> Definition:
    """Applies `replace` to each value of a header, a query or the token request, and to each credential."""
    shown = replace_in_content(definition, replace)
    for field in ("headers", "params"):
        if shown.get(field):
            shown[field] = {name: replace((field, name), value) for name, value in shown[field].items()}
    for field in _URLS:
        if "?" in (shown.get(field) or ""):
            address, _, query = shown[field].partition("?")
            pairs = [pair.partition("=") if "=" in pair else ("", "", pair) for pair in query.split("&")]
            query = "&".join(name + sign + replace((field, name), value) for name, sign, value in pairs)
            shown[field] = f"{address}?{query}"
    for part in ("oauth2", "follow_up"):
        if shown.get(part):
            shown[part] = _replace_guarded(shown[part], replace)
    return shown
