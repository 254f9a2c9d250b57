"""The forms, the graphs and the tokens, in the browser."""

import pytest
from playwright.sync_api import expect

from centercut_shared.contracts.attention import Notifier
from centercut_shared.contracts.batch_job import BatchJob
from centercut_shared.contracts.chain import Chain, Trigger
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.layout import Layout
from centercut_shared.contracts.online_service import OnlineService
from centercut_web_admin.definitions.editors import EDITORS
from tests.access.people import bearer
from tests.harness.receiver import numbered
from tests.job_mgmt.files import example_layout
from tests.web_admin.looks import looks_right

MODELS = {
    "jobs": Job,
    "online-services": OnlineService,
    "layouts": Layout,
    "notifiers": Notifier,
    "batch-jobs": BatchJob,
    "chains": Chain,
    "triggers": Trigger,
}


@pytest.mark.parametrize("path", MODELS)
def test_a_form_has_every_field_or_saving_would_drop_one(path):
    in_form = {field.path.partition(".")[0] for field in EDITORS[path].form.fields}
    assert in_form - {EDITORS[path].key} == set(MODELS[path].model_fields)


def test_the_job_form_shows_what_applies_and_puts_errors_at_their_fields(system, tab_of):
    existing = system.define("http://localhost/")
    tab = tab_of("admin")
    tab.page.goto("/admin/new/jobs")
    sections = [
        "Basic",
        "Execution",
        "Input",
        "Statement",
        "Advanced",
        "Error reprocessing",
        "Parallel process",
    ]
    expect(tab.page.get_by_role("heading", level=2)).to_have_text(sections)
    for path in ("sequence_key", "auto_window.start", "subsequent.batch_job", "node_threads"):
        expect(tab.field(path)).to_be_hidden()

    def refused(values, path, message):
        tab.fill(values)
        tab.press("Save")
        expect(tab.field(path).locator(".fault")).to_contain_text(message)

    refused({}, "online_service", "is required")
    refused({"id": existing, "name": "Fees", "online_service": existing}, "id", "is taken")
    refused({"id": "not an id"}, "id", "not in the expected form")
    refused(
        {"id": "FORM", "assignment": "manual", "node_threads": "node-0: 3"}, "node_threads", "adds up to 3"
    )
    window = {"auto_execution": "window", "auto_window.start": "22:00", "auto_window.end": "22:00"}
    refused(window, "auto_window.end", "must differ from start")
    assert system.get(f"/jobs/{existing}")["name"] == existing

    tab.fill({"auto_execution": "never", "assignment": "automatic", "max_rate": "0.5"})
    tab.press("Save")
    tab.page.wait_for_url("**/admin/jobs/FORM")
    wanted = Job(name="Fees", online_service=existing, max_rate=0.5)
    assert system.get("/jobs/FORM") == {"id": "FORM", **wanted.model_dump(mode="json")}

    tab.page.goto("/admin/jobs")
    tab.page.get_by_label("Search").press_sequentially("fees form")
    expect(tab.page.locator("tbody tr td:first-child")).to_have_text(["FORM"])


def test_saving_a_form_untouched_changes_nothing(system, tab_of):
    service = {
        "url": "https://core.example/{a}?b=1&c=2",
        "method": "PUT",
        "headers": {"X-Key": "Bearer ${CENTERCUT_SECRET_KEY}", "X-Time": " 12:30"},
        "oauth2": {
            "token_url": "https://id.example/",
            "client_id": "c",
            "client_secret": "${CENTERCUT_SECRET_KEY}",
        },
        "tls": {"cert_file": "/c.pem", "key_file": "/k.pem"},
        "body": {"z": "{a}", "n": 899999999999999990, "text": "</textarea> 김"},
        **{"idempotent": True, "idempotency_window_s": 0.5, "success_codes": ["0", "a,b"], "code_field": ""},
        "rejected_statuses": [500, 502],
    }
    job = {
        **{"name": ' "Quoted" ', "description": "\nTwo\nlines", "enabled": False, "online_service": "kept"},
        **{
            "input_dto": "kept",
            "division": "sequential",
            "sequence_key": "a",
            "exec_param": '{"is": "text"}',
        },
        **{"assignment": "manual", "node_threads": {"node-0": 8}, "max_errors": 0, "max_rate": 0.001},
        **{"error_handling": "automatic", "reprocess_error_codes": ["007"], "auto_execution": "window"},
        "auto_window": {"start": "22:00", "end": "06:00:30", "time_zone": "Asia/Seoul"},
        "subsequent": {"when": "final", "batch_job": "kept", "params": "a=1;b=2"},
        "currency": "EUR",
        "input": {"layout": "kept", "delimiter": "\t", "decimal_separator": ",", "columns": ["a", "b"]},
    }
    definitions = {
        "online-services/kept": service,
        "online-services/soap": {
            **{"url": "http://localhost/", "proxy": "http://proxy:3128", "body_format": "xml"},
            "body": '\n<a b="{b}">\r\n {{ </a>\n',
            "oauth2": service["oauth2"] | {"auth": "body", "params": {"audience": "https://core.example"}},
            "replies": [{"status": 500, "field": "/a", "exists": False, "is": "failed", "code_field": "/b"}],
            **{"inquiry_url": "http://localhost/{b}", "inquiry_found": {"field": "/b", "equals": "{b}"}},
            "capture": {"txn": "/a/@id"},
        },
        "dtos/kept": {"properties": {"a": {"type": "number", "multipleOf": 0.01}}},
        "layouts/kept": example_layout("nacha"),
        "batch-jobs/kept": {"kind": "kubernetes", "image": "i:1", "command": ["sh", "-c", " a b ", ""]},
        "batch-jobs/last": {"kind": "http", "url": "http://localhost/", "headers": {"X-A": "1"}},
        "jobs/kept": job,
        "chains/kept": {"steps": [{"split": [["job:kept"], [{"run": "batch:kept", "params": {"a": "1"}}]]}]},
        "triggers/batch:last": {"after": ["job:kept", "chain:kept"]},
    }
    tab = tab_of("admin")
    for path, document in definitions.items():
        system.put(f"/{path}", document)
        before = system.get(f"/{path}")
        tab.page.goto(f"/admin/edit/{path}")
        tab.press("Save")
        expect(tab.page.get_by_role("status")).to_contain_text("Saved")
        assert system.get(f"/{path}") == before


def test_the_service_form_takes_xml_as_typed_and_every_digit_of_json(system, tab_of):
    tab, digits = tab_of("admin"), "12345678901234567890.5"
    tab.page.goto("/admin/new/online-services")
    typed = {"code": "typed", "url": "http://localhost/", "body_format": "xml", "body": "<a>{a}"}
    tab.field("replies").get_by_role("button", name="Add a rule").click()
    tab.fill(typed | {"replies.status": "500", "replies.meaning": "failed", "capture": "txn: /a/id"})
    tab.press("Save")
    expect(tab.field("body").locator(".fault")).to_contain_text("not well-formed")
    tab.fill({"body": "<a>{a}</a>"})
    tab.press("Save")
    expect(tab.page.get_by_role("status")).to_contain_text("Saved")
    saved = {"body": "<a>{a}</a>", "replies": [{"status": 500, "is": "failed"}], "capture": {"txn": "/a/id"}}
    assert saved.items() <= system.get("/online-services/typed").items()

    for values in ({"body_format": "json", "body": f'{{"a": {digits}}}'}, {"timeout_s": "5"}):
        tab.page.goto("/admin/edit/online-services/typed")
        tab.fill(values)
        tab.press("Save")
        expect(tab.page.get_by_role("status")).to_contain_text("Saved")
        assert f'"body":{{"a":{digits}}}' in system.api.get("/online-services/typed").text


def test_a_form_does_not_overwrite_a_change_made_meanwhile(system, tab_of):
    job, tab = system.define("http://localhost/"), tab_of("admin")
    tab.page.goto(f"/admin/edit/jobs/{job}")
    system.redefine(f"/jobs/{job}", enabled=False)
    tab.press("Save")
    expect(tab.page.locator("[data-problem]")).to_contain_text("Someone has changed this job")
    assert not system.get(f"/jobs/{job}")["enabled"]

    tab.press("Delete")
    expect(tab.page.get_by_role("status")).to_contain_text("so it was not deleted")
    tab.page.reload()
    tab.press("Delete")
    tab.confirm("Delete")
    tab.page.wait_for_url("**/admin/jobs")
    system.call("GET", f"/jobs/{job}", expect=404)


def test_a_chain_fails_is_resumed_and_fires_a_trigger(system, receiver, tab_of):
    for name, body in {
        "web-ok": "true",
        "web-bad": "echo '<b>disk full</b>'; exit 3",
        "web-after": "true",
    }.items():
        script = system.folder / "scripts" / name
        script.write_text(f"#!/bin/sh\n{body}\n")
        script.chmod(0o755)
        system.put(f"/batch-jobs/{name}", {"kind": "command", "program": name})
    job = system.define(receiver.url, amount_field="n")
    system.register(job, numbered(4))
    system.put("/chains/web-inner", {"steps": [f"job:{job}"]})
    split = {"split": [["batch:web-bad"], ["chain:web-inner"]]}
    system.put("/chains/web-night", {"steps": [split, "batch:web-ok"], "on_failure": "batch:web-ok"})

    tab = tab_of("admin")
    page = tab.page
    page.goto("/admin/new/triggers")
    tab.fill({"target": "batch:web-after"})
    page.get_by_role("checkbox", name="chain:web-night").check()
    tab.press("Save")
    expect(page.locator('[data-target="batch:web-after"]')).to_contain_text("not run")

    page.goto("/admin/chains/web-night")
    tab.press("Run")
    expect(tab.dialog.locator("tbody .number")).to_have_text(["4", "10"])
    tab.confirm("Run")
    tab.expect_status("Failed")
    expect(page.locator(".box .state")).to_have_text(
        ["Batch · failed", "Chain · succeeded", "Batch · pending"]
    )
    expect(page.locator(".output")).to_have_text("<b>disk full</b>")

    tab.press("Resume")
    tab.dialog.get_by_label("batch:web-bad").check()
    tab.confirm("Resume")
    tab.expect_status("Succeeded")
    receiver.assert_each_once([1, 2, 3, 4])
    system.put("/chains/web-night", {"steps": ["batch:web-after", split, "batch:web-ok"]})
    page.goto("/admin/chains/web-night")
    expect(page.locator('[data-label="Steps done"]')).to_have_text("3 of 3")
    expect(page.locator(".box .name")).to_have_text(["web-after", "web-bad", "web-inner", "web-ok"])
    system.put("/chains/web-night", {"steps": [split, "batch:web-ok"]})
    page.goto("/admin/triggers")
    expect(page.locator('[data-target="batch:web-after"]')).to_contain_text("succeeded")


def test_a_token_made_in_the_browser_works_and_revoking_ones_own_signs_out(system, tab_of):
    tab = tab_of("admin")
    tab.page.goto("/admin/tokens")
    tab.press("New token")
    tab.fill({"name": "kim@bank.example"})
    tab.dialog.get_by_role("button", name="Create").click()
    token = tab.dialog.locator(".secret").inner_text()
    tab.confirm("Done")
    assert system.call("GET", "/whoami", headers=bearer(token)) == {
        "name": "kim@bank.example",
        "role": "viewer",
    }
    expect(tab.page.get_by_role("row", name="kim@bank.example")).to_contain_text("Active")
    assert token not in tab.page.content()
    system.post("/tokens", {"name": "w" * 64, "role": "viewer"})
    tab.page.reload()
    looks_right(tab, "long-token-name")

    tab.page.locator(f"[id='token-{tab.user['name']}']").get_by_role("button").click()
    tab.dialog.get_by_role("button", name="Revoke").click()
    expect(tab.page.get_by_label("Token", exact=True)).to_be_visible()
