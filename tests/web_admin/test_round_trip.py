"""A form that is opened and saved changes nothing but what was typed."""

import re
from collections import defaultdict
from html.parser import HTMLParser
from random import Random
from types import SimpleNamespace
from unittest.mock import MagicMock
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from centercut.documents import exact_json as encoder
from centercut_shared.formats import exact_json
from centercut_web_admin.definitions.editors import EDITORS
from centercut_web_admin.definitions.rules import Row
from centercut_web_admin.rendering import render
from centercut_web_admin.session import Fields
from centercut_web_admin.transfers import respell_totals
from tests.job_mgmt.files import example_layout
from tests.web_admin.random_definitions import Definitions

# Each form's model without the definition's name.
MODELS = {path: editor.form.model.__base__ for path, editor in EDITORS.items() if path != "dtos"}


class Submission(HTMLParser):
    """What a browser posts for a form, by the HTML standard's rules."""

    def __init__(self, page):
        super().__init__()
        self.fields, self.select, self.textarea = Fields(), None, None
        self.feed(re.sub(r"\r\n?", "\n", re.sub("<template>.*?</template>", "", page, flags=re.DOTALL)))

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "input" and given.get("type") == "checkbox":
            if "checked" in given:
                self.fields.setdefault(given["name"], []).append(given.get("value", "on"))
        elif tag == "input":
            self.fields.setdefault(given["name"], []).append(given["value"].replace("\n", ""))
        elif tag == "select":
            self.select = self.fields.setdefault(given["name"], [])
            self.select.append(None)
        elif tag == "option" and ("selected" in given or self.select[-1] is None):
            self.select[-1] = given["value"]
        elif tag == "textarea":
            self.textarea = given["name"]

    def handle_data(self, text):
        if self.textarea:
            self.fields.setdefault(self.textarea, []).append(text.removeprefix("\n").replace("\n", "\r\n"))
            self.textarea = None


def saved(path, document, typed=None):
    editor, request, session = EDITORS[path], MagicMock(), MagicMock(is_admin=True, can_operate=False)
    request.url = SimpleNamespace(path=f"/admin/edit/{path}/x", query="")
    request.app.state.runtime.settings.time_zone = ZoneInfo("UTC")
    names = defaultdict(lambda: ["known"], targets=["batch:b", "job:A"])
    shown = {"editor": editor, "name": "x", "document": document, "names": names}
    posted = Submission(
        render(request, "form.html", session=session, version="", blank_rule=Row(), **shown)
    ).fields
    posted.update({name: [text] for name, text in (typed or {}).items()})
    return exact_json.loads(encoder.encode(editor.form.read(posted, document)))


@pytest.mark.parametrize("path", MODELS)
def test_no_valid_definition_changes(path):
    definitions, key = Definitions(MODELS[path], Random(path)), EDITORS[path].key
    documents = [definitions.draw() | {key: "job:A"} for _ in range(40)]
    for document in documents:
        assert saved(path, document) == document
    varied = [
        name for name in MODELS[path].model_fields if len({str(one.get(name)) for one in documents}) > 1
    ]
    assert len(varied) >= 0.8 * len(MODELS[path].model_fields), varied


@settings(max_examples=25)
@given(st.dictionaries(st.text(), st.text() | st.integers() | st.lists(st.booleans())))
def test_no_dto_changes(schema):
    document = {"name": "x", "json_schema": schema}
    assert saved("dtos", document) == document


def test_a_hidden_setting_stays_until_the_choice_that_showed_it_is_taken_back():
    window = {"start": "22:00", "end": "06:00"}
    job = MODELS["jobs"](name="a", online_service="known", auto_window=window).to_document() | {"id": "x"}
    assert saved("jobs", job, {"threads": "3"}) == job | {"threads": 3}
    assert "auto_window" not in saved("jobs", job | {"auto_execution": "window"}, {"auto_execution": "never"})


def test_codes_may_be_parted_by_commas():
    service = MODELS["online-services"](url="http://localhost/").to_document() | {"code": "x"}
    typed = {"success_codes": "OK, 0000\r\nALL GOOD"}
    assert saved("online-services", service, typed)["success_codes"] == ["OK", "0000", "ALL GOOD"]


def test_an_emptied_result_code_and_the_spaces_of_a_mark_are_saved_as_typed():
    service = MODELS["online-services"](url="http://localhost/").to_document() | {"code": "x"}
    assert saved("online-services", service, {"code_field": ""})["code_field"] == ""
    layout = example_layout("nacha") | {"name": "x"}
    assert saved("layouts", layout, {"skip": " 9 \r\n   \r\n"})["skip"] == [" 9 ", "   "]


def test_a_number_in_a_body_is_saved_as_it_was_typed():
    service = MODELS["online-services"](url="http://localhost/").to_document() | {"code": "x"}
    typed = saved("online-services", service, {"body": '{"version": 1.10, "fee": 2.00}'})
    stored = MODELS["online-services"].from_stored(saved("online-services", typed)).to_stored()
    assert exact_json.dumps(stored["body"]) == '{"version":1.10,"fee":2.00}'


@pytest.mark.parametrize(
    ("typed", "meant"),
    {
        **dict.fromkeys(["1,234.50", "1.234,50", "1 234,50", "1'234.50", "1234,50", "1234.50"], "1234.50"),
        **{"1,234": "1234", "1.234.567": "1234567", "0,125": "0.125", "-1.250": "-1.250"},
    }.items(),
)
def test_a_control_total_is_read_as_people_type_it(typed, meant):
    options = {"expect_amount": typed, "expect_records": "12,000"}
    respell_totals(options)
    assert options == {"expect_amount": meant, "expect_records": "12000"}
