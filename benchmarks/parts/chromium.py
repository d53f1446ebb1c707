"""A signed-in page with a cold cache and the probe, which can reach only loopback."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict

from playwright.sync_api import CDPSession, Page, sync_playwright

from benchmarks.products.base import HOST, Site

EXECUTABLE = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}", "--no-proxy-server", "--no-first-run"]
FLAGS += [f"--disable-{x}" for x in ("gpu", "quic", "sync", "background-networking", "component-update")]
PROBE = Path(__file__).with_name("probe.js").read_text()


class Shown(TypedDict):
    item: str
    ms: float  # since the last key


@contextmanager
def new_page(site: Site, reader: str, delay: int = 0) -> Iterator[tuple[Page, CDPSession]]:
    with sync_playwright() as pw, pw.chromium.launch(executable_path=EXECUTABLE, args=FLAGS) as chromium:
        context = chromium.new_context(viewport={"width": 1440, "height": 900}, service_workers="block")
        for cookie in site.sign_in(reader).cookies:
            context.add_cookies([{"name": cookie.name, "value": cookie.value or "", "url": site.url}])
        context.add_init_script(f"({PROBE})({site.item_selector!r})")
        page = context.new_page()
        devtools = context.new_cdp_session(page)
        keep_to_loopback(devtools, site.blocked_urls)
        devtools.send("Network.enable")
        link = {"offline": False, "latency": delay, "downloadThroughput": -1, "uploadThroughput": -1}
        devtools.send("Network.emulateNetworkConditions", link)
        yield page, devtools


def keep_to_loopback(devtools: CDPSession, blocked_urls: tuple[str, ...]) -> None:
    # Playwright's route() would switch the HTTP cache off, so DevTools does the blocking. The
    # patterns match URLs that depart from loopback at any character: the rest are never paused.
    host, letters = f"{HOST}:", "abcdefghijklmnopqrstuvwxyz0123456789.-_[:/"
    foreign = [f"http://{host[:i]}{c}*" for i in range(len(host)) for c in letters if c != host[i]]

    def refuse(event: dict[str, Any]) -> None:
        devtools.send("Fetch.failRequest", {"requestId": event["requestId"], "errorReason": "Aborted"})

    devtools.on("Fetch.requestPaused", refuse)
    devtools.send("Fetch.enable", {"patterns": [{"urlPattern": url} for url in (*foreign, "https://*", *blocked_urls)]})


def wait_for_item(page: Page, site: Site, after: str = "") -> Shown:
    """Wait until the screen shows another item than `after`, and takes keys."""
    arrived = f"last => window.shown && window.shown.item !== last && ({site.screen_ready}) && window.shown"
    shown: Shown = page.wait_for_function(arrived, arg=after).json_value()
    return shown
