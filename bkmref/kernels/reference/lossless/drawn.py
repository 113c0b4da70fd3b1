"""Clause 6.7: drawn tiles, for masks, screenshots and charts. Their pixels are coded row by row.

A pixel is one integer here, with its first channel in the lowest bits.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from bkmref.arguments import Pixels
from bkmref.kernels.reference import rans
from bkmref.kernels.reference.lossless.numbers import count_tokens, fold, symbol_steps, unfold
from bkmref.lossless.constants import CALM_CONTEXT, CHANNELS, CONTEXTS, PRECISION, TOKEN_BASE, TOKEN_BITS

MEMORY_BITS = 14
NEW = 4  # the `source` of a pixel that is none of the candidates
MAX_CALM_COUNT = 65535

# Reads a number with (group, context). The encoder's gets the number as well, writes it, and returns it.
Code = Callable[[int, int, int], int]


def decode_drawn(
    stream: bytes | memoryview, table_of: NDArray[np.uint8], frequencies: NDArray[np.uint16], tile: Pixels
) -> bool:
    """Fills `tile`, and says whether the stream was valid."""
    starts = [rans.starts(row) for row in frequencies]
    tables = [[starts[table] for table in group] for group in table_of]
    bases, bits = TOKEN_BASE.tolist(), TOKEN_BITS.tolist()

    def read(group: int, context: int, _: int = 0) -> int:
        token = decoder.symbol(tables[group][context], PRECISION)
        return bases[token] + decoder.bits(bits[token])

    rows, columns, _ = tile.shape
    pixels = [0] * (rows * columns)
    calm_count = None
    try:
        decoder, model = rans.Decoder(stream), Model(tile, read)
        for place in range(len(pixels)):
            around = _neighbours(pixels, place, columns)
            if _is_calm(around):
                if calm_count is None:
                    calm_count = read(0, CALM_CONTEXT)
                if calm_count:
                    pixels[place], calm_count = around[0], calm_count - 1
                    continue
                calm_count = None
            pixels[place] = model.code_pixel(around)
        decoder.finish()
    except rans.StreamError:
        return False
    tile[:] = np.reshape(pixels, (rows, columns, 1)) >> _shifts(tile) & model.peak
    return True


def analyse_drawn(tile: Pixels) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    symbols = []

    def write(group: int, context: int, number: int) -> int:
        symbols.append(CONTEXTS * group + context << 16 | number)
        return number

    pixels = (tile << _shifts(tile)).sum(2).reshape(-1).tolist()
    model = Model(tile, write)
    calm_count = None  # where in `symbols` the count that is still growing is
    for place, pixel in enumerate(pixels):
        around = _neighbours(pixels, place, tile.shape[1])
        if _is_calm(around):
            if calm_count is None:
                calm_count = len(symbols)
                write(0, CALM_CONTEXT, 0)
            if pixel == around[0] and symbols[calm_count] & 0xFFFF < MAX_CALM_COUNT:
                symbols[calm_count] += 1
                continue
            calm_count = None
        model.code_pixel(around, pixel)
    result = np.array(symbols, np.uint32)
    return result, count_tokens(result, model.planes + 1)


def write_drawn(
    symbols: NDArray[np.uint32], table_of: NDArray[np.uint8], frequencies: NDArray[np.uint16]
) -> bytes:
    steps = symbol_steps(symbols, table_of, frequencies).reshape(-1, 3)
    return rans.encode(steps[steps[:, 2] > 0].tolist())


class Model:
    """Codes the pixels that no calm count covers. The decoder passes no `pixel`, and gets it back."""

    def __init__(self, tile: Pixels, code: Code) -> None:
        self.code = code
        self.planes, self.depth = tile.shape[2], 8 * tile.itemsize
        self.peak = (1 << self.depth) - 1
        self.patterns = [(0, 0)] * 2**MEMORY_BITS  # (key, the pixel that last had such neighbours)
        self.palette = [(0, 0)] * 2**MEMORY_BITS  # (key, the sample that last followed such earlier planes)
        self.source = 0

    def code_pixel(self, around: tuple[int, ...], pixel: int = 0) -> int:
        north, west, north_west, north_east = around[:4]
        key = 0
        for neighbour in reversed(around):
            key = _mix(key, neighbour)
        known_key, recalled = self.patterns[key >> 32 - MEMORY_BITS]
        if _is_calm(around):
            context = 15
        elif known_key == key:
            context = 16 + (self.source == 0) + 2 * (recalled == west) + 4 * (recalled == north)
            context += 8 * (west == north)
        else:
            context = (west == north_west) + 2 * (north == north_west) + 4 * (north == north_east)
            context += 8 * (self.source >= NEW)
        candidates = [recalled if known_key == key else None, west, north, north_east, pixel]
        self.source = self.code(self.planes, context, candidates.index(pixel))
        if self.source < NEW:
            pixel = (recalled, west, north, north_east)[self.source]
        else:
            pixel = self._code_samples(around, pixel)
        self.patterns[key >> 32 - MEMORY_BITS] = key, pixel
        return pixel

    def _code_samples(self, around: tuple[int, ...], pixel: int) -> int:
        result = key = previous = 0
        before = [0] * 4  # the previous plane's N, W, NW and NE
        for plane, channel in enumerate(CHANNELS[self.planes]):
            shift = channel * self.depth
            near = [neighbour >> shift & self.peak for neighbour in around[:4]]
            north, west, north_west, north_east = (a - b for a, b in zip(near, before, strict=True))
            prediction = previous + sorted([north, west, north + west - north_west])[1] & self.peak
            activity = abs(north - north_west) + abs(west - north_west) + abs(north - north_east)
            context = min(activity.bit_length(), 15)
            known_key, recalled = self.palette[key >> 32 - MEMORY_BITS]
            if plane and known_key == key:
                context, prediction = 16 + 8 * (recalled == prediction) + context // 2, recalled
            number = self.code(plane, context, fold((pixel >> shift) - prediction, self.depth))
            sample = prediction + unfold(number) & self.peak
            if plane:
                self.palette[key >> 32 - MEMORY_BITS] = key, sample
            result |= sample << shift
            key, previous, before = _mix(key, sample + 1), sample, near
        return result


def _neighbours(pixels: list[int], place: int, columns: int) -> tuple[int, ...]:
    """N, W, NW, NE, WW and NN."""
    y, x = divmod(place, columns)
    above = place - columns
    west = pixels[place - 1] if x else pixels[above] if y else 0
    north = pixels[above] if y else west
    return (
        north,
        west,
        pixels[above - 1] if x and y else north,
        pixels[above + 1] if y and x + 1 < columns else north,
        pixels[place - 2] if x > 1 else west,
        pixels[above - columns] if y > 1 else north,
    )


def _is_calm(around: tuple[int, ...]) -> bool:
    return around[0] == around[1] == around[2] == around[3]


def _mix(key: int, value: int) -> int:
    return (key + value) * 0x9E3779B1 & 0xFFFFFFFF


def _shifts(tile: Pixels) -> NDArray[np.int64]:
    return 8 * tile.itemsize * np.arange(tile.shape[2])
