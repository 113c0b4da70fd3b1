"""Draws a query beside its matches."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bkmref import images
from bkmref.arguments import Pixels
from bkmref.errors import Error
from bkmref.similarity.index import Match
from bkmref.similarity.prepare import prepare, resize
from bkmref.similarity.recipe import resolve

SIDE, MARGIN, BAR, COLUMNS = 192, 8, 6, 5
CELL = SIDE + BAR + 2 * MARGIN
PAPER, MISSING, QUERY_BAR, SCORE_BAR = 245, 200, (230, 140, 0), (30, 100, 190)


def contact_sheet(query: Any, matches: Sequence[Match]) -> Pixels:
    """RGB pixels: the query, then the matches in rows, each over a bar as long as its score.

    A match whose file can no longer be read is a grey square.
    """
    cells = [_cell(query, 1, QUERY_BAR)]
    for match in matches:
        try:
            cells.append(_cell(images.read(match.path).pixels, match.score, SCORE_BAR))
        except (Error, OSError):
            cells.append(_cell(np.full((SIDE, SIDE), MISSING, np.uint8), match.score, SCORE_BAR))
    columns = min(COLUMNS, len(cells))
    cells += [np.full_like(cells[0], PAPER)] * (-len(cells) % columns)
    return np.vstack([np.hstack(cells[first : first + columns]) for first in range(0, len(cells), columns)])


def _cell(picture: Any, score: float, bar: tuple[int, int, int]) -> Pixels:
    pixels = prepare(picture, resolve("fast", patch=2))[0]
    longest = max(SIDE, *pixels.shape[:2])
    height, width = (max(1, side * SIDE // longest) for side in pixels.shape[:2])
    top, left = MARGIN + (SIDE - height) // 2, (CELL - width) // 2
    cell = np.full((CELL, CELL, 3), PAPER, np.uint8)
    cell[top : top + height, left : left + width] = resize(pixels, height, width)
    cell[CELL - MARGIN - BAR + 2 : CELL - MARGIN, (CELL - SIDE) // 2 :][:, : round(score * SIDE)] = bar
    return cell
