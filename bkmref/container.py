"""Chapter 2: the signature, header, parts and checksum that every profile shares."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bkmref.errors import ArgumentError, InvalidFileError, LimitError, UnsupportedError
from bkmref.fields import Reader, varint

SIGNATURE = b"\x89BKM"
VERSION = 1
PROFILES = ("layered", "classic", "lossless")
MAX_SIDE = 2**24
MAX_PIXELS = 2**28  # the default of max_pixels
MAX_METADATA = 2**24  # bytes in each of icc, exif and xmp

# Clause 2.3. Parts come in this order. A capital letter marks one that a decoder must understand.
PARTS = {
    "i": "icc",
    "e": "exif",
    "x": "xmp",
    "S": "shapes",
    "F": "frequencies",
    "C": "colour",
    "A": "alpha",
    "H": "hidden",
}
METADATA = ("icc", "exif", "xmp")
END = "Z"


@dataclass(frozen=True)
class Header:
    """Clause 2.2."""

    profile: str
    width: int
    height: int
    channels: int
    depth: int

    @property
    def has_alpha(self) -> bool:
        return self.channels % 2 == 0

    @property
    def colours(self) -> int:
        """The channels that are not alpha: 1 or 3."""
        return self.channels - self.has_alpha

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.uint8 if self.depth == 8 else np.uint16)


@dataclass(frozen=True)
class Part:
    body: memoryview
    start: int  # where the body is in the file
    name: str

    def reader(self) -> Reader:
        return Reader(self.body, self.start, f"{self.name} part")


@dataclass(frozen=True)
class File:
    header: Header
    parts: Mapping[str, Part]  # the known ones, by name

    @property
    def metadata(self) -> tuple[bytes | None, bytes | None, bytes | None]:
        """The bodies of the icc, exif and xmp parts."""
        icc, exif, xmp = (bytes(self.parts[name].body) if name in self.parts else None for name in METADATA)
        return icc, exif, xmp


def write(header: Header, parts: Mapping[str, bytes | None]) -> bytes:
    """A whole file. Parts that are missing, None or empty are left out."""
    pieces = [
        SIGNATURE,
        bytes([VERSION, PROFILES.index(header.profile)]),
        varint(header.width),
        varint(header.height),
        bytes([header.channels, header.depth]),
    ]
    for tag, name in PARTS.items():
        if body := parts.get(name):
            _check_part_size(name, len(body))
            pieces += [tag.encode(), varint(len(body)), body]
    data = b"".join([*pieces, END.encode()])
    return data + zlib.crc32(data).to_bytes(4, "little")


def read(data: bytes | bytearray | memoryview) -> File:
    """Clause 2.1: checks a whole file and finds its parts."""
    try:
        reader = Reader(memoryview(data).cast("B"))
    except TypeError:
        raise ArgumentError(f"a BKM file is passed as bytes, not as {type(data).__name__}") from None
    header = read_header(reader)
    parts, unknown = _read_parts(reader, END)
    expected = zlib.crc32(reader.data[: reader.position])
    if reader.unsigned("checksum", 4) != expected:
        raise reader.invalid("the checksum does not match, so the file is damaged", "2.5")
    reader.finish("2.5")
    if unknown:
        raise UnsupportedError(f"unsupported file: it needs part {unknown[0]!r} (clause 2.3)")
    if "colour" not in parts:
        raise InvalidFileError("invalid file: it has no colour part (clause 2.4)")
    if ("alpha" in parts) != header.has_alpha:
        raise InvalidFileError(f"invalid file: channels is {header.channels}, but the alpha part is "
                               f"{'missing' if header.has_alpha else 'present'} (clause 2.4)")  # fmt: skip
    if header.profile != "layered" and ("shapes" in parts or "frequencies" in parts):
        raise InvalidFileError(f"invalid file: the {header.profile} profile has no book (clause 2.4)")
    if "hidden" in parts:
        size = header.colours * header.depth // 8
        if not header.has_alpha or len(parts["hidden"].body) != size:
            raise parts["hidden"].reader().invalid(f"the hidden part needs alpha, and {size} bytes", "2.7")
    return File(header, parts)


def read_start(data: bytes) -> File:
    """The header and metadata alone, from the first bytes of a file. The checksum is not checked."""
    reader = Reader(data)
    return File(read_header(reader), _read_parts(reader, "SFCAH" + END)[0])


def read_header(reader: Reader) -> Header:
    """Clause 2.2."""
    if not SIGNATURE.startswith(reader.data[:4]):
        raise InvalidFileError("not a BKM file: the signature is missing (byte 0, clause 2.2)")
    reader.take("signature", 4)
    if (version := reader.unsigned("version")) != VERSION:
        raise UnsupportedError(f"unsupported file: version {version} (byte 4, clause 2.2)")
    if (profile := reader.unsigned("profile")) >= len(PROFILES):
        raise UnsupportedError(f"unsupported file: profile {profile} (byte 5, clause 2.2)")
    width = reader.within("width", reader.varint("width"), 1, MAX_SIDE, "2.2")
    height = reader.within("height", reader.varint("height"), 1, MAX_SIDE, "2.2")
    channels = reader.within("channels", reader.unsigned("channels"), 1, 4, "2.2")
    if (depth := reader.unsigned("depth")) not in (8, 16):
        raise reader.invalid(f"depth is {depth}, not 8 or 16", "2.2")
    return Header(PROFILES[profile], width, height, channels, depth)


def check_size(width: int, height: int, max_pixels: int) -> None:
    """Clause 2.6: refuses a picture before anything is allocated for it."""
    if max(width, height) > MAX_SIDE:
        raise LimitError(f"the picture is {width}x{height}; no side can be longer than {MAX_SIDE}")
    if width * height > max_pixels:
        raise LimitError(
            f"the picture is {width}x{height}, more than {max_pixels} pixels; "
            "max_pixels (--max-pixels) raises the limit"
        )


def _read_parts(reader: Reader, stop_at: str) -> tuple[dict[str, Part], list[str]]:
    """Clause 2.3: the known parts before a tag in `stop_at`, and the tags of unknown required ones."""
    parts, unknown, allowed = {}, [], "".join(PARTS)
    while (tag := chr(reader.unsigned("tag"))) not in stop_at:
        if not (tag.isascii() and tag.isalpha()):
            raise reader.invalid(f"tag is {ord(tag)}, not a letter", "2.3")
        name = PARTS.get(tag, "unknown")
        if tag in PARTS and tag not in allowed:
            raise reader.invalid(f"the {name} part is repeated or out of order", "2.3")
        size = reader.varint("part_size")
        _check_part_size(name, size)
        start = reader.position
        body = reader.take(f"the {name} part", size)
        if tag in PARTS:
            parts[name], allowed = Part(body, start, name), allowed.partition(tag)[2]
        elif tag.isupper():
            unknown.append(tag)
    return parts, unknown


def _check_part_size(name: str, size: int) -> None:
    if name in METADATA and size > MAX_METADATA:
        raise LimitError(f"the {name} part has {size} bytes; the limit is {MAX_METADATA} (clause 2.6)")
