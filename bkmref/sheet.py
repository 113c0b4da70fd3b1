"""Draws what a file is made of, for `info --sheet`."""

from importlib import import_module

from bkmref import codec, container
from bkmref.arguments import Pixels
from bkmref.errors import ArgumentError


def draw(data: bytes) -> Pixels:
    """An 8-bit RGB picture of the file's centres or shapes, and of its labels or where its bits went."""
    file = container.read(data)
    header = file.header
    if header.profile == "lossless":
        raise ArgumentError("a lossless file has no centres or shapes to draw")
    container.check_size(header.width, header.height, container.MAX_PIXELS)
    with codec.memory_errors():
        return import_module(f"bkmref.{header.profile}.sheet").draw(file)
