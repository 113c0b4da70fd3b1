"""Reads and writes picture files: BKM, PNM and PAM here, and every other format through Pillow."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from bkmref import codec, container
from bkmref.arguments import check_pixels
from bkmref.errors import ArgumentError, optional_module
from bkmref.images import pnm
from bkmref.images.folders import find
from bkmref.images.picture import Picture, PictureError, check_frame
from bkmref.output import AnyPath, write_file

__all__ = ["Picture", "PictureError", "find", "read", "to_bytes", "write"]

PNM_FORMATS = ("pnm", "pgm", "ppm", "pam")


def read(
    source: AnyPath | bytes, *, frame: int | None = None, max_pixels: int = container.MAX_PIXELS
) -> Picture:
    """Reads a file, or its bytes, by content. `frame` picks from an animation or a many-page file."""
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    if not data:
        raise PictureError("the file is empty")
    with codec.memory_errors():
        if data.startswith(container.SIGNATURE):
            check_frame(frame, 1)
            pixels = codec.decode(data, max_pixels=max_pixels)
            return Picture(pixels, *container.read_start(data).metadata)
        if pnm.SIGNATURE.match(data):
            return Picture(pnm.read(data, frame, max_pixels))
        reader = optional_module("bkmref.images.pillow_reader", "images", "reading anything but BKM and PNM")
        return reader.read(data, frame, max_pixels)


def write(path: AnyPath, picture: Picture | ArrayLike) -> None:
    """Makes or replaces a file in one step, in the format that its extension names."""
    write_file(path, to_bytes(picture, Path(path).suffix))


def to_bytes(picture: Picture | ArrayLike, format: str) -> bytes:
    """A file in `format`, which is an extension such as "png". Nothing is dropped to fit the format."""
    picture = picture if isinstance(picture, Picture) else Picture(np.asarray(picture))
    pixels = check_pixels(picture.pixels)
    format = format.lower().removeprefix(".")
    if format not in PNM_FORMATS:
        writer = optional_module("bkmref.images.pillow_writer", "images", f"writing .{format} files")
        return writer.write(replace(picture, pixels=pixels), format)
    channels = pixels.shape[2]
    if format != "pam" and channels % 2 == 0:
        raise ArgumentError(f"the picture has transparency, which .{format} cannot hold; use .pam or .png")
    if format == "pgm" and channels == 3:
        raise ArgumentError("the picture has colour, which .pgm cannot hold; use .ppm")
    return pnm.write(pixels.repeat(3, 2) if format == "ppm" and channels == 1 else pixels, format == "pam")
