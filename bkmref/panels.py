"""What the profiles' sheets share: their layout and their scale of colours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bkmref.arguments import Pixels

SIDE = 640  # of a panel, at most
MARGIN = 12
PAPER = 255
RAMP = [(20, 14, 54), (106, 28, 120), (204, 62, 84), (250, 146, 30), (252, 250, 170)]


def side_by_side(pairs: Sequence[Sequence[Pixels]]) -> Pixels:
    """A sheet with a row for each pair of panels."""
    rows = []
    for panels in pairs:
        row = np.full((max(map(len, panels)) + MARGIN, 2 * (SIDE + MARGIN), 3), PAPER, np.uint8)
        for panel, left in zip(panels, (0, SIDE + MARGIN), strict=True):
            row[: len(panel), left : left + panel.shape[1]] = panel
        rows.append(row)
    return np.pad(np.concatenate(rows), [(MARGIN, 0), (MARGIN, 0), (0, 0)], constant_values=PAPER)


def map_positions(width: int, height: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The picture's row for each row of a panel that maps it, and the same for columns."""
    longest = max(width, height)
    ys, xs = (np.arange(-(-side * SIDE // longest)) * longest // SIDE for side in (height, width))
    return ys, xs


def ramp(values: NDArray[Any]) -> Pixels:
    """Colours from dark, for 0, to light, for 1."""
    places = values * (len(RAMP) - 1)
    return np.dstack([np.interp(places, range(len(RAMP)), c) for c in np.transpose(RAMP)]).astype(np.uint8)
