"""Sorts shapes into families by their direction and symmetry, so that a block's context can predict them."""

import numpy as np

from bkmref.kernels.layered_data import FAMILIES, MEMBERS, Integers
from bkmref.layered.book import MAX_DIRECTION, SYMMETRIES
from bkmref.layered.search import COMPOSED

LEFT_RIGHT, TOP_BOTTOM, HALF_TURN = 1, 2, 3
SNAP = 0.94  # a shape this like its own mirror image becomes symmetric, and so saves a bit


def make_symmetric(shapes: Integers) -> Integers:
    for symmetry in LEFT_RIGHT, TOP_BOTTOM, HALF_TURN:
        likeness = _likeness(shapes, symmetry)[:, None]
        mirrored = np.sign(likeness).astype(np.int64) * shapes[:, SYMMETRIES[symmetry]]
        shapes = np.where(np.abs(likeness) > SNAP, shapes + mirrored, shapes)
    return shapes


def arrange(shapes: Integers) -> tuple[Integers, Integers, Integers, Integers]:
    """Turns each shape so that dx and dy are not negative, and orders the shapes by family.

    Returns the new shapes, each family's size and direction, and each old atom's new number.
    """
    dx, dy = _directions(shapes)
    turns = 4 * (dx < 0) + (dy < 0)
    shapes, dx, dy = np.take_along_axis(shapes, SYMMETRIES[turns], 1), np.abs(dx), np.abs(dy)
    strength, angle = dx * dx + dy * dy, 1 * (4 * dy > dx) + (dy > dx) + (dy > 3 * dx)
    left_right, top_bottom, half_turn = (np.abs(_likeness(shapes, s)) == 1 for s in (1, 2, 3))
    families = np.select(
        [left_right & top_bottom, top_bottom, left_right, half_turn, strength < 0.1, strength < 0.4],
        [0, 1 + (strength < 0.4), 3, 4 + angle // 2, 6 + angle // 2, 8 + angle],
        12 + angle,
    )
    order = np.argsort(families, kind="stable")
    ends = [0]
    for family, end in enumerate(np.bincount(families, minlength=FAMILIES).cumsum().tolist()):
        later = FAMILIES - 1 - family  # a family that is empty or too full borrows from the next, or lends
        least = max(ends[-1] + 1, len(shapes) - MEMBERS * later)
        ends.append(min(max(end, least), ends[-1] + MEMBERS, len(shapes) - later))
    sizes = np.diff(ends)
    directions = np.rint(MAX_DIRECTION * np.column_stack([dx, dy])).astype(np.int64)[order]
    directions = (np.add.reduceat(directions, ends[:-1]) + sizes[:, None] // 2) // sizes[:, None]
    new_atoms = 8 * order.argsort()[:, None] + COMPOSED[turns].argsort(1)
    return shapes[order], sizes, directions, new_atoms.ravel()


def _likeness(shapes: Integers, symmetry: int) -> Integers:
    return (shapes * shapes[:, SYMMETRIES[symmetry]]).sum(1) / np.maximum(np.square(shapes).sum(1), 1)


def _directions(shapes: Integers) -> tuple[Integers, Integers]:
    """The gradient's main direction with its angle doubled, each part from -1 to 1."""
    patches = shapes.reshape(-1, 8, 8)
    across, down = np.diff(patches, axis=2), np.diff(patches, axis=1)
    x, y = (np.square(gradient).sum((1, 2)) for gradient in (across, down))
    across, down = across[:, 1:] + across[:, :-1], down[..., 1:] + down[..., :-1]
    total = (np.square(across) + np.square(down)).sum((1, 2))
    return (x - y) / (x + y + 1), 2 * (across * down).sum((1, 2)) / (total + 1)
