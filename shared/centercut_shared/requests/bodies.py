"""The body of a request, in each format."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from urllib.parse import quote_plus

import msgspec

from centercut_shared.contracts.batching import ITEMS
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.formats import exact_json
from centercut_shared.formats.placeholders import RecordField, parse
from centercut_shared.requests import template
from centercut_shared.requests.template import Piece, Slot, Surroundings, Template, Values, pieces_of

EXEC_PARAM = "ccExecParam"

# Takes the record as text and as values. The values are empty if no template needed them.
FillBody = Callable[[str, Values], bytes]
read_values = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def prepare_body(service: OnlineService, exec_param: object, around: Surroundings) -> FillBody:
    body, param = service.body, None if exec_param is None else exact_json.dumps(exec_param).encode()
    if body is None:
        return partial(_record_as_json if service.body_format == "json" else _record_as_form, param)
    pieces: Iterable[Piece]
    if service.body_format == "json":
        pieces = _json(body, around, param)
    elif service.body_format == "form":
        pieces = _form(body, around, param)
    else:
        escape = template.in_xml if service.body_format == "xml" else template.in_text
        pieces = pieces_of(parse(body), escape, around)
    fill = Template(pieces, "the body").fill
    return lambda _, values: fill(values)


def prepare_batch_body(
    service: OnlineService, around: Surroundings
) -> Callable[[list[bytes], Values], bytes]:
    """The function that puts a call's items into its body."""
    assert service.batch
    if service.body_format == "json":
        fill = Template(_json(service.batch.body or "{items}", around), "the body").fill
        return lambda items, values: fill({**values, ITEMS: b"[%b]" % b",".join(items)})
    pieces = pieces_of(parse(service.batch.body), template.in_xml, around)
    # The items are XML already.
    as_they_are = Slot(ITEMS, template.as_json)
    fill = Template((as_they_are if isinstance(p, Slot) and p.name else p for p in pieces), "the body").fill
    return lambda items, values: fill({**values, ITEMS: b"".join(items)})


def _record_as_json(param: bytes | None, record: str, values: Values) -> bytes:
    if not values:
        if param is None:
            return record.encode()
        if record.endswith("}") and ":" in record and EXEC_PARAM not in record:
            return b'%b,"%b":%b}' % (record.encode()[:-1], EXEC_PARAM.encode(), param)
    fields = {name: value for name, value in (values or read_values(record)).items() if name is not None}
    return msgspec.json.encode(fields if param is None else {**fields, EXEC_PARAM: msgspec.Raw(param)})


def _record_as_form(param: bytes | None, _: str, values: Values) -> bytes:
    fields = {name: [Slot(name, template.in_form)] for name in values if name is not None}
    return Template(_form_fields(fields, param), "a form").fill(values)


def _json(body: object, around: Surroundings, param: bytes | None = None) -> list[Piece]:
    if isinstance(body, str):
        match parse(body):
            case [RecordField()] as alone:
                return list(pieces_of(alone, template.as_json, around))
            case parts:
                escape = template.in_json_string
                return [b'"', *pieces_of(parts, escape, around, escape), b'"']
    if isinstance(body, list):
        return [b"[", *_joined([_json(item, around) for item in body], b","), b"]"]
    if isinstance(body, dict):
        members = {name: _json(part, around) for name, part in body.items()}
        if param is not None:
            members[EXEC_PARAM] = [param]
        pairs: list[list[Piece]] = [[msgspec.json.encode(n), b":", *part] for n, part in members.items()]
        return [b"{", *_joined(pairs, b","), b"}"]
    return [exact_json.dumps(body).encode()]


def _form(body: dict[str, object], around: Surroundings, param: bytes | None) -> Iterator[Piece]:
    def value_of(part: object) -> list[Piece]:
        if isinstance(part, str):
            return list(pieces_of(parse(part), template.in_form, around, template.in_form))
        return [template.in_form(exact_json.dumps(part).encode())]

    return _form_fields({name: value_of(part) for name, part in body.items()}, param)


def _form_fields(fields: Mapping[str, Sequence[Piece]], param: bytes | None) -> Iterator[Piece]:
    if param is not None:
        text = template.as_text(param) if param.startswith(b'"') else param
        fields = {**fields, EXEC_PARAM: [quote_plus(text).encode()]}
    return _joined([[quote_plus(name).encode(), b"=", *value] for name, value in fields.items()], b"&")


def _joined(items: list[list[Piece]], separator: bytes) -> Iterator[Piece]:
    for index, item in enumerate(items):
        if index:
            yield separator
        yield from item
