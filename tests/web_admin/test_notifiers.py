from playwright.sync_api import expect

from tests.harness.receiver import Receiver
from tests.harness.waiting import until

PHONE = {"width": 390, "height": 800}


def test_a_notifier_is_added_and_tried_on_a_phone_and_a_job_gets_a_deadline(system, tab_of):
    job, tab = system.define("http://localhost/"), tab_of("admin")
    tab.page.set_viewport_size(PHONE)
    with Receiver() as chat:
        tab.page.goto("/admin/new/notifiers")
        tab.fill({"name": f"chat{job}", "url": "chat", "jobs": job})
        for kind in ("Late", "No file"):
            tab.page.get_by_role("checkbox", name=kind).check()
        tab.press("Save")
        expect(tab.field("url").locator(".fault")).to_contain_text("must begin with a scheme")
        assert tab.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        tab.fill({"url": chat.url})
        tab.press("Save")
        tab.page.locator(f"#row-chat{job}").get_by_role("button", name="Send a test").click()
        expect(tab.page.get_by_role("status")).to_contain_text("was delivered")
        assert tab.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert [call.record["kind"] for call in chat.calls] == ["test"]
    assert system.get(f"/notifiers/chat{job}")["kinds"] == ["late", "no_file"]
    system.call("DELETE", f"/notifiers/chat{job}")

    tab.page.goto(f"/admin/edit/jobs/{job}")
    tab.fill({"deadline.at": "06:00", "deadline.time_zone": "Asia/Seoul", "deadline.days": "Mon, fri"})
    tab.press("Save")
    saved = until(lambda: system.get(f"/jobs/{job}")["deadline"])
    assert saved == {"at": "06:00", "time_zone": "Asia/Seoul", "days": ["mon", "fri"]}
