"""Writes PNG, in bands on all cores. Pillow cannot write 16-bit colour, and is slower at the rest."""

import struct
import zlib
from functools import partial
from typing import NamedTuple

import numpy as np

from bkmref.arguments import Pixels
from bkmref.images import gamma
from bkmref.images.picture import Picture
from bkmref.parallel import map_threads, spans

SIGNATURE = b"\x89PNG\r\n\x1a\n"
COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by channels
PAETH = 4  # a filter type
BAND_BYTES = 2**18
ZLIB_HEADER, LAST_BLOCK = b"\x78\x01", b"\x03\x00"
ADLER_PRIME = 65521


class _Band(NamedTuple):
    chunk: bytes
    size: int  # before deflate
    adler: int


def write(picture: Picture, threads: int) -> bytes:
    pixels = picture.pixels
    height, width, channels = pixels.shape
    header = struct.pack(">IIBB3x", width, height, 8 * pixels.itemsize, COLOUR_TYPES[channels])
    rows = spans(height, max(1, BAND_BYTES // pixels[0].nbytes))
    bands = map_threads(partial(_compress, pixels), rows, threads)
    start = [SIGNATURE, _chunk(b"IHDR", header), *_metadata(picture), _chunk(b"IDAT", ZLIB_HEADER)]
    end = [_chunk(b"IDAT", LAST_BLOCK + _joint_adler(bands)), _chunk(b"IEND", b"")]
    return b"".join([*start, *(band.chunk for band in bands), *end])


def _chunk(name: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def _compress(pixels: Pixels, span: tuple[int, int]) -> _Band:
    """Deflate blocks that end on a whole byte, so that the bands can be joined."""
    top, bottom = span
    step = pixels[0, 0].nbytes
    samples = np.ascontiguousarray(pixels[max(top - 1, 0) : bottom], pixels.dtype.newbyteorder(">"))
    padded = np.zeros((bottom - top + 1, step + pixels[0].nbytes), np.uint8)
    padded[-len(samples) :, step:] = samples.reshape(len(samples), -1).view(np.uint8)
    filtered = np.empty((bottom - top, 1 + pixels[0].nbytes), np.uint8)
    filtered[:, 0] = PAETH
    filtered[:, 1:] = padded[1:, step:] - _paeth(padded[1:, :-step], padded[:-1, step:], padded[:-1, :-step])
    # Photographs have no repeats worth a search. Drawings and text, which filter mostly to zeros, do.
    strategy = zlib.Z_RLE if np.count_nonzero(filtered) > filtered.size // 3 else zlib.Z_DEFAULT_STRATEGY
    deflate = zlib.compressobj(3, wbits=-15, strategy=strategy)
    blocks = deflate.compress(filtered.data) + deflate.flush(zlib.Z_SYNC_FLUSH)
    return _Band(_chunk(b"IDAT", blocks), filtered.size, zlib.adler32(filtered.data))


def _paeth(left: Pixels, above: Pixels, corner: Pixels) -> Pixels:
    """Whichever of the three is nearest to left + above - corner. Masks are far quicker than np.where."""
    down, across = left.astype(np.int16) - corner, above.astype(np.int16) - corner
    from_left, from_above, from_corner = np.abs(across), np.abs(down), np.abs(down + across)
    other = corner + (above - corner) * (from_above <= from_corner).view(np.uint8)
    return other + (left - other) * (from_left <= np.minimum(from_above, from_corner)).view(np.uint8)


def _joint_adler(bands: list[_Band]) -> bytes:
    """The Adler-32 of all bands together, from that of each."""
    low, high = 1, 0
    for band in bands:
        high += (band.adler >> 16) + band.size * (low - 1)
        low += (band.adler & 0xFFFF) - 1
    return struct.pack(">HH", high % ADLER_PRIME, low % ADLER_PRIME)


def _metadata(picture: Picture) -> list[bytes]:
    bodies: dict[bytes, bytes] = {}
    if picture.icc_profile and (numbers := gamma.from_profile(picture.icc_profile)):
        bodies |= {b"gAMA": struct.pack(">I", numbers[0]), b"cHRM": struct.pack(">8I", *numbers[1])}
    elif picture.icc_profile:
        bodies[b"iCCP"] = b"ICC profile\0\0" + zlib.compress(picture.icc_profile)
    if picture.exif:
        bodies[b"eXIf"] = picture.exif
    if picture.xmp:
        bodies[b"iTXt"] = b"XML:com.adobe.xmp" + bytes(5) + picture.xmp
    return [_chunk(name, body) for name, body in bodies.items()]
