"""The formats that can be written, and what each can hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bkmref.errors import ArgumentError


@dataclass(frozen=True)
class Format:
    name: str  # Pillow's, for the formats that it writes
    alpha: bool = False
    deep: bool = False  # 16 bits
    metadata: bool = False  # ICC, Exif and XMP
    grey: bool = True
    colour: bool = True
    max_side: int = 2**31
    settings: Mapping[str, Any] = field(default_factory=dict)


_JPEG = Format("JPEG", metadata=True, max_side=65500, settings={"quality": 95, "subsampling": 0})
_TIFF = Format("TIFF", alpha=True, deep=True, metadata=True)

FORMATS = {
    "png": Format("PNG", alpha=True, deep=True, metadata=True),
    "jpg": _JPEG,
    "jpeg": _JPEG,
    "tif": _TIFF,
    "tiff": _TIFF,
    "webp": Format(
        "WEBP",
        alpha=True,
        metadata=True,
        grey=False,
        max_side=16383,
        settings={"lossless": True, "exact": True},
    ),
    "avif": Format(
        "AVIF", alpha=True, metadata=True, max_side=32768, settings={"quality": 90, "subsampling": "4:4:4"}
    ),
    "bmp": Format("BMP"),
    "gif": Format("GIF", max_side=65535),
    "tga": Format("TGA", alpha=True, max_side=65535),
    "pam": Format("PAM", alpha=True, deep=True),
    "pnm": Format("PNM", deep=True),
    "ppm": Format("PNM", deep=True, grey=False),
    "pgm": Format("PNM", deep=True, colour=False),
}


def extension(name: str) -> str:
    """The key of FORMATS for "png", ".PNG" and the like."""
    key = name.lower().removeprefix(".")
    if key not in FORMATS:
        raise ArgumentError(f"cannot write the format {name!r}; the formats are {', '.join(FORMATS)}")
    return key
