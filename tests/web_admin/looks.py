"""What every page and dialog must pass: it fits a phone, and axe-core finds no serious fault in it."""

import os

from axe_playwright_python.base import AXE_SCRIPT

PHONE = {"width": 375, "height": 740}
# Only the colours differ on a dark screen.
_RULES = {"light": {}, "dark": {"runOnly": ["color-contrast", "link-in-text-block"]}}
_SERIOUS_FAULTS = """async (rules) => {
    const { violations } = await axe.run({ ...rules, resultTypes: ["violations"] });
    return violations
        .filter(({ impact }) => ["serious", "critical"].includes(impact))
        .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 200)}`));
}"""
_TOO_WIDE = """[document.documentElement, ...document.querySelectorAll("dialog, .card")]
    .filter((part) => part.scrollWidth > part.clientWidth + 1)
    .map((part) => part.outerHTML.slice(0, 200))"""
# A table may scroll sideways, so these could be out of view on a page that fits. Only a sample of a file's
# own columns may do that, and the keyboard can scroll it.
_OFF_THE_SCREEN = """[...document.querySelectorAll(".badge, .amount, td.number, td button")]
    .filter((part) => !part.closest(".scrolls[tabindex] > :not(.stacks)"))
    .filter((part) => part.getBoundingClientRect().right > innerWidth)
    .map((part) => part.outerHTML.slice(0, 200))"""


def looks_right(tab, name):
    """With CENTERCUT_SCREENSHOTS set, that folder gets a picture of the page on a phone, and on a laptop."""
    page, laptop = tab.page, tab.page.viewport_size
    page.wait_for_load_state()
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    faults = []
    for size, scheme in ((PHONE, "dark"), (laptop, "light")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        if folder := os.environ.get("CENTERCUT_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{size['width']}.png", full_page=True)
        faults += page.evaluate(_TOO_WIDE) + page.evaluate(_OFF_THE_SCREEN)
        faults += page.evaluate(_SERIOUS_FAULTS, _RULES[scheme] | {"preload": False})
    assert not faults, "\n".join([name, *faults])
