"""Writes PNG. Pillow compresses what it can hold, which leaves out 16-bit colour."""

import io
import struct
import zlib

import numpy as np
from PIL import Image

from bkmref.arguments import Pixels
from bkmref.images import gamma
from bkmref.images.picture import Picture
from bkmref.parallel import spans

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER_BYTES = 33  # the signature and the IHDR chunk
COLOUR_TYPES = {2: 4, 3: 2, 4: 6}  # by channels
UP_FILTER = 2
LEVEL = 3  # of deflate


def write(picture: Picture) -> bytes:
    pixels = picture.pixels
    if pixels.itemsize == 2 and pixels.shape[2] > 1:
        plain = _deep_colour(pixels)
    else:
        file = io.BytesIO()
        Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(
            file, "PNG", compress_level=LEVEL
        )
        plain = file.getvalue()
    return b"".join([plain[:HEADER_BYTES], *_metadata(picture), memoryview(plain)[HEADER_BYTES:]])


def _chunk(name: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def _deep_colour(pixels: Pixels) -> bytes:
    height, width, channels = pixels.shape
    chunks = [_chunk(b"IHDR", struct.pack(">IIBB3x", width, height, 16, COLOUR_TYPES[channels]))]
    deflate = zlib.compressobj(LEVEL)
    above = np.zeros((1, pixels[0].nbytes), np.uint8)
    for top, bottom in spans(height, max(1, 2**20 // above.size)):
        rows = np.ascontiguousarray(pixels[top:bottom], ">u2").reshape(bottom - top, -1).view(np.uint8)
        filtered = np.insert(np.diff(rows, axis=0, prepend=above), 0, UP_FILTER, axis=1)
        chunks.append(_chunk(b"IDAT", deflate.compress(filtered.tobytes())))
        above = rows[-1:]
    return b"".join([SIGNATURE, *chunks, _chunk(b"IDAT", deflate.flush()), _chunk(b"IEND", b"")])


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
