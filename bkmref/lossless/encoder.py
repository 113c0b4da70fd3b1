"""Clause 6.8: the encoder's choices of layout, levels, modes and tables."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bkmref.arguments import Pixels
from bkmref.kernels import lossless as kernel
from bkmref.lossless import syntax
from bkmref.lossless.constants import CALM_CONTEXT, FLAT, MAX_STATES, SHARES, STORED
from bkmref.lossless.survey import Survey
from bkmref.lossless.syntax import Layout, Tables
from bkmref.parallel import map_threads, spans

TILE_SIDE = 512
SAMPLES_PER_TOKEN = 12  # with fewer, a table of its own costs a context more than it saves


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
    """The shortest of the modes that might suit."""
    if tile[0].tobytes() == tile[0, 0].tobytes() * tile.shape[1] and (tile == tile[0]).all():
        return syntax.write_plain_tile(FLAT, tile[0, 0])
    # In a strip the waves are too short to be fast.
    data = drawn_tile(tile) if _longest_wave(*tile.shape[:2]) < 3 else min(_candidates(tile), key=len)
    return data if len(data) <= tile.nbytes else syntax.write_plain_tile(STORED, tile)


def linear_tile(tile: Pixels, weights: NDArray[np.int8], states: int | None = None) -> bytes:
    rows, columns, _ = tile.shape
    symbols, counts = kernel.analyse_linear(tile, weights)
    states, tables = states or _state_count(rows, columns, counts), _choose_tables(counts)
    stream = kernel.write_linear(symbols, *tables.for_kernels(), states, rows, columns)
    return syntax.write_linear_tile(states, weights, tables, stream)


def drawn_tile(tile: Pixels) -> bytes:
    symbols, counts = kernel.analyse_drawn(tile)
    tables = _choose_tables(counts, drawn=True)
    return syntax.write_drawn_tile(tables, kernel.write_drawn(symbols, *tables.for_kernels()))


def _candidates(tile: Pixels) -> Iterator[bytes]:
    survey = Survey(tile)
    if survey.may_be_drawn():
        yield drawn_tile(tile)
    if survey.may_be_photographed():
        yield linear_tile(tile, survey.fit_weights())


def _longest_wave(rows: int, columns: int) -> int:
    return min(rows, (columns + 1) // 2)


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
    mostly_flat = pixels.itemsize == 1 and np.sort(glance)[-2:].sum() > 0.6 * glance.sum()
    if mostly_flat or np.count_nonzero(glance) < 3 or _crowding(glance) > 0.75:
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
    return min(1 << affordable.bit_length() - 1, MAX_STATES, _longest_wave(rows, columns))


def _choose_tables(counts: NDArray[np.uint32], drawn: bool = False) -> Tables:
    """Neighbouring contexts pool their counts until there are enough to pay for a table."""
    new_table = np.zeros(counts.shape[:2], np.uint8)
    new_table[:, 0] = 1
    all_totals, all_tokens = counts.sum(2).tolist(), np.count_nonzero(counts, 2).tolist()
    for group, (totals, tokens) in enumerate(zip(all_totals, all_tokens, strict=True)):
        pooled, left = 0, sum(totals)
        for context, total in enumerate(totals):
            if total and min(pooled, 4 * left) >= SAMPLES_PER_TOKEN * (tokens[context] + 2):
                new_table[group, context], pooled = 1, 0
            pooled, left = pooled + total, left - total
    new_table[0, CALM_CONTEXT] |= drawn
    pools = np.add.reduceat(counts.reshape(new_table.size, -1), np.flatnonzero(new_table))
    pools[:, 0] += ~pools.any(1)  # a table that nothing uses still needs a token
    return Tables(new_table, (SHARES[:-1] + SHARES[1:]).searchsorted(2 * pools).astype(np.uint8))
