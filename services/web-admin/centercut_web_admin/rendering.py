"""The templates, and how they write numbers, times and links. Everything is escaped."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Any
from urllib.parse import urlencode
from uuid import uuid4

from fastapi import Request
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from centercut.documents import path_of
from centercut_shared.contracts.pace import in_words
from centercut_shared.formats import exact_json
from centercut_web_admin.lookups import filled

NOTHING = "\N{EN DASH}"


def count(number: int) -> str:
    return f"{number:,}"


def amount(digits: str | Decimal | None) -> str:
    return NOTHING if digits is None else f"{Decimal(digits):,f}"


def records(number: int) -> str:
    return f"{number:,} record{'' if number == 1 else 's'}"


def rate(per_second: float) -> str:
    return f"{per_second:,.0f}" if per_second >= 100 else f"{per_second:.3g}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NOTHING
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = ((hours, "h"), (minutes, "min")) if hours else ((minutes, "min"), (rest, "s"))
    return " ".join(f"{number} {unit}" for number, unit in parts if number) or "0 s"


def elapsed(began: str | None, ended: str | None) -> str:
    end = datetime.fromisoformat(ended) if ended else datetime.now(UTC)
    return duration(max(0, (end - datetime.fromisoformat(began)).total_seconds()) if began else None)


def label(word: str) -> str:
    return word.replace("_", " ").capitalize()


def as_json(value: object, indent: int | None = 2) -> str:
    return exact_json.dumps(value, indent=indent or 0)


@pass_context
def moment(context: Context, at: str | None, pattern: str | None = None) -> str:
    """In the installation's time zone. Today's date is left out."""
    if at is None:
        return NOTHING
    local = datetime.fromisoformat(at).astimezone(context["zone"])
    is_today = local.date() == datetime.now(context["zone"]).date()
    return local.strftime(pattern or ("%H:%M:%S" if is_today else "%Y-%m-%d %H:%M:%S"))


def link(*segments: object, **query: object) -> str:
    return f"{path_of('admin', *segments)}?{urlencode(filled(query), doseq=True)}".rstrip("?")


def target_link(target: str) -> str:
    kind, _, name = target.partition(":")
    return link("edit", "batch-jobs", name) if kind == "batch" else link(f"{kind}s", name)


_templates = Environment(
    loader=PackageLoader("centercut_web_admin"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
for _filter in (count, amount, records, rate, duration, label, as_json, moment, in_words):
    _templates.filters[_filter.__name__] = _filter
_templates.globals.update(link=link, target_link=target_link, elapsed=elapsed, new_key=uuid4, NOTHING=NOTHING)


def render(request: Request, template: str, **context: Any) -> str:
    zone = request.app.state.runtime.settings.time_zone
    return _templates.get_template(template).render(request=request, zone=zone, **context)
