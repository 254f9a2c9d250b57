"""An operator's main tasks, with no pointer."""

from playwright.sync_api import expect

from tests.harness.receiver import APPLY_AND_CUT, reply

MOST_STOPS = 80


def reach(tab, control):
    """Presses Tab until the control has the focus."""
    control.wait_for()
    tab.page.wait_for_load_state()
    for _ in range(MOST_STOPS):
        if control.evaluate("control => control === document.activeElement"):
            return
        tab.page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {control}")


def use(tab, role, name, key="Enter"):
    within = tab.dialog if tab.dialog.is_visible() else tab.page.get_by_role("main")
    reach(tab, within.get_by_role(role, name=name).first)
    tab.page.keyboard.press(key)


def ask(tab, button):
    use(tab, "button", button)
    expect(tab.dialog).to_be_visible()


def confirm(tab, button):
    use(tab, "button", button)
    expect(tab.dialog).to_be_hidden()


def test_register_start_resolve_reregister_and_find(system, receiver, tab_of):
    answers = {"1": APPLY_AND_CUT, "2": reply(422, "NO_FUNDS")}
    receiver.behave = lambda call: answers.pop(call.n, None)
    job, tab = system.define(receiver.url, total_rounds=2), tab_of("operator")
    page = tab.page
    page.goto(f"/admin/jobs/{job}")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    page.keyboard.press("Enter")
    use(tab, "link", "Register a file")
    reach(tab, page.get_by_label("File", exact=True))
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Space")
    chooser.value.set_files({"name": "debits.csv", "mimeType": "text/csv", "buffer": b"n\n1\n2\n3\n"})
    use(tab, "button", "Register 3 records")
    ask(tab, "Start sending")
    confirm(tab, "Start")

    tab.expect_status("Stopped")
    use(tab, "checkbox", "Record 1", "Space")
    ask(tab, "Resolve")
    use(tab, "radio", "Applied", "Space")
    confirm(tab, "Resolve")
    for button in ("Resume", "Re-register the", "Start sending"):
        ask(tab, button)
        confirm(tab, button.split()[0])
    tab.expect_status("Completed")

    use(tab, "textbox", "Value", "2")
    page.keyboard.press("Enter")
    page.wait_for_url("**/find?*")
    use(tab, "link", "Record 2")
    expect(page.locator("#verdict h2")).to_have_text("This payment went through")
    receiver.assert_each_once(["1", "2", "3"])
