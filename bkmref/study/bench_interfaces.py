"""What each interface adds to the library's time: the Pillow plugin, numcodecs and the command line."""

import io
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import bkmref
from bkmref import images, kernels
from bkmref.arguments import Pixels
from bkmref.errors import optional_module
from bkmref.study.measure import Table, take_turns

QUALITY, TUNE = 75, "balanced"
SECONDS = 3.0  # for each row, after which no further round of timings starts
MAX_ROUNDS = 200
COLUMNS = ("Picture", "Task", "Library, ms", "Pillow", "numcodecs", "Command, PNM, ms", "Command, PNG, ms")

Call = Callable[[], object]


def tables(pictures: list[Pixels], variants: Sequence[str] | None = None) -> Iterator[Table]:
    """One table for each backend. Every interface gets all cores, since Pillow's `open` has no setting."""
    for variant in variants or [*kernels.instruction_sets()[-1:], "python"]:
        rows = [row for pixels in pictures for row in _rows(pixels, variant)]
        yield Table(f"Interfaces on {variant}: Pillow and numcodecs as a ratio to the library", COLUMNS, rows)


def _rows(pixels: Pixels, variant: str) -> Iterator[list[object]]:
    size = f"{pixels.shape[1]}x{pixels.shape[0]}"
    data = bkmref.encode(pixels, quality=QUALITY, tune=TUNE)
    with tempfile.TemporaryDirectory() as name, kernels.use(variant):
        folder = Path(name)
        (folder / "in.bkm").write_bytes(data)
        for format in ("pnm", "png"):
            images.write(folder / f"in.{format}", pixels)
        commands = {
            "encode": [("in.pnm", "out.bkm"), ("in.png", "out.bkm")],
            "decode": [("in.bkm", "out.pnm"), ("in.bkm", "out.png")],
        }
        for task, calls in _calls(pixels, data).items():
            library, pillow, codec = take_turns(calls, MAX_ROUNDS, SECONDS)
            runs = take_turns(
                [partial(_command, task, folder / a, folder / b) for a, b in commands[task]], 5, SECONDS
            )
            yield [
                size,
                task,
                1000 * library,
                pillow / library,
                codec / library,
                *(1000 * run for run in runs),
            ]


def _calls(pixels: Pixels, data: bytes) -> dict[str, list[Call]]:
    """Each from memory to memory, and from or to the type that its users hold."""
    pillow = optional_module("bkmref.pillow_plugin", "images", "timing the Pillow plugin").Image
    codec = optional_module("bkmref.numcodecs_plugin", "zarr", "timing the numcodecs codec").BKM(
        QUALITY, tune=TUNE
    )
    image = pillow.fromarray(pixels)
    return {
        "encode": [
            lambda: bkmref.encode(pixels, quality=QUALITY, tune=TUNE),
            lambda: image.save(io.BytesIO(), "BKM", quality=QUALITY, tune=TUNE),
            lambda: codec.encode(pixels),
        ],
        "decode": [
            lambda: bkmref.decode(data),
            lambda: pillow.open(io.BytesIO(data)).load(),
            lambda: codec.decode(data),
        ],
    }


def _command(task: str, source: Path, target: Path) -> None:
    """A whole process, with its start-up, its files and its summary."""
    subprocess.run(
        [sys.executable, "-m", "bkmref", task, source, target, "--force"], check=True, capture_output=True
    )
