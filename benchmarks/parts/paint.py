"""From the key that submits a decision to the frame that shows the next item."""

import random
import statistics

from benchmarks.figures import Figures, spread
from benchmarks.parts.chromium import new_page, wait_for_item
from benchmarks.products.base import Site
from benchmarks.workload import LABELS, Sizes

DELAYS_MS = (0, 80)
READING_MS, BEFORE_SUBMIT_MS = 250, 150
JITTER_MS = 50  # three whole frames, so that a key is as likely at any point of one


def paint(site: Site, sizes: Sizes) -> Figures:
    keys = []
    for delay in DELAYS_MS:
        rng, times = random.Random(delay), []
        with new_page(site, f"paint{delay}", delay) as (page, _):
            site.open_screen(page)
            shown = wait_for_item(page, site)
            page.wait_for_timeout(1000)
            for n in range(sizes.peer_paints if site.peer else sizes.paints):
                page.wait_for_timeout(READING_MS + rng.uniform(0, JITTER_MS))
                keys.append(site.fill_in(page, str(n % len(LABELS) + 1)) + 1)
                page.wait_for_timeout(BEFORE_SUBMIT_MS + rng.uniform(0, JITTER_MS))
                page.keyboard.press(site.submit_key)
                shown = wait_for_item(page, site, after=shown["item"])
                times.append(float(shown["ms"]))
        yield from spread(f"Key to paint +{delay} ms", times)
    yield "Keystrokes", statistics.median_low(keys)
