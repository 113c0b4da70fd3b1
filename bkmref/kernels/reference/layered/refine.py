"""One pass of the encoder over one tile of a layer: refit the tokens that it has, and add those that pay."""

from collections.abc import Sequence

import numpy as np

from bkmref.kernels.layered_data import MAX_ACTIVITY, Layer, Region, Search, Tables
from bkmref.kernels.reference.layered.contexts import BlockList, Summaries
from bkmref.kernels.reference.layered.render import Samples, double, paint, token_samples
from bkmref.kernels.reference.layered.visit import QUERY_LIMIT, Floats, Tile, visit_blocks
from bkmref.window import Window

GAIN_PRICE = 28  # near enough, in eighths of a bit
STRAY_PRICE, STRAY_ROUNDS = 300, 3


def refine_tile(
    tables: Tables,
    search: Search,
    layer: Layer,
    parent: Layer | None,
    masking: Floats | None,
    steps: Sequence[int],
    lambdas: Sequence[float],
    swap: bool,
    box: Window,
) -> None:
    """Updates the tokens, summaries and picture of the blocks in `box`.

    Each plane has a step and a lambda, which `masking` multiplies by block. With `swap`, old tokens
    search for better atoms too.
    """
    planes, rows, columns = layer.blocks.counts.shape
    near, reach = (
        box.around(1, 1, columns, rows),
        Window(*(4 * edge for edge in box)).around(2, 1, 4 * columns, 4 * rows),
    )
    summaries = Summaries(planes, box, parent.summary if parent else None)
    summaries.maps[near.slices(box.left - 1, box.top - 1)] = layer.summary[near.slices()]
    inside = reach.slices(4 * box.left - 2, 4 * box.top - 2)
    weights = np.ones(box.shape, np.float32) if masking is None else masking[box.slices()]
    for plane, step in enumerate(steps):
        goal = layer.goal[plane][reach.slices()]
        residual = np.zeros([4 * side + 4 for side in box.shape], np.int16)
        residual[inside] = goal - _picture(tables, layer, parent, plane, step, near, reach)
        counts, slots = (
            layer.blocks.counts[plane][box.slices()],
            layer.blocks.slots[plane, :, *box.slices()[1:]],
        )
        tile = Tile(
            tables,
            search,
            layer.number,
            plane,
            step,
            residual,
            counts,
            slots,
            np.float32(lambdas[plane]) * weights,
        )
        _improve(tile, summaries, swap)
        _summarise(tile, summaries)
        layer.picture[plane][reach.slices()] = goal - residual[inside]
    summaries.save(layer.summary)


def _picture(
    tables: Tables, layer: Layer, parent: Layer | None, plane: int, step: int, near: Window, reach: Window
) -> Samples:
    """What a decoder has in the samples `reach`, which only the tokens of the blocks `near` touch."""
    counts = layer.blocks.counts[plane][near.slices()]
    slot, row, column = np.nonzero(counts > np.arange(counts.max())[:, None, None])
    row, column = row + near.top, column + near.left
    atom, gain = layer.blocks.slots[plane, slot, row, column].T
    picture = paint(token_samples(tables, atom, gain, step), row, column, reach)
    if parent:
        window = reach.around(4, 2, *parent.picture.shape[:0:-1])
        picture += double(Region(parent.picture[plane][window.slices()], window), reach)
    return picture


def _improve(tile: Tile, summaries: Summaries, swap: bool) -> None:
    candidates = _survey(tile, summaries, tile.search.atom_price + GAIN_PRICE)
    slot, lists = 0, [blocks.pick(tile.counts[blocks.row, blocks.column] > 0) for blocks in candidates]
    while lists := [visit_blocks(tile, blocks, slot, swap) for blocks in lists if len(blocks.row)]:
        slot += 1
    _grow(tile, candidates)
    # A large token can spoil a neighbour that was already done.
    for _ in range(STRAY_ROUNDS):
        if not _grow(tile, _survey(tile, summaries, STRAY_PRICE)):
            break


def _survey(tile: Tile, summaries: Summaries, price: int) -> list[BlockList]:
    """Each phase's blocks that are active, or have the energy to pay `price`. Clears the plane's summaries.

    A block is priced as if its neighbours already had the tokens that their energy suggests.
    """
    rows, columns = tile.counts.shape
    samples = tile.residual[2:-2, 2:-2].clip(-QUERY_LIMIT, QUERY_LIMIT).astype(np.int32)
    energy = (samples * samples).reshape(rows, 4, columns, 4).sum(1).sum(2).astype(np.float32)
    guess = np.maximum((np.sqrt(energy) / np.float32(tile.step)).astype(int), 1)
    activity = summaries.inside[tile.plane, 0]
    activity[:] = np.minimum(activity + guess * (energy >= tile.lambdas * price), MAX_ACTIVITY)
    phases = [summaries.phase_blocks(tile.plane, phase) for phase in range(4 if activity.any() else 0)]
    lists = [blocks.pick(activity[blocks.row, blocks.column] > 0) for blocks in phases]
    summaries.maps[tile.plane] = 0
    return lists


def _grow(tile: Tile, candidates: list[BlockList]) -> bool:
    """Gives each block one token at a time, so that neighbours share what is between them. False if idle."""
    lists = candidates
    while lists:
        lists = [visit_blocks(tile, blocks, None, True) for blocks in lists if len(blocks.row)]
    return bool(candidates)


def _summarise(tile: Tile, summaries: Summaries) -> None:
    for slot in range(tile.counts.max()):
        row, column = np.nonzero(tile.counts > slot)
        atom, gain = tile.slots[slot, row, column].T
        summaries.add_tokens(
            tile.plane, row, column, slot, np.abs(gain), tile.tables.directions[tile.tables.kinds[atom]]
        )
