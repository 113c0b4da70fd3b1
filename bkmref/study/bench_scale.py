"""The layered profile on large pictures: threads, partial decoding, time per pixel, and memory."""

import math
import multiprocessing
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import bkmref
from bkmref.arguments import Pixels
from bkmref.study.measure import Table, take_turns

SIZES = (2, 13, 50, 200)  # megapixels: the cell that is repeated, threads, memory, and the largest
CROP = 256
DECODING_ROUNDS = 3  # for each round of encoding


def tables(pictures: list[Pixels], repeats: int = 3, sizes: Sequence[float] = SIZES) -> Iterator[Table]:
    """The first table has a row for each picture. The others repeat the middle of the first picture."""
    columns = ["Picture", "Encode, ms", "Decode, ms", "Two threads encode faster by"]
    columns += ["Two threads decode faster by", f"{CROP}x{CROP} crop over all", "reduce=8 over all"]
    rows = [_threads_and_parts(_repeated(pixels, sizes[1]), repeats) for pixels in pictures]
    yield Table("Threads and partial decoding", columns, rows)
    cell = _repeated(_middle(pictures[0], sizes[0]), sizes[0])
    yield _growth(cell, sizes, repeats)
    yield _memory(_repeated(cell, sizes[2]))


def _threads_and_parts(pixels: Pixels, repeats: int) -> list[object]:
    height, width = pixels.shape[:2]
    left, top = max(0, width - CROP) // 2, max(0, height - CROP) // 2
    crop = left, top, min(left + CROP, width), min(top + CROP, height)
    encode = partial(bkmref.encode, pixels, threads=1)
    decode = partial(bkmref.decode, bkmref.encode(pixels), threads=1)
    encoding, encoding_on_two = take_turns([encode, partial(encode, threads=2)], repeats)
    calls = [decode, partial(decode, threads=2), partial(decode, crop=crop), partial(decode, reduce=8)]
    decoding, decoding_on_two, cropped, reduced = take_turns(calls, repeats * DECODING_ROUNDS)
    ratios = encoding / encoding_on_two, decoding / decoding_on_two, cropped / decoding, reduced / decoding
    return [_name(pixels), 1000 * encoding, 1000 * decoding, *ratios]


def _growth(cell: Pixels, sizes: Sequence[float], repeats: int) -> Table:
    costs = {}
    for size in sizes:
        pixels = _repeated(cell, size)
        # One round is too few even for the largest: a virtual machine is slow to hand out fresh memory.
        rounds = repeats if size < sizes[-1] else min(repeats, 2)
        costs[_name(pixels)] = 1e9 * _seconds(pixels, rounds) / _area(pixels)
    first = next(iter(costs.values()))
    columns = ["Picture", "Encode, ns a pixel", "Decode, ns a pixel"]
    columns += ["Encode over the first row", "Decode over the first row"]
    rows = [[name, *cost, *(cost / first)] for name, cost in costs.items()]
    return Table("Time per pixel, one core", columns, rows)


def _seconds(pixels: Pixels, rounds: int) -> np.ndarray:
    """To encode and to decode."""
    files = []
    encoding = take_turns([lambda: files.append(bkmref.encode(pixels, threads=1))], rounds)
    decode = partial(bkmref.decode, files[0], threads=1)
    return np.array(encoding + take_turns([decode], rounds * DECODING_ROUNDS))


def _memory(pixels: Pixels) -> Table:
    # A child that this process started itself would inherit this process's peak.
    context = multiprocessing.get_context("forkserver")
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "pixels.npy"), pixels)
        with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as child:
            peaks = [child.submit(_peak, job, Path(folder)).result() for job in ("encode", "decode")]
    title = "Peak memory of a whole process, with Python and the picture, in bytes a pixel"
    row = [_name(pixels), *(peak / _area(pixels) for peak in peaks)]
    return Table(title, ["Picture", "Encode", "Decode"], [row])


def _peak(job: str, folder: Path) -> int:
    import resource

    if job == "encode":
        (folder / "file.bkm").write_bytes(bkmref.encode(np.load(folder / "pixels.npy")))
    else:
        bkmref.decode((folder / "file.bkm").read_bytes())
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _repeated(pixels: Pixels, megapixels: float) -> Pixels:
    """Whole copies, in a near square of about `megapixels` and never a twentieth less."""
    copies = math.ceil(0.95e6 * megapixels / _area(pixels))
    down = min(copies, max(1, round(math.sqrt(copies * pixels.shape[1] / pixels.shape[0]))))
    grids = [(rows, math.ceil(copies / rows)) for rows in (down, down + 1, max(1, down - 1))]
    return np.tile(pixels, (*min(grids, key=math.prod), 1)[: pixels.ndim])


def _middle(pixels: Pixels, megapixels: float) -> Pixels:
    share = min(1, math.sqrt(1e6 * megapixels / _area(pixels)))
    top, left = (int(side * (1 - share) / 2) for side in pixels.shape[:2])
    return pixels[top : pixels.shape[0] - top, left : pixels.shape[1] - left]


def _area(pixels: Pixels) -> int:
    return pixels.shape[0] * pixels.shape[1]


def _name(pixels: Pixels) -> str:
    return f"{pixels.shape[1]}x{pixels.shape[0]}, {_area(pixels) / 1e6:.3g} MP"
