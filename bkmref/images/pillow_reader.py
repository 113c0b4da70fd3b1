"""Reads through Pillow."""

import io

import numpy as np
from PIL import Image, ImageOps

from bkmref.container import check_size
from bkmref.errors import describe
from bkmref.images.picture import Picture, PictureError, check_frame


def read(data: bytes, frame: int | None, max_pixels: int) -> Picture:
    try:
        file = Image.open(io.BytesIO(data))
        check_size(*file.size, max_pixels)
        file.seek(check_frame(frame, getattr(file, "n_frames", 1)))
        image = ImageOps.exif_transpose(file)
    except (OSError, SyntaxError, ValueError) as error:
        raise PictureError(f"not a picture, or a damaged one: {describe(error)}") from None
    if image.mode.startswith("I;16"):
        return Picture(np.asarray(image).astype(np.uint16), image.info.get("icc_profile"))
    mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + "A" * image.has_transparency_data
    return Picture(np.asarray(image.convert(mode)), image.info.get("icc_profile"))
