"""Pillow's layout in C. See reference/packing.py."""

from bkmref.arguments import Pixels
from bkmref.kernels.native.bridge import call, expect_shape


def pad_rgb(samples: Pixels, padded: Pixels) -> None:
    expect_shape(samples, len(samples), 3)
    expect_shape(padded, len(samples), 4)
    call("pad_rgb", samples, padded, len(samples))
