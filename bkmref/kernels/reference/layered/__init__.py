"""The layered profile's kernels. A decoder is `contexts`, `parse` and `render`, in the order of chapter 4."""

from bkmref.kernels.reference.layered.goals import measure_busyness, pass_error_down, split_planes, sum_shapes
from bkmref.kernels.reference.layered.parse import parse_tiles
from bkmref.kernels.reference.layered.refine import refine_tile
from bkmref.kernels.reference.layered.render import render
from bkmref.kernels.reference.layered.write import list_symbols, pack_symbols

__all__ = [
    "list_symbols",
    "measure_busyness",
    "pack_symbols",
    "parse_tiles",
    "pass_error_down",
    "refine_tile",
    "render",
    "split_planes",
    "sum_shapes",
]
