"""encode, decode and info: checks the arguments, picks the profile, and adds alpha and metadata."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bkmref import container, hidden
from bkmref.arguments import Pixels, check_choice, check_integer, check_number, check_pixels
from bkmref.container import MAX_PIXELS, File, Header
from bkmref.errors import ArgumentError, LimitError
from bkmref.exif import orientation, upright
from bkmref.parallel import thread_count
from bkmref.window import Window, average

TUNES = ("balanced", "psnr", "ssim")
Data = bytes | bytearray | memoryview


@dataclass(frozen=True)
class Info:
    """What a file holds. `parts` gives sizes in bytes, and `details` the profile's own fields."""

    profile: str
    width: int
    height: int
    channels: int
    depth: int
    version: int
    size: int
    parts: Mapping[str, int]
    details: Mapping[str, Any]
    icc_profile: bytes | None
    exif: bytes | None
    xmp: bytes | None


def encode(
    pixels: ArrayLike,
    *,
    quality: float = 75,
    effort: int = 4,
    tune: str = "balanced",
    max_bytes: int | None = None,
    min_psnr: float | None = None,
    lossless: bool = False,
    book: bytes | str | os.PathLike[str] | None = None,
    threads: int | None = None,
    icc_profile: bytes | None = None,
    exif: bytes | None = None,
    xmp: bytes | None = None,
    max_pixels: int = MAX_PIXELS,
) -> bytes:
    """Compresses a picture with the layered profile, or exactly if `lossless`.

    `max_bytes` asks for the best file of at most that size, and `min_psnr` for the smallest of at least
    that PSNR. Either takes the place of `quality`. `book` is what `train` made, or a path to it.
    """
    quality = check_number("quality", quality, 0, 100)
    effort = check_integer("effort", effort, 1, 9)
    tune = check_choice("tune", tune, TUNES)
    max_bytes, min_psnr = check_targets(max_bytes, min_psnr)
    threads = thread_count(threads)
    if lossless and book is not None:
        raise ArgumentError("a lossless file has no use for a book")
    with memory_errors():
        profile = "lossless" if lossless else "layered"
        colour, wrap = prepare(pixels, profile, threads, max_pixels, icc=icc_profile, exif=exif, xmp=xmp)
        if lossless:
            data = wrap({"colour": _module("lossless", "encoder").encode(colour, threads)})
            if max_bytes is not None and len(data) > max_bytes:
                raise ArgumentError(f"max_bytes is {max_bytes}, but the lossless file takes {len(data)}")
            return data
        return _module("layered", "encoder").encode(
            colour, wrap, quality, effort, tune, max_bytes, min_psnr, book, threads
        )


def decode(
    data: Data,
    *,
    crop: Sequence[int] | None = None,
    reduce: int = 1,
    max_pixels: int = MAX_PIXELS,
    threads: int | None = None,
) -> Pixels:
    """The picture in a BKM file, in the shape and type that it was encoded from.

    `crop` is (left, top, right, bottom) in full-size pixels. `reduce` divides both sides, rounding up.
    """
    return decode_pixels(data, crop, reduce, max_pixels, threads, padded=False)


def decode_pixels(
    data: Data, crop: Sequence[int] | None, reduce: int, max_pixels: int, threads: int | None, *, padded: bool
) -> Pixels:
    """`decode`, except that with `padded` RGB may come with an opaque fourth channel, as Pillow stores it."""
    file = container.read(data)
    header = file.header
    container.check_size(header.width, header.height, check_integer("max_pixels", max_pixels, 1, 2**63))
    if check_integer("reduce", reduce, 1, container.MAX_SIDE) & (reduce - 1):
        raise ArgumentError(f"reduce must be a power of two, not {reduce}")
    window = _check_crop(crop, header).reduced(int(reduce))
    with memory_errors():
        pixels = _decode_window(file, window, int(reduce), thread_count(threads), padded)
    return pixels[..., 0] if header.channels == 1 else pixels


def info(data: Data) -> Info:
    """The header fields, metadata and part sizes of a BKM file, without decoding its pixels."""
    file = container.read(data)
    icc, exif, xmp = file.metadata
    return Info(
        **asdict(file.header),
        version=container.VERSION,
        size=memoryview(data).nbytes,
        parts={name: len(part.body) for name, part in file.parts.items()},
        details=_module(file.header.profile, "decoder").describe(file),
        icc_profile=icc,
        exif=exif,
        xmp=xmp,
    )


def prepare(
    pixels: ArrayLike, profile: str, threads: int, max_pixels: int, **metadata: bytes | None
) -> tuple[Pixels, Callable[[Mapping[str, bytes]], bytes]]:
    """A picture's colour channels, and a function that makes the whole file from a profile's parts."""
    picture = check_pixels(pixels)
    height, width, channels = picture.shape
    container.check_size(width, height, check_integer("max_pixels", max_pixels, 1, 2**63))
    for name, value in metadata.items():
        if not isinstance(value, bytes | None):
            raise ArgumentError(f"{name} metadata must be bytes, not {type(value).__name__}")
    if (turn := orientation(metadata.get("exif"))) != 1:
        raise ArgumentError(
            f"the Exif has orientation {turn}, but BKM stores pixels upright; "
            "bkmref.images.read turns both the pixels and the Exif"
        )
    header = Header(profile, width, height, channels, 8 * picture.itemsize)
    shared = metadata | {"exif": upright(metadata.get("exif"))}
    if header.has_alpha:
        alpha = np.ascontiguousarray(picture[..., -1:])
        shared["alpha"] = _module("lossless", "encoder").encode(alpha, threads)
        if profile != "lossless":
            cleared_to, share = hidden.common_colour(picture)
            if share == 1:
                shared["hidden"] = cleared_to.astype(header.dtype.newbyteorder("<")).tobytes()
                picture = hidden.continued(picture)
    colour = np.ascontiguousarray(picture[..., : header.colours])
    return colour, lambda parts: container.write(header, {**shared, **parts})


def check_targets(max_bytes: int | None, min_psnr: float | None) -> tuple[int | None, float | None]:
    if max_bytes is not None and min_psnr is not None:
        raise ArgumentError("give max_bytes or min_psnr, not both")
    return (
        None if max_bytes is None else check_integer("max_bytes", max_bytes, 1, 2**63),
        None if min_psnr is None else check_number("min_psnr", min_psnr, 0, 200),
    )


@contextmanager
def memory_errors() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise LimitError("the picture does not fit in the memory that is available") from None


def _decode_window(file: File, window: Window, reduce: int, threads: int, padded: bool) -> Pixels:
    """`window` is in reduced pixels. Only the layered profile has a short cut to a reduced picture."""
    header = file.header
    decoder = _module(header.profile, "decoder")
    if header.profile == "layered" and not header.has_alpha:
        return decoder.decode(file, window, threads, reduce, padded)
    window = window.enlarged(reduce, header.width, header.height)
    pixels = decoder.decode(
        file, window, threads, **({"padded": True} if header.profile == "layered" else {})
    )
    if header.has_alpha:  # coded as the colour part of a grey lossless picture is
        plane = File(replace(header, profile="lossless", channels=1), {"colour": file.parts["alpha"]})
        colours = pixels
        if pixels.shape[2] < header.channels:
            pixels = np.empty((*window.shape, header.channels), header.dtype)
            for channel in range(header.colours):  # several times as fast as all at once
                pixels[..., channel] = colours[..., channel]
        pixels[..., -1:] = _module("lossless", "decoder").decode(plane, window, threads)
        if "hidden" in file.parts:
            hidden.restore(pixels, np.frombuffer(file.parts["hidden"].body, header.dtype.newbyteorder("<")))
    return average(pixels, reduce)


def _check_crop(crop: Sequence[int] | None, header: Header) -> Window:
    if crop is None:
        return Window(0, 0, header.width, header.height)
    if np.shape(crop) != (4,):
        raise ArgumentError(f"crop must be (left, top, right, bottom), not {crop!r}")
    left = check_integer("crop's left", crop[0], 0, header.width - 1)
    top = check_integer("crop's top", crop[1], 0, header.height - 1)
    right = check_integer("crop's right", crop[2], left + 1, header.width)
    return Window(left, top, right, check_integer("crop's bottom", crop[3], top + 1, header.height))


@cache
def _module(profile: str, side: str) -> Any:
    """A profile's encoder or decoder, imported when it is first needed."""
    return import_module(f"bkmref.{profile}.{side}")
