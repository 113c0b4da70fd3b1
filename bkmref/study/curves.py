"""Rate-distortion curves, and the one figure that sums a curve up: its size over JPEG's at equal quality."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean, geometric_mean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import bkmref
from bkmref.arguments import Pixels
from bkmref.errors import optional_module
from bkmref.study.codecs import Codec, Setting

METRICS = ("PSNR", "MS-SSIM")
LOWEST_JPEG = 20  # sizes are compared from this quality of JPEG's up to its last, which is 90
SAMPLES = 50
BLOCKS_PER_CLUSTER = 6  # with fewer, the centres cost more than smaller blocks would

Floats = NDArray[np.float64]


class Point(NamedTuple):
    """One file: its setting, its bytes, and how near it is to the picture."""

    level: float
    block: int
    size: int
    psnr: float
    ms_ssim: float

    def decibels(self, metric: str) -> float:
        if metric == "PSNR":
            return self.psnr
        return -10 * math.log10(1 - self.ms_ssim) if self.ms_ssim < 1 else math.inf


Curve = Sequence[Point]


class Ratio(NamedTuple):
    """Size over JPEG's, or None if the curves share no quality, and the share of JPEG's range behind it."""

    size: float | None
    coverage: float


def measure(codec: Codec, pixels: Pixels, setting: Setting) -> tuple[Point, Pixels]:
    data, decoded = codec.round_trip(pixels, setting)
    return Point(*setting, len(data), bkmref.psnr(pixels, decoded), bkmref.ms_ssim(pixels, decoded)), decoded


def sweep(codec: Codec, pixels: Pixels, jpeg: Curve = ()) -> list[Point]:
    """Encodes at each of the codec's settings, and at as many more as it takes to span `jpeg`."""
    area = pixels.shape[0] * pixels.shape[1]
    points = [
        measure(codec, pixels, Setting(level, block))[0]
        for block in codec.blocks
        for level in codec.levels
        if level == codec.levels[0] or level * block**2 * BLOCKS_PER_CLUSTER <= area
    ]
    if compared := _compared(jpeg):
        for level in codec.lower:
            if any(points[0].decibels(metric) > compared[0].decibels(metric) for metric in METRICS):
                points.insert(0, measure(codec, pixels, Setting(level))[0])
        for level in codec.higher:
            if any(points[-1].decibels(metric) < compared[-1].decibels(metric) for metric in METRICS):
                points.append(measure(codec, pixels, Setting(level))[0])
    return points


def log_sizes(curve: Curve, metric: str, qualities: Floats) -> Floats:
    """The logarithm of the size at each quality, or NaN where the curve does not reach.

    Each block size of the classic profile is a curve of its own, and the smallest counts.
    """
    interpolator = optional_module("scipy.interpolate", "study", "comparing sizes").PchipInterpolator
    smallest = np.full(len(qualities), np.nan)
    for block in {point.block for point in curve}:
        points = frontier([point for point in curve if point.block == block], metric)
        if len(points) > 1:
            known = [point.decibels(metric) for point in points], np.log([point.size for point in points])
            smallest = np.fmin(smallest, interpolator(*known, extrapolate=False)(qualities))
    worst = min((point.decibels(metric) for point in curve), default=math.inf)
    for point in frontier(curve, metric):  # where a block size ends, another's better and smaller file serves
        served = (worst <= qualities) & (qualities <= point.decibels(metric))
        smallest[served] = np.fmin(smallest[served], math.log(point.size))
    return smallest


def frontier(curve: Curve, metric: str) -> list[Point]:
    """The points that no smaller file matches, by size. An exact copy has no place on a scale of dB."""
    points: list[Point] = []
    for point in sorted(curve, key=lambda point: (point.size, -point.decibels(metric))):
        if (points[-1].decibels(metric) if points else -math.inf) < point.decibels(metric) < math.inf:
            points.append(point)
    return points


def qualities_of(curve: Curve, metric: str) -> Floats:
    """Even steps from a curve's worst quality to its best, in dB."""
    known = [point.decibels(metric) for point in frontier(curve, metric)]
    return np.linspace(known[0], known[-1], SAMPLES) if known else np.full(SAMPLES, np.nan)


def size_over_jpeg(curve: Curve, jpeg: Curve, metric: str) -> Ratio:
    """The geometric mean of the ratio, over the qualities that JPEG reaches from 20 to 90."""
    qualities = qualities_of(_compared(jpeg), metric)
    logs = log_sizes(curve, metric, qualities) - log_sizes(_compared(jpeg), metric, qualities)
    shared = logs[np.isfinite(logs)]
    return Ratio(math.exp(shared.mean()) if len(shared) else None, len(shared) / SAMPLES)


def mean_ratio(ratios: Iterable[Ratio]) -> Ratio:
    """Over pictures. One without a ratio only lowers the coverage."""
    sizes, coverages = zip(*ratios, strict=True)
    known = [size for size in sizes if size is not None]
    return Ratio(geometric_mean(known) if known else None, fmean(coverages))


def ratio_text(ratio: Ratio) -> str:
    """A ratio that rests on under 95% of JPEG's range says on how much."""
    if ratio.size is None:
        return "-"
    return f"{ratio.size:.3f}" + (f" ({ratio.coverage:.0%})" if ratio.coverage < 0.95 else "")


def _compared(jpeg: Curve) -> list[Point]:
    return [point for point in jpeg if point.level >= LOWEST_JPEG]
