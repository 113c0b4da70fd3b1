"""Draws a layered file: its book's shapes, commonest first, beside a map of where the bits went."""

import math

import numpy as np

from bkmref.arguments import Pixels
from bkmref.container import File
from bkmref.kernels.layered_data import Integers
from bkmref.layered import decoder
from bkmref.panels import PAPER, SIDE, map_positions, ramp, side_by_side
from bkmref.window import Window


def draw(file: File) -> Pixels:
    layout = decoder.read_layout(file)
    uses, density = _survey(layout)
    return side_by_side(
        [[_shapes(layout.book.shapes, uses), ramp(np.sqrt(density / max(density.max(), 1e-9)))]]
    )


def _survey(layout: decoder.Layout) -> tuple[Integers, Integers]:
    """Each shape's uses, and the bits for each pixel, taking all of a layer's tokens to cost the same."""
    width, height = layout.header.width, layout.header.height
    ys, xs = map_positions(width, height)
    uses, density = np.zeros(len(layout.book.shapes), int), np.zeros((len(ys), len(xs)))
    layers = decoder.LayerDecoder(layout)
    for stage in layout.stages(0, Window(0, 0, width, height)):
        layers.start(stage, stage.layer == 0)
        merged = max(
            max(width, height) // SIDE >> 2 + stage.layer, 1
        )  # blocks on a side of one cell of the map
        counts = np.zeros([-(-side // merged) for side in stage.grid])
        for first_row, starts, items in map(layers.parse, stage.tile_rows):
            row = first_row + np.arange(len(starts) - 1).repeat(np.diff(starts)) // layers.planes
            np.add.at(counts, (row // merged, items["column"] // merged), 1)
            uses += np.bincount(items["atom"] // 8, minlength=len(uses))
        side, bits = merged << 2 + stage.layer, 8 * sum(size for _, size, _ in layout.sections[stage.layer])
        density += counts[ys // side][:, xs // side] * bits / max(counts.sum(), 1) / side**2
    return uses, density


def _shapes(shapes: Integers, uses: Integers) -> Pixels:
    across = math.isqrt(len(shapes) - 1) + 1
    zoom = max((SIDE // across - 1) // 8, 1)
    shades = (128 + 2 * shapes[np.argsort(-uses, kind="stable")].astype(int)).clip(0, 255).reshape(-1, 8, 8)
    padding = (0, -len(shapes) % across), (0, 1), (0, 1)
    tiles = np.pad(shades.repeat(zoom, 1).repeat(zoom, 2), padding, constant_values=PAPER)
    panel = tiles.reshape(-1, across, *tiles.shape[1:]).swapaxes(1, 2).reshape(-1, across * tiles.shape[2])
    return np.dstack([panel.astype(np.uint8)] * 3)
