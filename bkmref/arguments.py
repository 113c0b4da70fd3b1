"""Checks of what callers pass to the public functions."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bkmref.errors import ArgumentError

Pixels = NDArray[Any]
"""uint8 or uint16 samples. Inside the package always (height, width, channels), even when grey."""


def check_pixels(pixels: ArrayLike) -> Pixels:
    """The picture as (height, width, channels) in native byte order. It may share the caller's memory."""
    if getattr(pixels, "mode", None) in ("P", "PA", "CMYK", "YCbCr", "LAB", "HSV", "RGBa", "La", "RGBX"):
        raise ArgumentError("this Pillow image's samples are not grey or RGB; convert it to RGB or RGBA")
    try:
        array = np.asarray(pixels)
    except ValueError:
        raise ArgumentError("the picture's rows differ in length, so it is no array") from None
    if array.dtype.kind == "f":
        raise ArgumentError("the picture has floating-point samples; scale them to uint8 or uint16")
    if array.dtype.kind != "u" or array.dtype.itemsize > 2:
        raise ArgumentError(f"samples must be uint8 or uint16, not {array.dtype}")
    if not (array.ndim == 2 or (array.ndim == 3 and 2 <= array.shape[2] <= 4)) or not array.size:
        raise ArgumentError(
            f"a picture's shape is (height, width) or (height, width, 2, 3 or 4), not {array.shape}"
        )
    return np.atleast_3d(array).astype(array.dtype.newbyteorder("="), copy=False)


def check_integer(name: str, value: object, low: int, high: int) -> int:
    if not isinstance(value, int | Integral) or not low <= int(value) <= high:
        raise ArgumentError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
    return int(value)


def check_number(name: str, value: object, low: float, high: float) -> float:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise ArgumentError(f"{name} must be a number from {low} to {high}, not {value!r}")
    return float(value)


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ArgumentError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value
