"""An inquiry settles a doubt only with an answer that proves the record was applied."""

import json
import re

import pytest
from aiohttp import web

from tests.replies.calling import client_for

BOOKED = [{"ref": "INT-4711", "account": "0042", "n": 7}]
LOST = {"ref": "INT-4712", "account": "0042", "n": 8}


def search(call, *names):
    return [row for row in BOOKED if all(str(row[name]) == call.request.query[name] for name in names)]


SERVICES = {
    "404": lambda call: web.json_response({"id": 1}, status=200 if search(call, "ref") else 404),
    "list": lambda call: web.json_response(search(call, "ref")),
    "page": lambda call: web.json_response({"results": search(call, "ref")}),
    "ignores ref": lambda call: web.json_response(search(call, "account")),
    "by number": lambda call: web.json_response(
        {"id": 1}, status=200 if int(call.request.query["n"]) < 500 else 404
    ),
    "keeps refusals": lambda call: web.json_response(
        {"state": "BOOKED" if search(call, "ref") else "REFUSED"},
        status=200 if call.request.query["ref"] in ("INT-4711", "INT-4712") else 404,
    ),
    "page, then sign-in": lambda call: (
        web.json_response({"results": []})
        if call.request.query["ref"] == "INT-4712"
        else web.Response(text="<html>Sign in</html>")
    ),
    "sign-in": lambda call: web.Response(text="<html>Sign in</html>"),
    "fails otherwise": lambda call: web.json_response({"id": 1}, status=200 if search(call, "ref") else 500),
    "checks the form first": lambda call: web.json_response(
        {"id": 1}, status=200 if re.fullmatch(r"INT-\d{4}", call.request.query["ref"]) else 404
    ),
}
FOUND = {"inquiry_found": {"field": "/results/0/ref", "equals": "{ref}"}}


async def inquire(receiver, service, query, records, **fields):
    receiver.behave, cleared = SERVICES[service], []
    client = client_for({"inquiry_url": f"{receiver.url}?{query}"} | fields)

    async def before_each_call():
        cleared.append(True)

    answers = [
        await client.inquiries.about_doubt(1, json.dumps(record), before_each_call) for record in records
    ]
    assert len(cleared) == len(receiver.calls)
    return [verdict.state for verdict, _ in answers], [note for _, note in answers]


@pytest.mark.parametrize(("service", "fields"), [("404", {}), ("list", {}), ("page", FOUND)])
async def test_a_url_that_can_say_no_settles_only_what_it_has(receiver, service, fields):
    states, _ = await inquire(receiver, service, "ref={ref}", [LOST, *BOOKED, LOST, *BOOKED], **fields)

    assert states == ["in_doubt", "succeeded"] * 2
    assert len(receiver.calls) <= 4 + 3


@pytest.mark.parametrize(
    ("service", "query"),
    [
        ("page", "ref={ref}"),
        ("ignores ref", "account={account}&ref={ref}"),
        ("sign-in", "ref={ref}"),
        ("fails otherwise", "ref={ref}"),
        ("checks the form first", "ref={ref}"),
    ],
)
async def test_a_url_that_has_not_said_no_settles_nothing(receiver, service, query):
    states, notes = await inquire(receiver, service, query, [LOST, *BOOKED])

    assert states == ["in_doubt"] * 2
    assert service == "sign-in" or "made-up ref; add inquiry_found" in notes[1]


async def test_small_numbers_that_are_all_taken_do_not_discredit_the_url(receiver):
    assert (await inquire(receiver, "by number", "n={n}", BOOKED))[0] == ["succeeded"]


async def test_a_record_that_the_service_shows_as_refused_stays_in_doubt(receiver):
    rules = [{"status": 200, "field": "/state", "equals": "REFUSED", "is": "failed"}]
    states, notes = await inquire(receiver, "keeps refusals", "ref={ref}", [LOST, *BOOKED], replies=rules)

    assert states == ["in_doubt", "succeeded"]
    assert "a rule of replies" in notes[0]


async def test_a_sign_in_page_does_not_show_that_the_url_can_say_no(receiver):
    assert (await inquire(receiver, "page, then sign-in", "ref={ref}", [LOST]))[0] == ["in_doubt"]


def test_proof_needs_a_condition():
    with pytest.raises(ValueError, match="needs a condition"):
        client_for({"inquiry_url": "http://localhost/?ref={ref}", "inquiry_found": {}})


async def test_an_empty_list_never_counts(receiver):
    states, _ = await inquire(receiver, "list", "ref={ref}", [LOST, *BOOKED], inquiry_found={"status": 200})

    assert states == ["in_doubt", "succeeded"]
