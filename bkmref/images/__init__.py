"""Reads and writes picture files: BKM, PNM and PAM here, and every other format through Pillow."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from bkmref import codec, container, exif
from bkmref.arguments import Pixels, check_integer, check_pixels
from bkmref.errors import ArgumentError, optional_module
from bkmref.images import formats, pnm
from bkmref.images.folders import find
from bkmref.images.picture import FLOATING_POINT, Picture, PictureError, check_frame
from bkmref.output import AnyPath, write_file
from bkmref.parallel import thread_count

__all__ = ["Picture", "PictureError", "find", "read", "to_8_bits", "to_bytes", "write"]


def read(
    source: AnyPath | bytes, *, frame: int | None = None, max_pixels: int = container.MAX_PIXELS
) -> Picture:
    """Reads a file, or its bytes, by content. `frame` picks from an animation or a many-page file."""
    max_pixels = check_integer("max_pixels", max_pixels, 1, 2**63)
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    if not data:
        raise PictureError("the file is empty")
    if data.startswith((b"PF\n", b"Pf\n", b"v/1\x01", b"#?RADIANCE")):  # PFM, OpenEXR and Radiance
        raise PictureError(FLOATING_POINT)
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


def to_bytes(picture: Picture | ArrayLike, format: str, *, threads: int | None = None) -> bytes:
    """A file in `format`, an extension such as "png". It must hold the picture's alpha, depth and colour."""
    picture = picture if isinstance(picture, Picture) else Picture(np.asarray(picture))
    extension = formats.extension(format)
    chosen = formats.FORMATS[extension]
    pixels = _fit(check_pixels(picture.pixels), extension)
    with codec.memory_errors():
        if chosen.name in ("PNM", "PAM"):
            as_rgb = pixels.shape[2] == 1 and not chosen.grey
            return pnm.write(pixels.repeat(3, 2) if as_rgb else pixels, chosen.name == "PAM")
        writer = optional_module("bkmref.images.pillow_writer", "images", f"writing .{extension}")
        picture = replace(
            picture, pixels=pixels, exif=exif.upright(picture.exif), xmp=exif.upright_xmp(picture.xmp)
        )
        return writer.write(picture, chosen, thread_count(threads))


def to_8_bits(pixels: Pixels) -> Pixels:
    """Scales 16-bit samples to the nearest of 8 bits."""
    if pixels.itemsize == 1:
        return pixels
    return ((np.arange(2**16) + 128) // 257).astype(np.uint8)[pixels]


def _fit(pixels: Pixels, extension: str) -> Pixels:
    """Drops only what carries nothing: an alpha channel that is opaque everywhere."""
    format = formats.FORMATS[extension]

    def refusal(what: str, remedy: str = "") -> ArgumentError:
        return ArgumentError(
            f"the picture has {what}, which .{extension} cannot hold; use .png or .pam{remedy}"
        )

    if pixels.shape[2] % 2 == 0 and not format.alpha:
        if pixels[..., -1].min() < np.iinfo(pixels.dtype).max:
            raise refusal("transparency")
        pixels = pixels[..., :-1]
    if pixels.shape[2] > 2 and not format.colour:
        raise refusal("colour")
    if pixels.itemsize == 2 and not format.deep:
        raise refusal("16-bit samples", ", or scale them with --depth 8")
    if max(pixels.shape) > format.max_side:
        raise refusal(f"a side of {max(pixels.shape)} pixels")
    return pixels
