"""Draws a classic file: for each tier and plane, its centres beside a map of its labels."""

import math
from collections.abc import Sequence

import numpy as np

from bkmref.arguments import Pixels
from bkmref.classic import syntax
from bkmref.classic.layout import MEANS, Codebook, Slot
from bkmref.container import File, Header
from bkmref.panels import PAPER, SIDE, map_positions, ramp, side_by_side

Members = Sequence[tuple[Slot, Codebook]]


def draw(file: File) -> Pixels:
    contents, codebooks = syntax.read(file)
    groups: dict[tuple[int, range], list[tuple[Slot, Codebook]]] = {}
    for slot, codebook in zip(contents.slots, codebooks, strict=True):
        groups.setdefault((slot.tier, slot.channels), []).append((slot, codebook))
    return side_by_side([(_centres(file.header, g), _labels(file.header, g)) for g in groups.values()])


def _centres(header: Header, members: Members) -> Pixels:
    """By region and label; an even sample, if not all fit. Residuals are stretched about mid-grey."""
    slot = members[0][0]
    height, width, _ = slot.centre_shape
    centres = [centre for _, codebook in members for centre in codebook.centres]
    across = min(math.isqrt(len(centres) * 3 // 2) + 1, SIDE // (max(height, width) + 1))
    centres = centres[:: -(-len(centres) // across**2)]
    zoom = min(SIDE // across - 1, 96) // max(height, width)
    pitch = zoom * max(height, width) + 1
    largest = max(1, *(int(np.abs(centre).max()) for centre in centres))
    panel = np.full((-(-len(centres) // across) * pitch, across * pitch, 3), PAPER, np.uint8)
    for index, centre in enumerate(centres):
        shades = centre >> header.depth - 8 if slot.tier == MEANS else 128 + centre * 127 // largest
        tile = shades.repeat(zoom, 0).repeat(zoom, 1)
        top, left = index // across * pitch, index % across * pitch
        panel[top : top + len(tile), left : left + tile.shape[1]] = tile
    return panel


def _labels(header: Header, members: Members) -> Pixels:
    """A mean's label is drawn in the mean's colour, and a residual's by its place in the codebook."""
    ys, xs = map_positions(header.width, header.height)
    panel = np.empty((len(ys), len(xs), 3), np.uint8)
    for slot, codebook in members:
        region, count = slot.region, len(codebook.centres)
        rows, columns = (
            slice(*at.searchsorted(ends)) for at, ends in ((ys, region[1::2]), (xs, region[::2]))
        )
        labels = codebook.labels[
            np.ix_((ys[rows] - region.top) // slot.span, (xs[columns] - region.left) // slot.span)
        ]
        if slot.tier == MEANS:
            panel[rows, columns] = codebook.centres[labels, 0, 0] >> header.depth - 8
        else:
            panel[rows, columns] = ramp(labels / max(count - 1, 1))
    return panel
