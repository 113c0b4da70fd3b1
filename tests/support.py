"""Generated pictures and cross-backend checks for the tests."""

import numpy as np

from bkmref import container, kernels
from bkmref.kernels.layered_data import Blocks, Colour
from bkmref.layered import geometry, syntax
from bkmref.layered.book import standard_book


def picture(height, width, channels=3, dtype=np.uint8, seed=0):
    """Smooth shading, sharp-edged discs and a little grain. One channel gives a two-dimensional array."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:height, :width, :1][:2]
    slope_y, slope_x = rng.uniform(-0.3, 0.3, (2, channels))
    canvas = 0.5 + slope_y * y / height + slope_x * x / width
    for _ in range(6):
        distance = (y - rng.integers(height)) ** 2 + (x - rng.integers(width)) ** 2
        canvas += (distance < (min(height, width) * rng.uniform(0.1, 0.4)) ** 2) * rng.normal(
            0, 0.15, channels
        )
    canvas += rng.normal(0, 0.01, canvas.shape)
    pixels = (canvas.clip(0, 1) * np.iinfo(dtype).max).round().astype(dtype)
    return pixels[..., 0] if channels == 1 else pixels


def same_on_every_variant(function):
    """Calls `function` on numpy and on each instruction set, and returns the result that all must give."""
    with kernels.use("python"):
        expected = function()
    for isa in kernels.instruction_sets():
        with kernels.use(isa):
            np.testing.assert_equal(function(), expected, err_msg=f"{isa} differs from numpy")
    return expected


def random_layered_file(seed):
    """A legal file of random tokens, steps and colours, in small tiles. Many of its sums wrap around."""
    rng = np.random.default_rng(seed)
    height, width, colours = int(rng.integers(1, 80)), int(rng.integers(1, 140)), int(rng.choice([1, 3]))
    depth, tables = int(rng.choice([8, 16])), standard_book(1).tables
    layers = []
    for layer in range(rng.integers(1, 9)):
        grid = (colours, *geometry.grid(width, height, layer))
        counts = rng.choice([1, 2, 3, 24], grid, p=[0.6, 0.3, 0.08, 0.02]) * (
            rng.random(grid) < rng.random() ** 3
        )
        shape = (colours, 24, *grid[1:])
        gains = np.minimum(rng.zipf(1.7, shape), 4098) * rng.choice([-1, 1], shape)
        slots = np.stack([rng.integers(len(tables.atoms), size=shape), gains], -1)
        layers.append(Blocks(counts.astype(np.uint8), slots.astype(np.int16)))
    low, high = sorted(rng.integers(65536, size=2).tolist()) if depth == 16 else (0, 255)
    mean, matrix = rng.integers(low, high + 1, colours), rng.integers(-127, 128, colours**2)
    colour = Colour(depth, low, high, tuple(mean.tolist()), tuple(matrix.tolist()))
    scales = rng.integers(256, size=len(layers)).tolist(), rng.integers(256, size=colours).tolist()
    parameters = syntax.Parameters(1, 3 + seed % 2, colour, int(rng.choice([9, 99, 65535])), *scales, 255)
    sections = syntax.write_sections(tables, layers, parameters.tile_bits, states=syntax.STATES[seed % 4])
    header = container.Header("layered", width, height, colours, depth)
    return container.write(header, {"colour": syntax.write(parameters, sections)})
