"""Netpbm's formats: PBM, PGM and PPM, raw or plain, and PAM."""

import re
from typing import NamedTuple

import numpy as np

from bkmref.arguments import Pixels
from bkmref.container import check_size
from bkmref.images.picture import PictureError, check_frame

SIGNATURE = re.compile(rb"P[1-7][\s#]")
TUPLE_TYPES = {1: "GRAYSCALE", 2: "GRAYSCALE_ALPHA", 3: "RGB", 4: "RGB_ALPHA"}

_COMMENT = rb"#[^\r\n]*+"
_NUMBER = rb"(?:\s|" + _COMMENT + rb")++(\d{1,18}+)"
_END = rb"(?:" + _COMMENT + rb")?\s"
_BITMAP_HEADER = re.compile(rb"P[14]" + 2 * _NUMBER + _END)
_HEADER = re.compile(rb"P[2356]" + 3 * _NUMBER + _END)
_PAM_HEADER = re.compile(rb"P7(\s.*?\n)[ \t]*ENDHDR[ \t\r]*\n", re.DOTALL)
_NEXT_PICTURE = re.compile(rb"\s*+(?=P[4-7][\s#])")


class _Raster(NamedTuple):
    kind: int  # the digit of the signature
    width: int
    height: int
    channels: int
    maximum: int
    start: int

    @property
    def end(self) -> int:
        """Where the samples end, if they are raw."""
        row = (
            -(-self.width // 8) if self.kind == 4 else self.width * self.channels * (1 + (self.maximum > 255))
        )
        return self.start + self.height * row


def read(data: bytes, frame: int | None, max_pixels: int) -> Pixels:
    """Samples are stretched from the file's maximum to that of 8 or 16 bits, which loses nothing."""
    rasters = [_read_header(data, 0)]
    while rasters[-1].kind > 3 and (gap := _NEXT_PICTURE.match(data, min(rasters[-1].end, len(data)))):
        rasters.append(_read_header(data, gap.end()))
    raster = rasters[check_frame(frame, len(rasters))]
    check_size(raster.width, raster.height, max_pixels)
    samples = _plain_samples(data, raster) if raster.kind <= 3 else _raw_samples(data, raster)
    dtype = np.uint16 if raster.maximum > 255 else np.uint8
    full = np.iinfo(dtype).max
    if raster.maximum != full or raster.kind <= 3:
        if samples.max() > raster.maximum:
            raise PictureError(f"damaged PNM file: a sample is above its maximum, {raster.maximum}")
        levels = (np.arange(raster.maximum + 1) * full + raster.maximum // 2) // raster.maximum
        samples = levels.astype(dtype)[:: -1 if raster.kind in (1, 4) else 1][samples]  # in PBM, 1 is black
    pixels = samples.astype(dtype).reshape(raster.height, raster.width, raster.channels)
    return pixels[..., 0] if raster.channels == 1 else pixels


def write(pixels: Pixels, pam: bool) -> bytes:
    height, width, channels = pixels.shape
    maximum = np.iinfo(pixels.dtype).max
    if pam:
        header = (
            f"P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {channels}\nMAXVAL {maximum}\n"
            f"TUPLTYPE {TUPLE_TYPES[channels]}\nENDHDR\n"
        )
    else:
        header = f"P{5 if channels == 1 else 6}\n{width} {height}\n{maximum}\n"
    return b"".join([header.encode(), np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">")).data])


def _read_header(data: bytes, start: int) -> _Raster:
    kind = int(data[start + 1 : start + 2])
    match = {1: _BITMAP_HEADER, 4: _BITMAP_HEADER, 7: _PAM_HEADER}.get(kind, _HEADER).match(data, start)
    if not match:
        raise PictureError("damaged PNM file: its header is cut short or malformed")
    if kind == 7:
        width, height, channels, maximum = _pam_fields(match[1])
    else:
        width, height, maximum = (*map(int, match.groups()), 1)[:3]
        channels = 3 if kind in (3, 6) else 1
    if not (width and height and 1 <= maximum <= 65535):
        raise PictureError(f"damaged PNM file: it claims {width}x{height} samples of up to {maximum}")
    return _Raster(kind, width, height, channels, maximum, match.end())


def _pam_fields(header: bytes) -> tuple[int, int, int, int]:
    fields = dict(re.findall(rb"^[ \t]*([A-Z]+)[ \t]+(\S+)", header, re.MULTILINE))
    try:
        width, height, channels, maximum = (
            abs(int(fields[name])) for name in (b"WIDTH", b"HEIGHT", b"DEPTH", b"MAXVAL")
        )
    except (KeyError, ValueError):
        raise PictureError("damaged PAM file: it needs a WIDTH, HEIGHT, DEPTH and MAXVAL") from None
    named = fields.get(b"TUPLTYPE", b"").decode("latin-1").replace("BLACKANDWHITE", "GRAYSCALE")
    if channels not in TUPLE_TYPES or named not in ("", TUPLE_TYPES[channels]):
        raise PictureError(f"its PAM tuples ({channels} samples, {named or 'untyped'}) are not grey or RGB")
    return width, height, channels, maximum


def _raw_samples(data: bytes, raster: _Raster) -> Pixels:
    if raster.end > len(data):
        raise PictureError(f"truncated PNM file: it has {len(data)} bytes of {raster.end}")
    samples = np.frombuffer(
        memoryview(data)[raster.start : raster.end], ">u2" if raster.maximum > 255 else "u1"
    )
    if raster.kind == 4:
        return np.unpackbits(samples.reshape(raster.height, -1), axis=1, count=raster.width)
    return samples


def _plain_samples(data: bytes, raster: _Raster) -> Pixels:
    text = re.sub(_COMMENT, b" ", data[raster.start :]).strip()
    if re.search(rb"[^\d\s]", text):
        raise PictureError("damaged PNM file: its samples are not all numbers")
    if raster.kind == 1:  # one digit each, which need no spaces between them
        samples: Pixels = np.frombuffer(text.translate(None, b" \t\r\n\v\f"), np.uint8) - ord("0")
    else:
        samples = np.fromstring(text, np.int64, sep=" ")
    count = raster.width * raster.height * raster.channels
    if len(samples) < count:
        raise PictureError(f"truncated PNM file: it has {len(samples)} samples of {count}")
    return samples[:count]
