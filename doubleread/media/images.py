from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from doubleread.media.base import About, Put, Unusable
from doubleread.media.pixels import check_size, encoded, packed

FORMATS = ["PNG", "JPEG", "WEBP", "TIFF", "BMP", "GIF"]
Image.MAX_IMAGE_PIXELS = None  # `check_size` refuses first, and says why


def _in_srgb(image: Image.Image) -> Image.Image:
    """The profile is left behind with the rest, so it is applied first."""
    profile = image.info.get("icc_profile")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode not in ("L", "RGB", "CMYK"):
        image = image.convert("RGB")
    with suppress(ImageCms.PyCMSError):  # browsers ignore a faulty one too
        if profile and image.mode != "L":
            image = (
                ImageCms.profileToProfile(image, BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")
                or image
            )
    return image.convert("RGB") if image.mode == "CMYK" else image


def _pages(opened: Any) -> Iterator[Image.Image]:
    """Without thumbnails, and the further pictures that a camera adds to a JPEG."""
    yield opened
    first = opened.size, opened.mode.startswith(("I", "F"))
    for number in range(1, 1 if opened.format == "MPO" else getattr(opened, "n_frames", 1)):
        opened.seek(number)
        size = opened.size, opened.mode.startswith(("I", "F"))
        if size == first:
            yield opened
        elif not (opened.getexif().get(254, 0) & 1 or 16 * prod(opened.size) <= prod(first[0])):
            raise Unusable("has pages of different sizes or depths; save it as a PDF, or each page apart")


def prepare(path: Path, put: Put) -> About:
    """Upright, by its EXIF orientation. The pages of a TIFF are slices."""
    with path.open("rb") as file:  # given a path, Pillow maps a TIFF into memory, and scrambles a rotated one
        try:
            opened = Image.open(file, formats=FORMATS)
        except UnidentifiedImageError:
            raise Unusable("is not an image, DICOM, PDF, video or audio file of a kind that can be shown") from None
        deep, lossy, ranges = opened.mode.startswith(("I", "F")), opened.format in ("JPEG", "MPO"), list[float]()
        check_size(*opened.size, 1 if lossy else getattr(opened, "n_frames", 1))
        inverted = deep and opened.format == "TIFF" and opened.getexif().get(262) == 0  # "white is zero"
        for frames, page in enumerate(_pages(opened), 1):
            upright = ImageOps.exif_transpose(page)
            if deep:
                values = np.nan_to_num(np.asarray(upright), posinf=0, neginf=0)
                ranges += [float(values.min()), float(values.max())]
            put(str(frames - 1), packed(values) if deep else encoded(_in_srgb(upright), lossy=lossy))
    about = {"kind": "picture", "width": upright.width, "height": upright.height, "frames": frames}
    if deep:
        return about | {"window": [min(ranges), max(ranges)], "inverted": inverted}
    return about | {"type": "image/jpeg" if lossy else "image/png"}
