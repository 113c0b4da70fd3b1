"""What `quality`, `effort` and `tune` mean to the encoder (clause 8.1)."""

from itertools import pairwise
from typing import NamedTuple

LAMBDA = 0.09  # the squared error that a bit is worth, over the square of the step
# SSIM divides a squared error by twice the local variance plus the floor. Lambda is unchanged at the pivot.
MASKING_FLOOR, MASKING_PIVOT = 58, 250
# Between these exponents of the step every tune fades into "psnr", so that quality 100 is close everywhere.
FADE_FROM, FADE_TO = 7.6, 5.6


class Effort(NamedTuple):
    heats: tuple[float, ...]  # each pass multiplies lambda by one of these
    swaps: int  # how many passes, at the end, search for a better atom for each token
    cells: int
    list_size: int


class Tune(NamedTuple):
    """Steps and lambdas are relative to the quality's. The last of a tuple holds for all further layers."""

    masking: int  # lambda follows a block's busyness to this power, in sixteenths
    layer_steps: tuple[float, ...]
    layer_lambdas: tuple[float, ...]
    plane_steps: tuple[float, ...] = (1, 1, 1)


EFFORTS = {
    1: Effort((1,), 0, 16, 64),
    2: Effort((6, 1), 0, 16, 64),
    3: Effort((12, 3, 1), 0, 16, 64),
    4: Effort((16, 5, 2, 1), 0, 32, 128),
    5: Effort((16, 5, 2, 1), 2, 32, 128),
    6: Effort((32, 12, 5, 2.5, 1.4, 1), 4, 32, 192),
    7: Effort((48, 20, 9, 4.5, 2.5, 1.5, 1, 1), 7, 32, 256),
    8: Effort((64, 32, 16, 8, 5, 3, 2, 1.4, 1, 1), 10, 32, 512),
    9: Effort((64, 32, 16, 8, 5, 3, 2, 1.5, 1.2, 1, 1, 1), 12, 32, 1024),
}

TUNES = {
    "psnr": Tune(0, (1, 1.1, 1.21), (1, 1.2, 1.44)),
    "balanced": Tune(5, (1.15, 1, 1.03), (1.32, 0.97, 1.04)),
    "ssim": Tune(12, (2, 0.88, 0.73), (4, 0.77, 0.52)),
}

# Points on the scale of quality, with the base-2 logarithm of their step in sixteenths of an 8-bit level.
# It goes past 0 and 100 for the sake of size and PSNR targets.
QUALITY_SCALE = ((-50, 13.5), (0, 11.6), (30, 9.9), (50, 9.4), (75, 8.8), (90, 7.8), (100, 5.0), (115, 2.0))


def tune_at(name: str, exponent: float) -> Tune:
    share = min(max((exponent - FADE_TO) / (FADE_FROM - FADE_TO), 0), 1)
    masking, *scales = TUNES[name]
    faded = (
        tuple(plain + share * (own - plain) for plain, own in zip(*pair, strict=True))
        for pair in zip(TUNES["psnr"][1:], scales, strict=True)
    )
    return Tune(round(share * masking), *faded)


def step_exponent(quality: float) -> float:
    (low, coarse), (high, fine) = next(pair for pair in pairwise(QUALITY_SCALE) if quality <= pair[1][0])
    return coarse + (fine - coarse) * (quality - low) / (high - low)
