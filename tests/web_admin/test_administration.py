"""Nodes and tokens, in the browser."""

from playwright.sync_api import expect


def test_draining_and_restoring_a_node(system, tab_of):
    job = system.define("http://localhost/", assignment="manual", node_threads={"node-1": 8})
    tab = tab_of("operator")
    page = tab.page
    page.goto("/admin/nodes")
    row = page.get_by_role("row", name="node-1")
    try:
        row.get_by_role("button", name="Drain").dblclick(delay=100)
        expect(tab.dialog).to_contain_text("Drain node-1?")
        expect(tab.dialog.locator(".banner.warn").first).to_contain_text(job)
        assert system.get("/nodes/node-1")["enabled"]
        tab.confirm("Drain")
        expect(row).to_contain_text("Drained")
        assert not system.get("/nodes/node-1")["enabled"]
        row.get_by_role("button", name="Restore").click()
        tab.confirm("Restore")
        expect(row).to_contain_text("Available")
    finally:
        system.call("PATCH", "/nodes/node-1", {"enabled": True})
