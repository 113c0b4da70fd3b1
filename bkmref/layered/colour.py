"""Chooses the colour planes: the principal axes of a picture's detail (clause 8.2)."""

import math

import numpy as np

from bkmref.arguments import Pixels
from bkmref.kernels.layered_data import Colour

SAMPLES = 32  # rows and columns that are looked at
GREY = 74  # 128 / sqrt(3): a grey picture gets the plane that it would have as RGB
# The axes start as YCoCg, which they keep where the picture does not decide them.
YCOCG = [[1, 1, 1], [1, 0, -1], [-1, 2, -1]]

Matrix = list[list[float]]


def choose_colour(pixels: Pixels) -> Colour:
    colours = pixels.shape[2]
    depth = 8 * pixels.itemsize
    low, high = (0, 255) if depth == 8 else (int(pixels.min()), int(pixels.max()))
    down, across = _strides(pixels)
    sample = pixels[::down, ::across].astype(float)  # sums of these are whole and under 2^53, so exact
    count = sample.size // colours
    mean = tuple(int(total + count // 2) // count for total in sample.sum(0).sum(0))
    if colours == 1:
        return Colour(depth, low, high, mean, (GREY,))
    covariance = np.zeros((3, 3))
    for y, x in (0, 1), (1, 0), (0, 3), (3, 0):
        moved = pixels[y::down, x::across]
        detail = (moved - sample[: moved.shape[0], : moved.shape[1]]).reshape(-1, 3)
        covariance += detail.T @ detail
    axes = _principal_axes(covariance.tolist())
    return Colour(
        depth, low, high, mean, tuple(max(min(round(128 * w), 127), -127) for axis in axes for w in axis)
    )


def often_at_an_end(pixels: Pixels, colour: Colour) -> bool:
    """Whether enough samples are as dark or as light as can be for the encoder to make use of clamping."""
    down, across = _strides(pixels)
    sample = pixels[::down, ::across].copy()
    return 100 * int(np.count_nonzero((sample == colour.low) | (sample == colour.high))) > sample.size


def forward_matrix(colour: Colour) -> list[int]:
    """For each plane, each channel's weight times 2^13: the inverse of a decoder's matrix."""
    m = colour.matrix
    cofactors, determinant = [1], m[0]
    if len(m) == 9:
        others = (1, 2), (2, 0), (0, 1)
        cofactors = [
            m[3 * p + c] * m[3 * q + d] - m[3 * p + d] * m[3 * q + c] for p, q in others for c, d in others
        ]
        determinant = sum(weight * cofactor for weight, cofactor in zip(m[:3], cofactors, strict=False))
    return [round((cofactor << 7 + 13) / determinant) for cofactor in cofactors]


def _strides(pixels: Pixels) -> tuple[int, int]:
    return -(-pixels.shape[0] // SAMPLES), -(-pixels.shape[1] // SAMPLES)


def _principal_axes(covariance: Matrix) -> Matrix:
    """Jacobi's method, which needs nothing but square roots. The axis of most variance comes first."""

    def product(u: list[float], v: list[float]) -> float:
        return math.fsum(
            [a * (r[0] * v[0] + r[1] * v[1] + r[2] * v[2]) for a, r in zip(u, covariance, strict=True)]
        )

    axes = [[weight / math.sqrt(sum(w * w for w in axis)) for weight in axis] for axis in YCOCG]
    negligible = 1e-6 * math.fsum(covariance[i][i] for i in range(3))
    for i, j in ((0, 1), (0, 2), (1, 2)) * 3:
        u, v = axes[i], axes[j]
        if abs(shared := product(u, v)) > negligible:
            cotangent = (product(u, u) - product(v, v)) / (2 * shared)
            tangent = math.copysign(1, cotangent) / (abs(cotangent) + math.sqrt(cotangent * cotangent + 1))
            cosine = 1 / math.sqrt(tangent * tangent + 1)
            axes[i] = [cosine * (a + tangent * b) for a, b in zip(u, v, strict=True)]
            axes[j] = [cosine * (b - tangent * a) for a, b in zip(u, v, strict=True)]
    return sorted(axes, key=lambda axis: -round(product(axis, axis) / (negligible or 1)))
