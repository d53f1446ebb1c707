"""Remake the pictures in docs/images from a fresh demo."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from tests.support.needs import CHROMIUM
from tests.support.site import Site

IMAGES = Path(__file__).with_name("images")
SCREENS = {"reader": ("read", "2Only one side is covered"), "adjudicator": ("adjudicate", "22")}


def photograph(site, browser):
    for role, link in dict(re.findall(r"  (\w+) +\S+@\S+ +(\S+)", site.log)).items():
        page = browser.new_page(viewport={"width": 1366, "height": 600 if role == "reader" else 768})
        page.goto(link)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("**/indemnity/")
        if role == "coordinator":
            page.screenshot(path=IMAGES / "overview.png", full_page=True)
        elif role in SCREENS:
            name, keys = SCREENS[role]
            page.goto(f"{page.url}{name}/")
            page.keyboard.press("Enter")
            page.wait_for_selector(".card")
            page.keyboard.type(keys)
            page.screenshot(path=IMAGES / f"{name}.png")


with TemporaryDirectory() as folder, sync_playwright() as playwright:
    demo = Site(Path(folder))
    try:
        demo.start("demo", "--no-browser")
        photograph(demo, playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"]))
    finally:
        demo.stop()
