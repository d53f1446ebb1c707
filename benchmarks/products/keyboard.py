"""Reaching a field that has no key of its own."""

from playwright.sync_api import Page


def tab_to(page: Page, selector: str) -> int:
    """Press Tab until `selector` has the focus; return the number of presses."""
    for presses in range(30):
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return presses
        page.keyboard.press("Tab")
    raise RuntimeError(f"Tab never reached {selector}")
