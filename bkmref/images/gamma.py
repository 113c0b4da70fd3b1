"""A PNG's gAMA and cHRM chunks as an ICC profile, and back, so that its look and its samples both last."""

import re
import struct
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

UNIT = 100_000  # of the numbers in both chunks
SRGB_GAMMA = 45_455
SRGB_CHROMATICITY = (31_270, 32_900, 64_000, 33_000, 30_000, 60_000, 15_000, 6_000)  # white, R, G, B
D50 = (63_190, 65_536, 54_061)  # ICC's white, in 65536ths
BRADFORD = ((8951, 2664, -1614), (-7502, 17135, 367), (389, -685, 10296))

Exact = NDArray[Any]  # of Fractions, so that the profile is the same on every processor


def to_profile(gamma: int | None, chromaticity: Sequence[int] | None, grey: bool) -> bytes | None:
    """None where the chunks say sRGB, or are nonsense that a viewer would pass over."""
    gamma = gamma or SRGB_GAMMA
    chromaticity = tuple(chromaticity if chromaticity and not grey else SRGB_CHROMATICITY)
    if np.abs(np.subtract((gamma, *chromaticity), (SRGB_GAMMA, *SRGB_CHROMATICITY))).max() <= 500:
        return None
    name = " ".join(map(str, ["PNG gAMA", gamma, "cHRM", *chromaticity])).encode() + b"\0"
    try:
        curve = b"curv" + struct.pack(">4xIH", 1, round(Fraction(256 * UNIT, gamma)))
        tags = {
            b"desc": b"desc" + struct.pack(">4xI", len(name)) + name + bytes(78),
            b"cprt": b"text\0\0\0\0No copyright\0",
            b"wtpt": _xyz(D50),
            **{letter + b"TRC": curve for letter in ([b"k"] if grey else [b"r", b"g", b"b"])},
        }
        if not grey:
            tags |= zip((b"rXYZ", b"gXYZ", b"bXYZ"), map(_xyz, _primaries(chromaticity).T), strict=True)
    except (ZeroDivisionError, struct.error):
        return None
    return _assemble(b"GRAY" if grey else b"RGB ", tags)


def from_profile(profile: bytes) -> tuple[int, tuple[int, ...]] | None:
    """The chunks' numbers, if `to_profile` made this profile."""
    if not (match := re.search(rb"PNG gAMA (\d{1,9}) cHRM((?: \d{1,9}){8})\0", profile)):
        return None
    gamma, chromaticity = int(match[1]), tuple(map(int, match[2].split()))
    return (gamma, chromaticity) if profile == to_profile(gamma, chromaticity, is_grey(profile)) else None


def is_grey(profile: bytes) -> bool:
    return profile[16:20] == b"GRAY"


def _primaries(chromaticity: Sequence[int]) -> Exact:
    """The XYZ of red, green and blue as columns, adapted to D50 by Bradford's method."""
    pairs = zip(chromaticity[::2], chromaticity[1::2], strict=True)
    colours = np.array([[Fraction(x, y), Fraction(1), Fraction(UNIT - x - y, y)] for x, y in pairs])
    white, primaries = colours[0], colours[1:].T
    primaries = primaries * (_inverse(primaries) @ white)
    cones = np.array(BRADFORD, object) * Fraction(1)
    gains = (cones @ np.array(D50, object)) / (cones @ white)
    return (_inverse(cones) * gains) @ cones @ primaries


def _inverse(matrix: Exact) -> Exact:
    cofactors = np.cross(matrix[[1, 2, 0]], matrix[[2, 0, 1]])
    return cofactors.T / (matrix[0] @ cofactors[0])


def _xyz(colour: Any) -> bytes:
    return b"XYZ " + struct.pack(">4x3i", *map(round, colour))


def _assemble(space: bytes, tags: dict[bytes, bytes]) -> bytes:
    """An ICC version 2.1 display profile."""
    table, bodies = struct.pack(">I", len(tags)), b""
    start = 128 + 4 + 12 * len(tags)
    for tag, body in tags.items():
        table += tag + struct.pack(">II", start + len(bodies), len(body))
        bodies += body + bytes(-len(body) % 4)
    size, version, date = start + len(bodies), 0x02100000, (2000, 1, 1, 0, 0, 0)
    header = struct.pack(
        ">I4xI4s4s4s6H4s28x3i48x", size, version, b"mntr", space, b"XYZ ", *date, b"acsp", *D50
    )
    return header + table + bodies
