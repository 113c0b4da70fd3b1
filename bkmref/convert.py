"""Converts one file's bytes: any picture to BKM, and BKM to any picture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import bkmref
from bkmref import codec, container, hidden, images
from bkmref.arguments import Pixels, check_choice
from bkmref.errors import ArgumentError
from bkmref.images import formats

METADATA = ("icc", "all", "none")


@dataclass(frozen=True)
class Converted:
    """The new file, and figures about it that are ready for JSON."""

    data: bytes
    report: dict[str, Any]


def encode_file(
    data: bytes,
    *,
    profile: str = "layered",
    metadata: str = "icc",
    frame: int | None = None,
    max_pixels: int = container.MAX_PIXELS,
    threads: int | None = None,
    measure: bool = True,
    **settings: Any,
) -> Converted:
    """`settings` are those of `encode`, or of `encode_classic` where the profile is "classic".

    `measure` decodes the result to report its PSNR.
    """
    check_choice("profile", profile, ("layered", "classic"))
    check_choice("metadata", metadata, METADATA)
    picture = images.read(data, frame=frame, max_pixels=max_pixels)
    if settings.get("lossless"):
        picture.check_exact()
    if metadata != "none":
        settings["icc_profile"] = picture.icc_profile
    if metadata == "all":
        settings |= {"exif": picture.exif, "xmp": picture.xmp}
    encode = bkmref.encode_classic if profile == "classic" else bkmref.encode
    pixels = hidden.tidied(picture.pixels, settings)
    encoded = encode(pixels, threads=threads, max_pixels=max_pixels, **settings)
    report = _describe(pixels, data, encoded) | {
        "profile": container.read_start(encoded).header.profile,
        "ratio": pixels.nbytes / len(encoded),
        "bits_per_pixel": 8 * len(encoded) / math.prod(pixels.shape[:2]),
    }
    if profile == "classic":
        details = bkmref.info(encoded).details
        report |= {"block": details["block"], "clusters": details["clusters"]}
    if settings.get("lossless"):
        report["psnr"] = math.inf
    elif measure:
        report["psnr"] = bkmref.psnr(pixels, bkmref.decode(encoded, max_pixels=max_pixels, threads=threads))
    return Converted(encoded, report)


def check_settings(
    frame: int | None = None, max_bytes: int | None = None, min_psnr: float | None = None, **settings: Any
) -> None:
    """Raises, by a trial on one pixel, what `encode_file` would raise for every picture alike."""
    codec.check_targets(max_bytes, min_psnr)
    settings["measure"] = False
    encode_file(b"P5 1 1 255 \0", **settings)


def decode_file(
    data: bytes,
    *,
    format: str = "png",
    depth: int | None = None,
    crop: Sequence[int] | None = None,
    reduce: int = 1,
    max_pixels: int = container.MAX_PIXELS,
    threads: int | None = None,
) -> Converted:
    """`depth=8` scales 16-bit samples down, for the formats that hold no more."""
    extension = formats.extension(format)
    if depth not in (None, 8):
        raise ArgumentError(f"depth must be 8, or None for the file's own, not {depth!r}")
    pixels = bkmref.decode(data, crop=crop, reduce=reduce, max_pixels=max_pixels, threads=threads)
    pixels = images.to_8_bits(pixels) if depth else pixels
    picture = images.Picture(pixels, *container.read_start(data).metadata)
    decoded = images.to_bytes(picture, extension, threads=threads)
    return Converted(decoded, _describe(pixels, data, decoded) | {"format": extension})


def _describe(pixels: Pixels, source: bytes, result: bytes) -> dict[str, Any]:
    height, width, channels = np.atleast_3d(pixels).shape
    shape = {"width": width, "height": height, "channels": channels, "depth": 8 * pixels.itemsize}
    return shape | {"input_size": len(source), "size": len(result)}
