"""Writes through Pillow."""

import io

from PIL import Image

from bkmref.images.picture import Picture


def write(picture: Picture, format: str) -> bytes:
    pixels, file = picture.pixels, io.BytesIO()
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    image.save(file, Image.registered_extensions()[f".{format}"], icc_profile=picture.icc_profile)
    return file.getvalue()
