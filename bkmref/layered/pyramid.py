"""The encoder's layers, and the pass that improves them (clause 8.3)."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from bkmref import kernels
from bkmref.arguments import Pixels
from bkmref.kernels.layered_data import MAX_TOKENS, Blocks, Colour, Layer, Search, Tables
from bkmref.layered import syntax
from bkmref.layered.book import STANDARD
from bkmref.layered.colour import forward_matrix, often_at_an_end
from bkmref.layered.exact import power
from bkmref.layered.geometry import grid
from bkmref.layered.settings import LAMBDA, MASKING_PIVOT, Tune
from bkmref.parallel import map_threads, spans
from bkmref.window import Window

TILE_ROWS, TILE_COLUMNS = 64, 128  # of blocks in one call of the kernel, whose residual then fits the cache
SHARED_FROM = 4096  # blocks in a layer that is worth sharing between threads
BAND_SAMPLES = 2**19
BUSYNESS_UNIT = 384  # what the kernel gives for 1 in SSIM's denominator
LARGE = 6_000_000  # pixels. From here on tiles are smaller, for the sake of crops and threads
TRUE_RATIO = 36  # of a true reduction's variance to the squared error that is allowed in it
LEAST_STEP = 6


class Pyramid:
    """A picture's layers at one step. They start without tokens, and each pass improves them."""

    def __init__(self, pixels: Pixels, colour: Colour, step: float, tune: Tune, threads: int) -> None:
        height, width, planes = pixels.shape
        count = _layer_count(max(height, width))
        self.threads, self.large = threads, height * width >= LARGE
        self.layers = [_empty_layer(n, planes, *grid(width, height, n)) for n in range(count)]
        self.kernel = kernels.resolve(kernels.layered)
        self._split = partial(
            self.kernel.split_planes, pixels, colour, forward_matrix(colour), self.layers[0]
        )
        self._in_bands(partial(self._split, False), self.layers[0])
        self.overshoots = often_at_an_end(pixels, colour)
        self._pass_error_down()
        self.maskings = [self._masking(layer, tune) if tune.masking else None for layer in self.layers]
        self.fresh = True
        # The first goal of a layer is a true reduction of the picture.
        # In a tiny one the overhang weighs too much.
        self.reductions = [
            _sample(layer.goal) for layer in self.layers[1:] if min(layer.goal.shape[1:]) >= 16
        ]

        def at(values: tuple[float, ...], index: int) -> float:
            return values[min(index, len(values) - 1)]

        scales = [max(at(tune.layer_steps, n), (LEAST_STEP << n) / step) for n in range(count)]
        self.parameters = syntax.Parameters(
            book=STANDARD,
            tile_bits=6 if self.large else 7,
            colour=colour,
            step=round(step),
            layer_scales=[min(round(32 * scale), 255) for scale in scales],
            plane_scales=[round(32 * scale) for scale in tune.plane_steps[:planes]],
            true_layers=0,
        )
        # In squared units for an eighth of a bit. A sample of layer n stands for 4^n pixels.
        self.lambdas = [
            [
                LAMBDA / 8 * step * step * at(tune.layer_lambdas, n) / 4**n * scale * scale
                for scale in tune.plane_steps[:planes]
            ]
            for n in range(count)
        ]

    def improve(
        self, tables: Tables, search: Search, heat: float, swap: bool, coarse_heat: float = 1
    ) -> None:
        """One pass, from coarse to fine. Each layer aims at what it was, plus the error that remains."""
        if not self.fresh:
            if self.overshoots:
                self._in_bands(partial(self._split, True), self.layers[0])
            self._pass_error_down()
        self.fresh = False
        parent = None
        for layer in reversed(self.layers):
            n = layer.number
            steps = self.parameters.steps(n)
            lambdas = [
                heat * (coarse_heat if n else 1) * max(value, step * step / 512)
                for value, step in zip(self.lambdas[n], steps, strict=True)
            ]
            refine = partial(
                self.kernel.refine_tile, tables, search, layer, parent, self.maskings[n], steps, lambdas, swap
            )
            for boxes in _apart(*layer.summary.shape[2:], self.large):
                map_threads(refine, boxes, self.threads)
            parent = layer

    def true_layers(self) -> int:
        """A bit for each layer that is a fair reduction. Star fields and text need finer tokens too."""
        bits = 0
        for layer, true in zip(self.layers[1:], self.reductions, strict=False):
            error = _sample(layer.picture) - true
            count, total = len(true), int(true.sum())
            bits |= (
                TRUE_RATIO * count * int(error @ error) <= count * int(true @ true) - total**2
            ) << layer.number
        return bits

    def _pass_error_down(self) -> None:
        for fine, coarse in zip(self.layers, self.layers[1:], strict=False):
            self._in_bands(partial(self.kernel.pass_error_down, fine, coarse), coarse)

    def _masking(self, layer: Layer, tune: Tune) -> NDArray[np.float32]:
        """Error shows less where the picture is busy, so lambda is larger there."""
        masking = np.empty(layer.summary.shape[2:], np.float32)

        def fill(top: int, bottom: int) -> None:
            self.kernel.measure_busyness(layer.goal[0], BUSYNESS_UNIT * tune.floor, masking, top, bottom)
            masking[top:bottom] = power(
                masking[top:bottom] / np.float32(BUSYNESS_UNIT * MASKING_PIVOT), tune.masking
            )

        self._in_bands(fill, layer, 4)
        return masking

    def _in_bands(self, function: Callable[[int, int], None], layer: Layer, unit: int = 1) -> None:
        """Calls `function` on bands of a layer's rows, which it counts in `unit`s."""
        _, height, width = layer.goal.shape
        bands = spans(height // unit, max(BAND_SAMPLES // width, 16) // unit)
        map_threads(lambda band: function(*band), bands, self.threads)


def _layer_count(side: int) -> int:
    """Down to a single block, or to six layers. A seventh costs time, and pays only in a larger picture."""
    return min(max((side - 1).bit_length() - 2, 1), 6 + (side > 1024))


def _sample(planes: NDArray[np.int16]) -> NDArray[np.int64]:
    """Some thousands of samples of the first plane. An odd stride meets every place in a block."""
    return planes[0].ravel()[:: planes[0].size // 8192 | 1].astype(np.int64)


def _empty_layer(number: int, planes: int, rows: int, columns: int) -> Layer:
    # Most slots are never written, and so never take up memory.
    slots = np.empty((planes, MAX_TOKENS, rows, columns, 2), np.int16)
    return Layer(
        number,
        Blocks(np.zeros((planes, rows, columns), np.uint8), slots),
        summary=np.zeros((planes, 3, rows, columns), np.int8),
        goal=np.empty((planes, 4 * rows, 4 * columns), np.int16),
        picture=np.zeros((planes, 4 * rows, 4 * columns), np.int16),
    )


@lru_cache(64)
def _apart(rows: int, columns: int, large: bool) -> list[list[Window]]:
    """A layer's tiles, in up to four sets. No two of a set touch, so threads can take them in any order."""
    parts = 4 if large and rows * columns > SHARED_FROM else 1  # on a side, at least
    down, across = (
        spans(side, min(2 * -(-side // (2 * parts)), most))
        for side, most in ((rows, TILE_ROWS), (columns, TILE_COLUMNS))
    )
    sets = (
        [Window(left, top, right, bottom) for top, bottom in down[y::2] for left, right in across[x::2]]
        for y in range(2)
        for x in range(2)
    )
    return [boxes for boxes in sets if boxes]
