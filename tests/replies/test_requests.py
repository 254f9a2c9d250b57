"""Any value arrives as it was, or its record is refused; and it adds nothing to the request."""

import asyncio
import json
from urllib.parse import parse_qsl, unquote
from uuid import UUID
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.requests.template import UnfitRecord
from tests.harness.receiver import Receiver
from tests.replies.calling import client_for

SECRET, REFERENCE = 'p&ss <w"o+rd>/%', "${CENTERCUT_SECRET_A}"
TRICKS = [
    *(REFERENCE, "${CENTERCUT_SECRET_B}", "{v}", "{idempotency_key}", "{{", "%b", "%2e", "..", "/", "?", "#"),
    *(
        "&x=1",
        "+",
        " ",
        ";x=1",
        "\r\nX-Added: 1",
        "\r",
        "\t",
        '","x":"',
        "\\",
        "'",
        "</v><x/>",
        "]]>",
        "&amp;",
    ),
]
TEXTS = st.lists(st.sampled_from(TRICKS) | st.text(max_size=4), max_size=4).map("".join)


def fields_of(text):
    return parse_qsl(text, keep_blank_values=True, strict_parsing=True, errors="strict")


def in_url(call, value):
    path, _, query = call.path.partition("?")
    assert [unquote(segment) for segment in path.split("/")] == ["", "apply", value, f"a{value}z"]
    assert fields_of(query) == [("v", value), ("s", SECRET), ("b", "{}")]


def in_header(call, value):
    added = {name.lower(): text for name, text in call.headers.items() if name.lower().startswith("x-")}
    own = {name for name in added if name.startswith(("x-centercut-", "x-log-level"))}
    assert {name: added[name] for name in added.keys() - own} == {
        "x-v": value,
        "x-w": f"{{{value}}} {SECRET}",
    }


def in_cookie(call, value):
    assert call.headers["Cookie"].split("; ") == [f"v={value}", "w=1"]
    assert call.headers["Cookie"].count(";") == 1


def in_json(call, value):
    assert json.loads(call.body) == {"v": value, "in": [f'"{value}" {{x}}'], "s": SECRET, "{v}": 1}


def in_form(call, value):
    assert call.headers["Content-Type"] == "application/x-www-form-urlencoded"
    assert fields_of(call.body.decode()) == [("v", value), ("a b", f"&{value}="), ("s", SECRET), ("n", "1")]


def as_form(call, value):
    assert fields_of(call.body.decode()) == [("v", value)]


def in_xml(call, value):
    assert call.headers["Content-Type"] == "text/xml; charset=utf-8"
    found = [
        (node.tag, node.attrib, node.text or "", node.tail)
        for node in ElementTree.fromstring(call.body).iter()
    ]
    assert found == [
        ("r", {"a": value, "b": value}, "", None),
        ("v", {}, value, None),
        ("s", {}, SECRET, None),
    ]


def in_text(call, value):
    assert call.body.decode() == f"100% {value}|{SECRET}"


def is_printable_ascii(value):
    return value.isascii() and value.replace("\t", "").isprintable() and value == value.strip()


def is_xml_text(value):
    return all(c in "\t\r\n" or (c >= " " and c not in "\ufffe\uffff") for c in value)


# The service, the check of what arrived, and which values must be sent.
PLACES = {
    "url": (
        {"path": f"/{{v}}/a{{v}}z?v={{v}}&s={REFERENCE}&b={{{{}}}}"},
        in_url,
        lambda v: v not in ("", ".", ".."),
    ),
    "header": ({"headers": {"X-V": "{v}", "X-W": "{{{v}}} " + REFERENCE}}, in_header, is_printable_ascii),
    "cookie": (
        {"headers": {"Cookie": "v={v}; w=1"}},
        in_cookie,
        lambda v: is_printable_ascii(v) and not set(v) & set(' \t;,"\\'),
    ),
    "json": ({"body": {"v": "{v}", "in": ['"{v}" {{x}}'], "s": REFERENCE, "{v}": 1}}, in_json, None),
    "form": (
        {"body_format": "form", "body": {"v": "{v}", "a b": "&{v}=", "s": REFERENCE, "n": 1}},
        in_form,
        None,
    ),
    "record as form": ({"body_format": "form"}, as_form, None),
    "xml": (
        {"body_format": "xml", "body": f"<r a='{{v}}' b=\"{{v}}\"><v>{{v}}</v><s>{REFERENCE}</s></r>"},
        in_xml,
        is_xml_text,
    ),
    "text": ({"body_format": "text", "body": "100% {v}|" + REFERENCE}, in_text, None),
}


@pytest.fixture(autouse=True)
def secrets(monkeypatch):
    monkeypatch.setenv("CENTERCUT_SECRET_A", SECRET)
    monkeypatch.setenv("CENTERCUT_SECRET_B", "never sent")


@pytest.mark.parametrize("place", PLACES)
def test_any_text_arrives_unchanged_and_adds_nothing(place):
    fields, check, fits = PLACES[place]
    with Receiver() as receiver, asyncio.Runner() as runner:
        service = {name: value for name, value in fields.items() if name != "path"}
        client = client_for(service | {"url": receiver.url + fields.get("path", "")})

        async def send(record):
            return await client.send(client.prepare(1, record))

        @settings(max_examples=150)
        @given(TEXTS, st.booleans())
        @example("", False)
        def arrives(value, escaped):
            record = json.dumps({"v": value}, ensure_ascii=escaped)
            if fits and not fits(value):
                with pytest.raises(UnfitRecord, match="field v"):
                    runner.run(send(record))
            else:
                assert runner.run(send(record)).status == 200
                check(receiver.calls.pop(), value)

        arrives()


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=5,
)


def test_a_whole_placeholder_keeps_any_json_value():
    client = client_for({"body": {"v": "{v}", "n": 1}})

    @given(JSON)
    def keeps(value):
        assert json.loads(client.prepare(1, json.dumps({"v": value})).body) == {"v": value, "n": 1}

    keeps()


@pytest.mark.parametrize("place", PLACES)
def test_a_number_keeps_its_digits_and_a_list_is_refused(place):
    fields = dict(PLACES[place][0])
    client = client_for({"url": "http://localhost" + fields.pop("path", "")} | fields)
    request = client.prepare(1, '{"v":12345678901234567890.10}')

    assert "12345678901234567890.10" in f"{request.url} {request.headers} {request.body}"
    with pytest.raises(UnfitRecord, match="must be text or a number"):
        client.prepare(1, '{"v":["a"]}')


def test_the_key_is_a_uuid_and_no_field_can_stand_in_for_it():
    client = client_for({"body": ["{idempotency_key}", "{record:idempotency_key}"]})
    first, again, other = (client.prepare(seq, '{"idempotency_key":"own"}') for seq in (1, 1, 2**31 - 1))

    assert json.loads(first.body) == [first.key, "own"]
    assert first.key == again.key != other.key
    assert [(str(UUID(key)), UUID(key).version) for key in (first.key, other.key)] == [
        (first.key, 4),
        (other.key, 4),
    ]


def test_a_form_gets_the_execution_parameter_and_null_as_empty():
    client = client_for({"body_format": "form"}, exec_param={"a": 1})

    assert fields_of(client.prepare(1, '{"a":null}').body.decode()) == [("a", ""), ("ccExecParam", '{"a":1}')]


@pytest.mark.parametrize(
    ("service", "message"),
    [
        ({"body": {"query": "mutation { pay { id } }"}}, "write {{ and }}"),
        ({"body": {"query": "{ id }"}}, "write {{ and }}"),
        ({"headers": {"X-A": "{"}}, "write {{ and }}"),
        ({"headers": {"X-A": "${HOME}"}}, "only variables"),
        ({"url": "http://${CENTERCUT_SECRET_A}/"}, "path or query only"),
        ({"proxy": "http://user:password@proxy:3128"}, "must be http://host:port"),
        ({"body_format": "form", "body": {"a": {"b": 1}}}, "flat object"),
        ({"body_format": "text"}, "one string"),
        ({"body_format": "xml", "body": "<{v}/>"}, "well-formed"),
        ({"body_format": "xml", "body": "<a><![CDATA[{v}]]></a>"}, "CDATA"),
        ({"body_format": "xml", "body": "<?xml version='1.0' encoding='EUC-KR'?><a/>"}, "UTF-8"),
        ({"replies": [{"equals": "A", "is": "failed"}]}, "or header is required"),
        ({"capture": {"id": "result.id"}}, "a slash before each step"),
        ({"inquiry_found": {"status": 200}}, "required with inquiry_found"),
    ],
)
def test_a_definition_that_could_not_keep_this_promise_is_refused(service, message):
    with pytest.raises(ValidationError, match=message):
        OnlineService.model_validate({"url": "http://localhost/"} | service)


@pytest.mark.parametrize(
    ("namespace", "content_type"),
    [
        ("http://schemas.xmlsoap.org/soap/envelope/", "text/xml; charset=utf-8"),
        ("http://www.w3.org/2003/05/soap-envelope", "application/soap+xml; charset=utf-8"),
    ],
)
async def test_an_envelope_is_sent_with_the_type_of_its_soap_version(receiver, namespace, content_type):
    unused = 'xmlns:v12="http://www.w3.org/2003/05/soap-envelope"'
    body = f'<s:Envelope {unused} xmlns:s="{namespace}"><s:Body>{{n}}</s:Body></s:Envelope>'
    client = client_for({"url": receiver.url, "body_format": "xml", "body": body})
    await client.send(client.prepare(1, '{"n": 1}'))

    assert receiver.calls[0].headers["Content-Type"] == content_type
