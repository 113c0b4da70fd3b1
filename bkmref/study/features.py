"""What the predictor knows of a picture: statistics of the spectra of a sample of its tiles."""

from dataclasses import dataclass

import numpy as np

from bkmref.arguments import Pixels
from bkmref.metrics import CONTRAST_FLOOR, SCALE_WEIGHTS
from bkmref.study.curves import Floats

TILE = 16
MOST_TILES = 1024
OPPONENTS = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])
WATER_LEVELS = 2.0 ** np.arange(22, -5, -1.5)
# The larger of each coefficient's two frequencies, in half cycles a tile.
FREQUENCY = np.maximum(*np.mgrid[:TILE, :TILE]).ravel()


@dataclass(frozen=True)
class Statistics:
    """`values` are by name. The two arrays are a curve that the spectra suggest, of MS-SSIM in dB."""

    values: dict[str, float]
    log_rates: Floats
    decibels: Floats

    def estimate(self, rates: Floats) -> Floats:
        """Never falls as the rate rises."""
        return np.interp(np.log(rates), self.log_rates, self.decibels)


def statistics_of(pixels: Pixels) -> Statistics:
    """`pixels` are 8-bit grey or RGB. The time taken hardly grows with their number."""
    tiles = _sample(np.atleast_3d(pixels))
    colours = len(tiles)
    planes = np.tensordot(OPPONENTS, tiles, 1) if colours == 3 else tiles
    n = np.arange(TILE)
    cosines = np.cos(np.pi * n[:, None] * (n + 0.5) / TILE) * np.sqrt(np.where(n, 2, 1) / TILE)[:, None]
    spectra = cosines @ (planes - planes.mean((1, 2, 3), keepdims=True)) @ cosines.T
    energies = spectra.reshape(colours, -1, TILE**2) ** 2
    variances = energies[..., 1:].sum((0, 2)) / (colours * TILE**2)
    brightness = tiles.mean(0)

    def contrast(band: Floats) -> float:
        return float(np.sqrt(band.sum() / tiles.size))

    values = {
        "pixels": float(pixels.shape[0] * pixels.shape[1]),
        "colours": float(colours),
        "brightness": float(brightness.mean()),
        "contrast": float(brightness.std()),
        "coarse detail": contrast(energies[0][:, (FREQUENCY > 0) & (FREQUENCY < TILE // 4)]),
        "fine detail": contrast(energies[0][:, FREQUENCY >= TILE // 2]),
        "colour detail": contrast(energies[1:, :, 1:]),
        "fine colour detail": contrast(energies[1:, :, FREQUENCY >= TILE // 2]),
        "flat share": float((variances < 4).mean()),
        "median tile contrast": float(np.sqrt(np.median(variances))),
    }
    return Statistics(values, *_water_filling(energies))


def _water_filling(energies: Floats) -> tuple[Floats, Floats]:
    """Reverse water-filling: a coefficient above the level costs bits, and keeps the level as its error.

    At each scale, SSIM loses about the error over twice the variance plus a floor. A coarser scale sees
    only the lower frequencies.
    """
    tiles = energies.shape[1]
    weights = np.array([*SCALE_WEIGHTS[:2], sum(SCALE_WEIGHTS[2:])])
    seen = np.array([(FREQUENCY > 0) & (TILE >> scale > FREQUENCY) for scale in range(3)]).T / TILE**2
    masking = 2 * energies.mean(0) @ seen + (CONTRAST_FLOOR * 255) ** 2
    rates, losses = [], []
    for level in WATER_LEVELS:
        rates.append(np.log2(1 + energies / level).sum() / (2 * tiles * TILE**2))
        losses.append((np.minimum(energies, level).mean(0) @ seen / masking).mean(0) @ weights)
    return np.log(np.add(rates, 1e-9)), -10 * np.log10(np.add(losses, 1e-6))


def _sample(pixels: Pixels) -> Floats:
    """(colours, tiles, TILE, TILE), spread by the golden ratio so that they form no pattern."""
    if min(pixels.shape[:2]) < TILE:
        pixels = np.pad(pixels, [(0, max(0, TILE - side)) for side in pixels.shape[:2]] + [(0, 0)], "edge")
    down, across = pixels.shape[0] // TILE, pixels.shape[1] // TILE
    if down * across <= MOST_TILES:
        rows, columns = np.divmod(np.arange(down * across), across)
    else:
        n = np.arange(MOST_TILES)
        rows, columns = n * down // MOST_TILES, (n * (5**0.5 - 1) / 2 % 1 * across).astype(int)
    ys, xs = (TILE * corners[:, None] + np.arange(TILE) for corners in (rows, columns))
    return np.moveaxis(pixels[ys[:, :, None], xs[:, None, :]], -1, 0).astype(np.float64)
