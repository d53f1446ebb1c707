from contextlib import suppress
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps, ImageSequence, UnidentifiedImageError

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


def prepare(path: Path, put: Put) -> About:
    """Upright, by its EXIF orientation. The pages of a TIFF are slices, but for thumbnails of another size."""
    try:
        opened = Image.open(path, formats=FORMATS)
    except UnidentifiedImageError:
        raise Unusable("is not an image, DICOM, PDF, video or audio file of a kind that can be shown") from None
    with opened:
        size, deep, lossy = opened.size, opened.mode.startswith(("I", "F")), opened.format in ("JPEG", "MPO")
        check_size(*size, 1 if lossy else getattr(opened, "n_frames", 1))
        pages, ranges, frames = [opened] if lossy else ImageSequence.Iterator(opened), list[float](), 0
        for frames, page in enumerate((page for page in pages if page.size == size or not frames), 1):
            upright = ImageOps.exif_transpose(page)
            if deep:
                values = np.nan_to_num(np.asarray(upright), posinf=0, neginf=0)
                ranges += [float(values.min()), float(values.max())]
            put(str(frames - 1), packed(values) if deep else encoded(_in_srgb(upright), lossy=lossy))
        inverted = deep and opened.format == "TIFF" and opened.getexif().get(262) == 0  # "white is zero"
    about = {"kind": "picture", "width": upright.width, "height": upright.height, "frames": frames}
    if deep:
        return about | {"window": [min(ranges), max(ranges)], "inverted": inverted}
    return about | {"type": "image/jpeg" if lossy else "image/png"}
