"""What the browser fetches, with a cold cache, to show the first item."""

import time
from typing import Any

from benchmarks.figures import Figures
from benchmarks.parts.chromium import new_page, wait_for_item
from benchmarks.products.base import Site


def transfer(site: Site) -> Figures:
    sent: list[dict[str, Any]] = []
    finished: list[dict[str, Any]] = []
    with new_page(site, "bytes") as (page, devtools):
        devtools.on("Network.requestWillBeSent", lambda event: sent.append(event))
        devtools.on("Network.loadingFinished", lambda event: finished.append(event))
        site.open_screen(page)
        wait_for_item(page, site)
        shown_at = time.time()
        page.wait_for_timeout(2000)  # a request's size is known only when it ends
    begun = [event for event in sent if event["wallTime"] <= shown_at and event["request"]["url"].startswith(site.url)]
    ids = {event["requestId"] for event in begun}
    replies = [event for event in finished if event["requestId"] in ids]
    replies += [event["redirectResponse"] for event in begun if "redirectResponse" in event]
    yield "First item (bytes)", round(sum(reply["encodedDataLength"] for reply in replies))
    yield "First item (requests)", len(begun)
