"""The templates, and how they write numbers, times and links. Everything is escaped."""

from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from typing import Any, Protocol
from urllib.parse import urlencode
from uuid import uuid4

from fastapi import Request
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from centercut import documents
from centercut.documents import Document, path_of
from centercut_shared.contracts.pace import in_words
from centercut_shared.contracts.run import Part
from centercut_shared.formats import exact_json
from centercut_web_admin.words import in_plain_words, is_skip, label, meaning_of_code, sentence

NOTHING = "\N{EN DASH}"


def count(number: int) -> str:
    return f"{number:,}"


def amount(digits: str | Decimal | None) -> str:
    return NOTHING if digits is None else f"{Decimal(digits):,f}"


def money(digits: str | Decimal | None, currency: str | None) -> str:
    return amount(digits) if digits is None or not currency else f"{amount(digits)} {currency}"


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


def elapsed(began: datetime | None, ended: datetime | None) -> str:
    return duration(max(0, ((ended or datetime.now(UTC)) - began).total_seconds()) if began else None)


def as_json(value: object, indent: int | None = 2) -> str:
    return exact_json.dumps(value, indent=indent or 0)


def cells(record: Document) -> dict[str, str]:
    """A record's fields as text. Each number keeps its digits."""
    encode = documents.exact_json.encode
    return {
        name: value if isinstance(value, str) else encode(value).decode() for name, value in record.items()
    }


def amount_in(record: Document, field: str | None, currency: str | None) -> str:
    """A record's own amount. It has none once it is erased, or if its job has since named another field."""
    by_name = {name.casefold(): text for name, text in cells(record).items()}
    try:
        return money(by_name.get((field or "").casefold()), currency)
    except InvalidOperation:
        return NOTHING


@pass_context
def moment(context: Context, at: datetime | str | None, pattern: str | None = None) -> str:
    """A time in the installation's time zone. Today's date is left out."""
    if at is None:
        return NOTHING
    local = (datetime.fromisoformat(at) if isinstance(at, str) else at).astimezone(context["zone"])
    is_today = local.date() == datetime.now(context["zone"]).date()
    return local.strftime(pattern or ("%H:%M:%S" if is_today else "%Y-%m-%d %H:%M:%S"))


def is_own(part: Part) -> bool:
    """Whether it is a run's own step or split, and neither of a chain inside it nor run on failure."""
    return "on_failure" not in part.path and "/" not in part.path


def filled(fields: Mapping[str, object]) -> Document:
    """The fields that have a value. A browser sends those that were left blank too."""
    return {name: value for name, value in fields.items() if value not in (None, "")}


def link(*segments: object, **query: object) -> str:
    return f"{path_of('admin', *segments)}?{urlencode(filled(query), doseq=True)}".rstrip("?")


class OfFile(Protocol):
    job_id: str
    acceptance_no: int


def file_link(of: OfFile, *segments: object, **query: object) -> str:
    """The page of a file, or one below it."""
    return link("jobs", of.job_id, "acceptances", of.acceptance_no, *segments, **query)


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
for _filter in (count, amount, money, records, rate, duration, label, as_json, cells, moment, in_words):
    _templates.filters[_filter.__name__] = _filter
_templates.filters.update(
    plain=in_plain_words, sentence=sentence, meaning_of_code=meaning_of_code, amount_in=amount_in
)
_templates.tests["own"] = is_own
_templates.globals.update(
    link=link,
    file_link=file_link,
    target_link=target_link,
    elapsed=elapsed,
    is_skip=is_skip,
    new_key=uuid4,
    zip=zip,
    NOTHING=NOTHING,
)


def render(request: Request, template: str, **context: Any) -> str:
    zone = request.app.state.runtime.settings.time_zone
    return _templates.get_template(template).render(request=request, zone=zone, **context)
