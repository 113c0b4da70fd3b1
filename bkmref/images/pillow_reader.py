"""Reads a file through Pillow, and recovers or reports what Pillow alone would lose without a word."""

import io
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image, UnidentifiedImageError

from bkmref import exif
from bkmref.arguments import Pixels
from bkmref.container import check_size
from bkmref.errors import Error, LimitError, describe
from bkmref.images import pillow_pixels, tiff
from bkmref.images.folders import SIGNATURES
from bkmref.images.picture import Picture, PictureError, check_frame

# What Pillow counts as further frames here are previews, depth maps or layers of the first.
ONE_PICTURE = ("MPO", "PSD")
# Pillow keeps the high byte of a 16-bit colour sample. Told the other byte order, it keeps the low one.
OTHER_ORDER = {";16B": ";16L", ";16L": ";16B", ";16N": ";16B" if sys.byteorder == "little" else ";16L"}
CUT_TO_8_BITS = "Pillow reads only 8 bits of its samples (16-bit PNG and PNM are read in full)"

_guard_lock = threading.Lock()
_guard_limits: list[int | None] = []  # the program's own, then one for each read in progress


def read(data: bytes, frame: int | None, max_pixels: int) -> Picture:
    try:
        with _size_guard(max_pixels):
            return _read(data, frame, max_pixels)
    except (Error, MemoryError):
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise LimitError(
            f"the picture has more than {max_pixels} pixels; max_pixels (--max-pixels) raises the limit"
        ) from None
    except UnidentifiedImageError:
        raise PictureError(_why_unknown(data)) from None
    except Exception as error:  # Pillow's readers raise nearly every built-in type on damaged files
        raise PictureError(f"damaged picture: {describe(error)}") from None


def _read(data: bytes, frame: int | None, max_pixels: int) -> Picture:
    def open_frame() -> Any:
        file = Image.open(io.BytesIO(data))
        if file.format == "EPS":  # loading would run the file as a program, in Ghostscript
            raise PictureError("it is PostScript, not pixels; render it to PNG first")
        check_size(*file.size, max_pixels)
        count = 1 if file.format in ONE_PICTURE else getattr(file, "n_frames", 1)
        frames = tiff.pages(file, data) if file.format == "TIFF" else range(count)
        chosen = frames[check_frame(frame, len(frames))]
        if len(frames) > 1 or file.format == "TIFF":
            file.seek(chosen)
        check_size(*file.size, max_pixels)
        return file

    file = open_frame()
    if file.format == "PNG":  # loading skips the checksums of the pixel data
        Image.open(io.BytesIO(data)).verify()
    rawmode, loss = _rawmode(file.tile[0]) if file.tile else "", _loss(file, data)
    own_exif = tiff.exif(file) if file.format == "TIFF" else None
    file.load()
    picture = pillow_pixels.to_picture(file, file.info.get("icc_profile"))
    pixels = picture.pixels
    if file.mode.startswith("I") and file.format not in ("PNG", "TIFF", "JPEG2000"):
        raise PictureError(f"Pillow misreads {file.format} samples of over 8 bits; save it as PNG or TIFF")
    if (
        file.mode in ("RGB", "RGBA")
        and rawmode[-4:] in OTHER_ORDER
        and file.format in ("PNG", "TIFF")
        and not loss
    ):
        pixels = pillow_pixels.with_key(
            _all_16_bits(file, rawmode, open_frame), file.info.get("transparency")
        )
    elif file.format == "TIFF" and file.mode.startswith("I;16"):
        pixels = tiff.deep_grey(file, pixels)
    xmp = file.info.get("xmp")
    return replace(
        picture,
        pixels=pillow_pixels.turned(pixels, pillow_pixels.orientation(file)),
        icc_profile=picture.icc_profile or _gamma_profile(file, pixels),
        exif=exif.upright(own_exif or _exif(file)),
        xmp=exif.upright_xmp(xmp.encode() if isinstance(xmp, str) else bytes(xmp or b"")),
        loss=picture.loss or loss,
    )


def _rawmode(tile: Any) -> str:
    """Pillow's name for the layout of a tile's samples in the file."""
    return str(tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args)


def _all_16_bits(file: Image.Image, rawmode: str, open_frame: Callable[[], Any]) -> Pixels:
    def read_as(new_rawmode: Callable[[str], str]) -> Pixels:
        again = open_frame()
        for index, tile in enumerate(again.tile):
            mode = new_rawmode(_rawmode(tile))
            again.tile[index] = tile._replace(
                args=mode if isinstance(tile.args, str) else (mode, *tile.args[1:])
            )
        return np.asarray(again)

    if rawmode == "LA;16B":  # four bytes a pixel, which RGBA hands over as they are
        return read_as(lambda _: "RGBA").view(">u2").astype(np.uint16)
    samples = np.asarray(file).astype(np.uint16)
    samples <<= 8
    samples |= read_as(lambda mode: mode[:-4] + OTHER_ORDER[mode[-4:]])
    return samples


def _loss(file: Any, data: bytes) -> str | None:
    """Why the samples that Pillow gives will not be the file's own, if they will not."""
    if file.format == "TIFF":
        return CUT_TO_8_BITS if tiff.hides_low_bytes(file) else tiff.loss(file)
    if file.mode.startswith("I"):
        return None
    if file.format == "JPEG2000":  # the depth of each component, less one, ends the SIZ segment
        start = data.index(b"\xff\x4f\xff\x51") + 42
        deep = any(depth & 127 > 7 for depth in data[start : start + 3 * len(file.getbands()) : 3])
    elif file.format == "AVIF":  # high_bitdepth, in the third byte of an AV1 configuration box
        deep = any(flags[0] & 64 for flags in re.findall(rb"av1C\x81.(.)", data, re.DOTALL))
    else:
        deep = file.format == "SGI" and data[3] == 2  # bytes a sample
    return CUT_TO_8_BITS if deep else None


def _exif(file: Image.Image) -> bytes | None:
    if "exif" not in file.info and "Raw profile type exif" in file.info:  # as ImageMagick writes it
        return bytes.fromhex("".join(file.info["Raw profile type exif"].split("\n")[3:]))
    return file.info.get("exif")


def _gamma_profile(file: Image.Image, pixels: Pixels) -> bytes | None:
    info = file.info
    if file.format != "PNG" or "srgb" in info or not ("gamma" in info or "chromaticity" in info):
        return None
    from bkmref.images import gamma

    exponent, *chromaticity = (
        round(gamma.UNIT * n) for n in (info.get("gamma", 0), *info.get("chromaticity", ()))
    )
    return gamma.to_profile(exponent, chromaticity, grey=np.atleast_3d(pixels).shape[2] < 3)


def _why_unknown(data: bytes) -> str:
    if data[4:8] == b"ftyp" and data[8:12] in (b"heic", b"heix", b"mif1"):
        return "it is a HEIF picture, which Pillow cannot read; convert it to PNG or JPEG first"
    if data.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        return tiff.why_unknown(data)
    if SIGNATURES.match(data):
        return "damaged picture: its header is cut short or malformed"
    return "not a picture in a format that bkmref or Pillow reads"


@contextmanager
def _size_guard(max_pixels: int) -> Iterator[None]:
    """Raises Pillow's size limit, which is global, to ours for as long as any thread is reading."""

    def apply() -> None:
        Image.MAX_IMAGE_PIXELS = None if None in _guard_limits else max(n or 0 for n in _guard_limits)

    with _guard_lock:
        if len(_guard_limits) < 2:
            _guard_limits[:] = [Image.MAX_IMAGE_PIXELS]
        _guard_limits.append(max_pixels)
        apply()
    try:
        yield
    finally:
        with _guard_lock:
            del _guard_limits[_guard_limits.index(max_pixels, 1)]
            apply()
