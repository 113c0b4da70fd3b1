"""Turns a Pillow image, in any mode, into the grey or RGB samples that look the same."""

import io
import struct
from typing import Any

import numpy as np
from PIL import Image

from bkmref import exif
from bkmref.arguments import Pixels
from bkmref.images.picture import FLOATING_POINT, Picture, PictureError

# For each Exif orientation: whether to transpose, then the steps down the rows and along them.
_TURNS = {
    2: (0, 1, -1),
    3: (0, -1, -1),
    4: (0, -1, 1),
    5: (1, 1, 1),
    6: (1, 1, -1),
    7: (1, -1, -1),
    8: (1, -1, 1),
}


def to_picture(image: Image.Image, icc_profile: bytes | None) -> Picture:
    """The samples as they lie in the image, with the profile that still describes them."""
    mode = image.mode
    if mode == "F":
        raise PictureError(FLOATING_POINT)
    if mode in ("CMYK", "LAB", "YCbCr", "HSV"):
        loss = f"its {mode} samples are converted to RGB"
        if mode == "CMYK":
            return Picture(np.asarray(to_srgb(image, icc_profile)), loss=loss)
        return Picture(np.asarray(image.convert("RGB")), _for_grey_or_rgb(icc_profile), loss=loss)
    icc_profile = _for_grey_or_rgb(icc_profile)
    if mode.startswith("I"):
        samples = np.asarray(image)
        if mode == "I" and not 0 <= samples.min() <= samples.max() <= 65535:
            raise PictureError(
                f"its samples run from {samples.min()} to {samples.max()}, not within 0 to 65535"
            )
        return Picture(
            with_key(samples.astype(np.uint16, copy=False), image.info.get("transparency")), icc_profile
        )
    plain = ("L" if mode in ("1", "L", "LA", "La") else "RGB") + "A" * image.has_transparency_data
    return Picture(np.asarray(image if mode == plain else image.convert(plain)), icc_profile)


def with_key(samples: Pixels, key: Any) -> Pixels:
    """Adds alpha, if there is a colour key: 0 where the colour is the key, and opaque elsewhere."""
    if key is None:
        return samples
    opaque = (np.atleast_3d(samples) != key).any(2)
    return np.dstack([samples, opaque * samples.dtype.type(np.iinfo(samples.dtype).max)])


def to_srgb(image: Image.Image, icc_profile: bytes | None) -> Image.Image:
    """Applies a profile. One that is damaged, or is for other channels, is passed over, as viewers do."""
    if icc_profile:
        from PIL import ImageCms

        try:
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.buildTransform(io.BytesIO(icc_profile), srgb, image.mode, "RGB").apply(image)
        except ImageCms.PyCMSError:
            pass
    return image.convert("RGB")


def orientation(image: Image.Image) -> int:
    """What Exif says, or else XMP. Call this after loading, which itself turns a TIFF upright."""
    try:
        value = image.getexif().get(exif.ORIENTATION)
    except (SyntaxError, ValueError, struct.error):  # damaged Exif
        return 1
    return int(value) if isinstance(value, int) else 1


def turned(pixels: Pixels, orientation: int) -> Pixels:
    """An upright view of pixels that lie in an Exif orientation."""
    transpose, down, along = _TURNS.get(orientation, (0, 1, 1))
    return (pixels.swapaxes(0, 1) if transpose else pixels)[::down, ::along]


def _for_grey_or_rgb(icc_profile: bytes | None) -> bytes | None:
    """Pillow keeps a CMYK profile on an image that has been converted to RGB."""
    return icc_profile if icc_profile and icc_profile[16:20] not in (b"CMYK", b"Lab ") else None
