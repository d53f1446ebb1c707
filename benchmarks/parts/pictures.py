"""From the key to the frame in which the next 2-megapixel picture is drawn."""

import random

from PIL import Image, ImageFilter

from benchmarks.figures import Figures, spread
from benchmarks.parts.chromium import new_page
from benchmarks.parts.importing import seconds
from benchmarks.parts.paint import BEFORE_SUBMIT_MS, JITTER_MS
from benchmarks.products.doubleread import STUDY, Doubleread
from benchmarks.workload import Sizes

DELAY_MS, READING_MS, SIZE = 80, 700, (1732, 1155)
# The first frame with a drawn picture of another card, and the time from the key to the end of that frame.
NEXT_PICTURE = """() => {
  const drawn = () => document.querySelector("#card:not([hidden]) .card:has([data-drawn])")?.dataset.assignment;
  const before = drawn();
  window.painted = new Promise((resolve) => addEventListener("keydown", ({ timeStamp }) => {
    const finish = () => setTimeout(() => resolve(performance.now() - timeStamp));
    const frame = () => (drawn() && drawn() !== before ? finish() : requestAnimationFrame(frame));
    requestAnimationFrame(frame);
  }, { capture: true, once: true }));
}"""


def pictures(adapter: type[Doubleread], sizes: Sizes) -> Figures:
    with adapter.fresh() as site:
        (folder := site.folder / "pictures").mkdir()
        grain = Image.merge("RGB", [Image.effect_noise(SIZE, 60).filter(ImageFilter.GaussianBlur(1)) for _ in range(3)])
        for number in range(sizes.paints + 10):
            grain.rotate(number).save(folder / f"{number}.jpg", quality=90)
        study = STUDY.replace('"items.csv", reader = ["text"]', '"pictures", reader = ["file"], media = ["file"]')
        (site.folder / "study.toml").write_text(f'{study}[[rounds]]\nslug = "all"\n')
        yield "Pictures: import, each (ms)", 1000 * seconds(site.load_study) / (sizes.paints + 10)
        site.start()
        chance, times = random.Random(0), []
        with new_page(site, "pictures", DELAY_MS) as (page, _):
            site.open_screen(page)
            page.wait_for_selector("[data-drawn]")
            for _ in range(sizes.paints):
                page.wait_for_timeout(READING_MS + chance.uniform(0, JITTER_MS))
                site.fill_in(page, "1")
                page.evaluate(NEXT_PICTURE)
                page.wait_for_timeout(BEFORE_SUBMIT_MS + chance.uniform(0, JITTER_MS))
                page.keyboard.press("Enter")
                times.append(page.evaluate("window.painted"))
        yield from spread(f"Key to picture +{DELAY_MS} ms", times)
