"""Lossless parts with random tables, weights and numbers, which reach far more than any picture does."""

from collections.abc import Callable, Sequence
from unittest.mock import patch

import numpy as np

from bkmref.arguments import Pixels
from bkmref.container import Header
from bkmref.kernels.reference import lossless as kernel
from bkmref.kernels.reference import rans
from bkmref.lossless import syntax
from bkmref.lossless.constants import CONTEXTS, DRAWN, FLAT, LINEAR, STORED, TOKENS
from bkmref.lossless.syntax import Layout, Tables
from conformance.generate.dice import Dice


class Improviser:
    """Stands in for a rANS decoder. It makes up each symbol that is asked for, and notes how to code it."""

    def __init__(self, dice: Dice) -> None:
        self.dice = dice
        self.steps: list[tuple[int, int, int]] = []
        self.lanes: list[int] = []

    def symbol(self, start: Sequence[int], precision: int, lane: int = 0) -> int:
        slot = self.dice.integer(0, (1 << precision) - 1)
        symbol = next(s for s, end in enumerate(start[1:]) if slot < end)
        self._note(start[symbol], start[symbol + 1] - start[symbol], precision, lane)
        return symbol

    def bits(self, count: int, lane: int = 0) -> int:
        value = self.dice.integer(0, (1 << count) - 1)
        self._note(value, 1, count, lane)
        return value

    def finish(self) -> None:
        pass

    def _note(self, start: int, frequency: int, precision: int, lane: int) -> None:
        self.steps.append((start, frequency, precision))
        self.lanes.append(lane)


def improvised(dice: Dice, states: int, decode: Callable[[], object]) -> bytes:
    """A stream that `decode` accepts."""
    improviser = Improviser(dice)
    with patch.object(rans, "Decoder", lambda *_: improviser):
        decode()
    return rans.encode(improviser.steps, improviser.lanes, states)


def tables(dice: Dice, tokens: Sequence[int]) -> Tables:
    """Each group's tables have at most so many `tokens`. Shares are close, so that every token turns up."""
    new_table = (dice.array(0, 3, len(tokens), CONTEXTS) < dice.pick(2, 3, 4)).astype(np.uint8)
    new_table[:, 0] = 1
    rows = []
    for group in np.nonzero(new_table)[0].tolist():
        count, least = dice.integer(-(-tokens[group] // 2), tokens[group]), dice.pick(1, 1, 60, 239)
        row = dice.array(least, least + 16, TOKENS) * (dice.array(0, 7, TOKENS) > 0)
        row[count - 1], row[count:] = least, 0
        rows.append(row)
    return Tables(new_table, np.array(rows, np.uint8))


def linear_tile(dice: Dice, tile: Pixels, states: int, tokens: int, weight: int) -> bytes:
    """`tile` gives the shape and type. Weights are within `weight` of 0."""
    planes = tile.shape[2]
    weights = dice.array(-weight, weight, planes, 6 * planes).clip(-128, 127).astype(np.int8)
    chosen = tables(dice, [tokens] * planes)
    stream = improvised(
        dice, states, lambda: kernel.decode_linear(b"", *chosen.for_kernels(), states, weights, tile)
    )
    return syntax.write_linear_tile(states, weights, chosen, stream)


def drawn_tile(dice: Dice, tile: Pixels, tokens: int, sources: int) -> bytes:
    chosen = tables(dice, [tokens] * tile.shape[2] + [sources])
    stream = improvised(dice, 1, lambda: kernel.decode_drawn(b"", *chosen.for_kernels(), tile))
    return syntax.write_drawn_tile(chosen, stream)


def random_tile(dice: Dice, tile: Pixels, mode: int) -> bytes:
    tokens = dice.pick(2, 4, 12, 24, 36, TOKENS)
    if mode == LINEAR:
        return linear_tile(
            dice, tile, dice.pick(1, 8, 16, dice.integer(1, 64)), tokens, dice.pick(4, 20, 128)
        )
    if mode == DRAWN:
        return drawn_tile(dice, tile, tokens, dice.pick(5, 7, 10, 20))
    shape = tile.shape if mode == STORED else tile.shape[2:]
    return syntax.write_plain_tile(mode, dice.array(0, np.iinfo(tile.dtype).max, *shape).astype(tile.dtype))


def part(dice: Dice, header: Header, layout: Layout, modes: Sequence[int]) -> bytes:
    """The tiles take `modes` in turn."""
    tiles = [
        random_tile(dice, np.empty((*area.shape, layout.planes), header.dtype), modes[index % len(modes)])
        for index, area in enumerate(layout.tiles(header.width, header.height))
    ]
    return syntax.write_part(layout, tiles)


def random_part(dice: Dice, header: Header) -> bytes:
    sides = (dice.pick(side, dice.integer(min(side, 32), side)) for side in (header.width, header.height))
    runs = [(dice.integer(1, 7), dice.integer(1, 9)) for _ in range(dice.pick(0, 0, 0, 1, 4))]
    layout = Layout(dice.pick(1, header.colours, header.colours), next(sides), next(sides), runs)
    return part(dice, header, layout, dice.picks([FLAT, STORED, *[LINEAR, DRAWN] * 4], 5).tolist())
