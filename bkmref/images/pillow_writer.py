"""Writes the formats that need Pillow. The picture has been checked against what the format holds."""

import io
import struct
from dataclasses import replace

from PIL import Image

from bkmref import exif
from bkmref.errors import describe
from bkmref.images import gamma, pillow_pixels, png, tiff
from bkmref.images.formats import Format
from bkmref.images.picture import Picture, PictureError


def write(picture: Picture, format: Format, threads: int) -> bytes:
    try:
        if format.name == "PNG":
            return png.write(picture, threads)
        return tiff.write(picture) if format.name == "TIFF" else _save(picture, format)
    except (OSError, ValueError, KeyError, TypeError, SyntaxError, RuntimeError, struct.error) as error:
        raise PictureError(f"Pillow cannot write this picture as {format.name}: {describe(error)}") from None


def _save(picture: Picture, format: Format) -> bytes:
    pixels, profile = picture.pixels, picture.icc_profile
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    becomes_rgb = not format.grey or image.mode == "LA"
    if profile and (not format.metadata or (becomes_rgb and gamma.is_grey(profile))):
        # The profile cannot travel with the samples, so it is applied to them.
        colours = pillow_pixels.to_srgb(image.convert(image.mode.removesuffix("A")), profile)
        if image.mode.endswith("A"):
            colours.putalpha(image.getchannel("A"))
        image, picture = colours, replace(picture, icc_profile=None)
    metadata = {
        "icc_profile": picture.icc_profile,
        "exif": exif.PREFIX + picture.exif if picture.exif else b"",
        "xmp": picture.xmp or b"",
    }
    file = io.BytesIO()
    image.save(file, format.name, **format.settings, **(metadata if format.metadata else {}))
    return file.getvalue()
