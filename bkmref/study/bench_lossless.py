"""The lossless profile beside PNG, WebP, JPEG-LS, JPEG 2000 and JPEG XL, on one core."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from statistics import geometric_mean
from typing import Any, TypeVar

import numpy as np

import bkmref
from bkmref.arguments import Pixels
from bkmref.study.measure import Table, best_time

Result = TypeVar("Result")
Codec = tuple[Callable[[Pixels], bytes | bytearray], Callable[[Any], Pixels]]
SLOW = 0.02  # seconds; a call that takes longer is timed only once


def tables(pictures: list[Pixels]) -> Iterator[Table]:
    """Geometric means over `pictures`. A peer that cannot store all of them exactly has no figures."""
    results = {name: _measure(codec, pictures) for name, codec in _codecs().items()}
    ours = results["BKM"]
    assert ours is not None
    rows: list[list[object]] = []
    for name, result in results.items():
        if result is None:
            rows.append([name, *[None] * 6])
        else:
            bits, encoding, decoding = result
            ratios = ours[0] / bits, encoding / ours[1], decoding / ours[2]
            rows.append([name, bits, 1000 * encoding, 1000 * decoding, *ratios])
    columns = ["Codec", "Bits a pixel", "Encode, ms", "Decode, ms"]
    columns += ["BKM's size over it", "BKM encodes faster by", "BKM decodes faster by"]
    yield Table("Lossless coding, one core", columns, rows)


def _measure(codec: Codec, pictures: list[Pixels]) -> tuple[float, float, float] | None:
    """Bits a pixel, and seconds to encode and to decode."""
    encode, decode = codec
    figures = []
    for pixels in pictures:
        try:
            data, encoding = _timed(partial(encode, pixels))
            decoded, decoding = _timed(partial(decode, data))
        except (ValueError, TypeError, RuntimeError):  # how the peers refuse a depth or a number of channels
            return None
        if not np.array_equal(decoded, pixels):
            return None
        figures.append((8 * len(data) / (pixels.shape[0] * pixels.shape[1]), encoding, decoding))
    bits, encoding, decoding = map(geometric_mean, zip(*figures, strict=True))
    return bits, encoding, decoding


def _timed(function: Callable[[], Result]) -> tuple[Result, float]:
    results = []
    seconds = best_time(lambda: results.append(function()), 1)
    return results[0], seconds if seconds > SLOW else min(seconds, best_time(function, 3))


def _codecs() -> dict[str, Codec]:
    codecs: dict[str, Codec] = {
        "BKM": (partial(bkmref.encode, lossless=True, threads=1), partial(bkmref.decode, threads=1))
    }
    if find_spec("PIL"):
        codecs["PNG, optimised (Pillow)"] = _pillow_encode, _pillow_decode
    if find_spec("imagecodecs"):
        import imagecodecs as peers

        webp = partial(peers.webp_encode, lossless=True, numthreads=1)
        jpeg_xl = partial(peers.jpegxl_encode, lossless=True, numthreads=1)
        jpeg_xl_decode = partial(peers.jpegxl_decode, numthreads=1)
        codecs |= {
            "PNG, level 1 (libpng)": (
                partial(peers.png_encode, level=1, filter=peers.PNG.FILTER.SUB),
                peers.png_decode,
            ),
            "PNG, level 1 (libspng)": (partial(peers.spng_encode, level=1), peers.spng_decode),
            "WebP": (webp, peers.webp_decode),
            "WebP, fastest": (partial(webp, level=0, method=0), peers.webp_decode),
            "JPEG-LS": (peers.jpegls_encode, peers.jpegls_decode),
            "JPEG 2000": (
                partial(peers.jpeg2k_encode, reversible=True, numthreads=1),
                partial(peers.jpeg2k_decode, numthreads=1),
            ),
            "JPEG XL, effort 1": (partial(jpeg_xl, effort=1), jpeg_xl_decode),
            "JPEG XL, effort 7": (partial(jpeg_xl, effort=7), jpeg_xl_decode),
        }
    return codecs


def _pillow_encode(pixels: Pixels) -> bytes:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", optimize=True)
    return file.getvalue()


def _pillow_decode(data: bytes) -> Pixels:
    from PIL import Image

    return np.asarray(Image.open(io.BytesIO(data)))
