"""What `quality`, `effort` and `tune` mean to the encoder (clause 8.1)."""

from itertools import pairwise
from typing import NamedTuple

LAMBDA = 0.09  # the squared error that a bit is worth, over the square of the step
MASKING_PIVOT = 250  # the busyness at which lambda is unchanged
# Between these exponents of the step every tune fades into "psnr", so that quality 100 is close everywhere.
FADE_FROM, FADE_TO = 7.6, 5.6


class Effort(NamedTuple):
    heats: tuple[float, ...]  # each pass multiplies lambda by one of these
    swaps: int  # how many passes, at the end, search for a better atom for each token
    cells: int
    list_size: int
    atom_price: int  # the higher, the more energy a block needs to be searched at all
    step_shift: float  # in octaves: keeps the PSNR of a quality the same at every effort
    coarse_heat: float = 1  # with one pass, this keeps the coarse layers from chasing edges


class Tune(NamedTuple):
    """Steps and lambdas are relative to the quality's. The last of a tuple holds for all further layers."""

    masking: int  # lambda follows a block's busyness to this power, in sixteenths
    floor: int  # busyness is twice the local variance plus this, like what SSIM divides an error by
    layer_steps: tuple[float, ...]
    layer_lambdas: tuple[float, ...]
    plane_steps: tuple[float, ...]


COOLING = (64, 28, 14, 8, 5, 3.4, 2.4, 1.8, 1.4, 1.15, 1)
REHEATING = (2, 1.4, 1, 1)  # shakes out tokens that only stayed because they came first
EFFORTS = {
    1: Effort((1.2,), 0, 8, 128, 88, -0.23, coarse_heat=1.35),
    2: Effort((4, 1), 0, 8, 128, 88, -0.04),
    3: Effort((10, 3, 1), 0, 16, 128, 80, 0),
    4: Effort((20, 7, 2.5, 1), 0, 16, 128, 72, 0),
    5: Effort((20, 8, 3.5, 1.7, 1), 2, 32, 128, 72, 0),
    6: Effort((32, 12, 5, 2.5, 1.4, 1), 4, 32, 256, 64, 0.03),
    7: Effort((48, 20, 9, 4.5, 2.5, 1.5, 1, 1), 7, 64, 256, 56, 0.07),
    8: Effort(COOLING + REHEATING[:3], 13, 64, 256, 56, 0.06),
    9: Effort(COOLING + 2 * REHEATING, 18, 64, 384, 56, 0.08),
}

TUNES = {
    "psnr": Tune(0, 0, (1, 1.1, 1.2, 1.4), (0.92, 1.2, 1.45, 2), (1, 0.9, 0.9)),
    "balanced": Tune(5, 40, (1.25, 0.97, 0.87, 0.95), (1.4, 0.9, 0.82, 0.9), (1, 0.9, 0.9)),
    "ssim": Tune(10, 80, (2.3, 1, 0.78, 0.8), (4.8, 1, 0.72, 0.7), (1, 1.1, 1.1)),
}

# Points on the scale of quality, with the base-2 logarithm of their step in sixteenths of an 8-bit level.
# It goes past 0 and 100 for the sake of size and PSNR targets.
QUALITY_SCALE = (
    (-50, 13.5),
    (0, 11.6),
    (30, 10.05),
    (50, 9.55),
    (75, 8.92),
    (90, 7.95),
    (100, 5.0),
    (115, 2.0),
)


def tune_at(name: str, exponent: float) -> Tune:
    share = min(max((exponent - FADE_TO) / (FADE_FROM - FADE_TO), 0), 1)
    masking, floor, *scales = TUNES[name]
    faded = (
        tuple(plain + share * (own - plain) for plain, own in zip(*pair, strict=True))
        for pair in zip(TUNES["psnr"][2:], scales, strict=True)
    )
    return Tune(round(share * masking), floor, *faded)


def step_exponent(quality: float) -> float:
    (low, coarse), (high, fine) = next(pair for pair in pairwise(QUALITY_SCALE) if quality <= pair[1][0])
    return coarse + (fine - coarse) * (quality - low) / (high - low)
