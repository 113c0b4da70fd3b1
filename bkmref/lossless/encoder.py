"""Clause 6.9: the encoder's choices of layout, levels, modes and tables."""

import numpy as np
from numpy.typing import NDArray

from bkmref.arguments import Pixels
from bkmref.kernels import lossless as kernel
from bkmref.lossless import syntax
from bkmref.lossless.constants import FLAT, MAX_STATES, SHARES, STORED
from bkmref.lossless.predictors import choose_predictor
from bkmref.lossless.syntax import Coding, Layout
from bkmref.parallel import map_threads, spans

TILE_SIDE = 512
TABLE_SAMPLES = 400  # with fewer, a table of its own costs a context more than it saves


def encode(pixels: Pixels, threads: int) -> bytes:
    """The body of the part that holds `pixels`, which are (height, width, 1 or 3)."""
    height, width, colours = pixels.shape
    if colours == 3 and _is_grey(pixels[::16, ::16]) and _is_grey(pixels):
        pixels = np.ascontiguousarray(pixels[..., :1])
    levels = _sparse_levels(pixels)
    layout = Layout(pixels.shape[2], *_tile_size(width, height), () if levels is None else _runs(levels))
    tiles = [pixels[top:bottom, left:right] for left, top, right, bottom in layout.tiles(width, height)]
    if levels is None:
        return syntax.write_part(layout, map_threads(encode_tile, tiles, threads))
    ranks = np.zeros(levels[-1] + 1, pixels.dtype)
    ranks[levels] = np.arange(len(levels))
    return syntax.write_part(layout, map_threads(lambda tile: encode_tile(ranks.take(tile)), tiles, threads))


def encode_tile(tile: Pixels) -> bytes:
    if (tile[0] == tile[0, 0]).all() and (tile == tile[0]).all():
        return syntax.write_plain_tile(FLAT, tile[0, 0])
    data = predicted_tile(tile, *choose_predictor(tile))
    return data if len(data) <= tile.nbytes else syntax.write_plain_tile(STORED, tile)


def predicted_tile(tile: Pixels, mode: int, weights: NDArray[np.int8], states: int | None = None) -> bytes:
    """A tile with the given predictor, and tables that fit it."""
    rows, columns, _ = tile.shape
    symbols, counts = kernel.analyse_tile(tile, mode, weights)
    coding = Coding(mode, states or _state_count(rows, columns, counts), weights, *_choose_tables(counts))
    stream = kernel.write_tile(symbols, rows, columns, coding.states, *coding.tables)
    return syntax.write_coding(coding) + stream


def _is_grey(pixels: Pixels) -> bool:
    return all(np.array_equal(pixels[..., 0], pixels[..., channel]) for channel in (1, 2))


def _tile_size(width: int, height: int) -> tuple[int, int]:
    """Tiles of nearly equal size. Those of a narrow picture are longer, so that they hold as many pixels."""

    def side(length: int, across: int) -> int:
        count = -(-length // (TILE_SIDE**2 // min(across, TILE_SIDE)))
        return -(-length // count)

    return side(width, height), side(height, width)


def _sparse_levels(pixels: Pixels) -> NDArray[np.int64] | None:
    """The values in use, if they leave so many gaps that their ranks are cheaper to code."""
    samples = pixels.reshape(-1)
    # A glance at some of the samples spares most pictures the full count.
    glance = np.bincount(samples[:: len(samples) // 4096 | 1])
    if np.count_nonzero(glance) < 3 or _crowding(glance) > 0.75:
        return None
    counts = np.zeros(1 << 8 * pixels.itemsize, np.int64)
    for start, stop in spans(len(samples), 2**18):
        counts += np.bincount(samples[start:stop], minlength=len(counts))
    levels = np.flatnonzero(counts)
    return levels if _crowding(counts) < 0.5 and 16 * len(levels) < len(samples) else None


def _crowding(counts: NDArray[np.int64]) -> float:
    """The part of the values in use that come straight after another."""
    used = counts > 0
    return np.count_nonzero(used[1:] & used[:-1]) / np.count_nonzero(used)


def _runs(levels: NDArray[np.int64]) -> list[tuple[int, int]]:
    steps = np.diff(levels, prepend=-1)
    starts = np.flatnonzero(np.diff(steps, prepend=0))
    return list(zip(steps[starts].tolist(), np.diff(starts, append=len(steps)).tolist(), strict=True))


def _state_count(rows: int, columns: int, counts: NDArray[np.uint32]) -> int:
    """More states decode faster, up to the length of a wave, and each costs about three bytes."""
    samples, misses = int(counts.sum()), int(counts[..., 1:].sum())
    affordable = max(misses // 512, min(samples // 2048, 16), 1)
    return min(1 << affordable.bit_length() - 1, MAX_STATES, rows, (columns + 1) // 2)


def _choose_tables(counts: NDArray[np.uint32]) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """`new_table` and `shares`. Neighbouring contexts pool their counts until there are enough."""
    new_table = np.zeros(counts.shape[:2], np.uint8)
    new_table[:, 0] = 1
    for plane, totals in enumerate(counts.sum(2).tolist()):
        pooled, left = 0, sum(totals)
        for context, total in enumerate(totals):
            if total and pooled >= TABLE_SAMPLES and 4 * left >= TABLE_SAMPLES:
                new_table[plane, context], pooled = 1, 0
            pooled, left = pooled + total, left - total
    pools = np.add.reduceat(counts.reshape(new_table.size, -1), np.flatnonzero(new_table))
    return new_table, (SHARES[:-1] + SHARES[1:]).searchsorted(2 * pools).astype(np.uint8)
