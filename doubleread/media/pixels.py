"""A picture's frames as they are stored. A deep one keeps its true values, so that the browser can window them."""

import gzip
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from doubleread.media.base import Unusable

MOST_PIXELS, MOST_IN_ALL, MOST_FRAMES = 64_000_000, 600_000_000, 3000


def check_size(width: int, height: int, frames: int = 1) -> None:
    if width * height > MOST_PIXELS or max(width, height) > 16_000:
        raise Unusable(
            f"is {width:,} by {height:,} pixels; the most is {MOST_PIXELS // 10**6} million, or 16,000 a side"
        )
    if frames > MOST_FRAMES or width * height * frames > MOST_IN_ALL:
        raise Unusable(f"has more than {MOST_FRAMES:,} frames, or {MOST_IN_ALL // 10**6} million pixels in all")


def encoded(image: Image.Image, *, lossy: bool = False) -> bytes:
    image.info = {}  # Pillow would write some of it again
    options = {"format": "JPEG", "quality": 95, "subsampling": 0} if lossy else {"format": "PNG", "compress_level": 2}
    image.save(written := BytesIO(), **options)  # type: ignore[arg-type]
    return written.getvalue()


def packed(values: NDArray[Any]) -> bytes:
    """Gzip of a float32 offset, then each value less that: as uint16 where that is exact, or else as float32."""
    low = float(values.min())
    above = values.astype(np.float64) - low
    small = above.max() < 2**16 and np.float32(low) == low and not (above % 1).any()
    body = above.astype("<u2") if small else values.astype("<f4")
    return gzip.compress(np.array(low if small else 0, "<f4").tobytes() + body.tobytes(), 1, mtime=0)


def unpacked(data: bytes, width: int, height: int) -> NDArray[np.float64]:
    data = gzip.decompress(data)
    body = np.frombuffer(data, "<u2" if len(data) - 4 == 2 * width * height else "<f4", offset=4)
    return body.reshape(height, width).astype(np.float64) + float(np.frombuffer(data, "<f4", 1)[0])


def windowed(values: NDArray[np.float64], low: float, high: float, *, inverted: bool) -> Image.Image:
    grey = np.clip((values - low) / max(high - low, 1e-12), 0, 1)
    return Image.fromarray(np.rint(255 * (1 - grey if inverted else grey)).astype(np.uint8))
