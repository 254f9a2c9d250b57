"""`centercut run` on a URL that serves several operations."""

import json
import re
import subprocess

import pytest
from aiohttp import web

from centercut_cli.run.job import operation_of

ENVELOPE = """<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns:b="urn:bank">
<s:Header><b:session/></s:Header><s:Body><b:NAME><b:n>{n}</b:n>MORE</b:NAME></s:Body></s:Envelope>"""


def soap(name, more=""):
    return {"body_format": "xml", "body": ENVELOPE.replace("NAME", name).replace("MORE", more)}


@pytest.mark.parametrize(
    ("service", "operation"),
    [
        (soap("debit"), "debit"),
        ({"body_format": "xml", "body": "<debit><n>{n}</n></debit>"}, ""),
        ({"body_format": "xml", "body": "<debit>"}, ""),
        ({"body": {"query": "mutation($d: Debit!) {{ debit(debit: $d) {{ id }} }}"}}, "debit"),
        ({"body": {"query": "# query {{ a }}\nmutation Pay($d: D = {{a: 1}}) {{\n r: refund }}"}}, "refund"),
        ({"body": {"jsonrpc": "2.0", "method": "bank.debit", "params": ["{n}"]}}, "bank.debit"),
        ({"body": {"method": "card", "query": "{n}"}}, ""),
        ({}, ""),
    ],
)
def test_an_operation_is_named_by_its_body(service, operation):
    assert operation_of(service) == operation


def test_two_operations_each_get_a_file_and_no_changed_template_resends_it(shell, receiver):
    receiver.behave = lambda call: web.Response(text="<ok/>", content_type="text/xml")
    (shell.folder / "pay.csv").write_text("n\n1\n2\n3\n")

    def run(service, *options, file="pay.csv", **how):
        (shell.folder / "bank.yaml").write_text(json.dumps({"url": receiver.url, **service}))
        return shell.run("run", file, "--service", "bank.yaml", *options, **how)

    def posted():
        found = (re.search(r"Body><b:(\w+)><b:n>(\d)", call.body.decode()) for call in receiver.applied)
        return sorted(" ".join(match.groups()) for match in found)

    run(soap("debit"), "--limit", 1, expect=4)
    assert "--operation debit" in run(soap("debitV2"), expect=1)
    with subprocess.Popen(["printf", r"n\n1\n2\n3\n4\n"], stdout=subprocess.PIPE) as edited:
        assert "--operation debit" in run(soap("debitV2"), file="-", stdin=edited.stdout, expect=1)
    run(soap("debit", "<b:memo>May</b:memo>"), "--limit", 1, expect=4)
    run(soap("debitV2"), "--operation", "debit")
    assert [one[-1] for one in posted()] == ["1", "2", "3"]

    receiver.applied.clear()
    run(soap("notify"), "--also-here", "--limit", 1, expect=4)
    run(soap("notify"))
    assert posted() == ["notify 1", "notify 2", "notify 3"]

    # No trace is kept of a pipe, and the comparison reads it to its end.
    receiver.applied.clear()
    with subprocess.Popen(["printf", r"n\n8\n9\n"], stdout=subprocess.PIPE) as other:
        run(soap("refund"), file="-", stdin=other.stdout)
    assert posted() == ["refund 8", "refund 9"]


def test_an_edited_file_that_no_longer_fits_the_old_operation_is_not_resent(shell, receiver):
    def run(method, text, *options, **how):
        body = {"jsonrpc": "2.0", "method": method, "n": "{n}"}
        (shell.folder / "bank.yaml").write_text(json.dumps({"url": receiver.url, "body": body}))
        (shell.folder / "pay.csv").write_text(text)
        return shell.run("run", "pay.csv", "--service", "bank.yaml", *options, **how)

    run("debit", "n,sum\n1,5\n2,5\n", "--amount-field", "sum")
    assert "--operation debit" in run("debitV2", "n,Sum\n1,5\n2,5\n3,\n", expect=1)
    assert len(receiver.calls) == 2

    run("notify", "n,text\n1,hello\n")
    assert len(receiver.calls) == 3
