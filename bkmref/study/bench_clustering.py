"""Times k-means and MS-SSIM beside their peers, on one core. A peer that is not installed is passed over."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bkmref.arguments import Pixels, check_pixels
from bkmref.classic.encoder import cut, encode_classic
from bkmref.clustering import kmeans
from bkmref.codec import decode
from bkmref.images import to_8_bits
from bkmref.metrics import ms_ssim
from bkmref.study.measure import Table, best_time

BLOCK = 5
COUNTS = (10_000, 100_000, 1_000_000)
CLUSTERS = (8, 50, 256, 1024)
Array = NDArray[Any]

R_PROGRAM = """
given <- commandArgs(TRUE)
rows <- function(path) matrix(as.double(readBin(path, "integer", file.size(path) / 2, 2)),
                              ncol = as.integer(given[3]), byrow = TRUE)
points <- rows(given[1])
start <- rows(given[2])
time <- system.time(fit <- suppressWarnings(kmeans(points, start, as.integer(given[4]))))
cat(time[["user.self"]] + time[["sys.self"]], sprintf("%.17g", fit$tot.withinss), fit$iter, fit$ifault)
"""
R_ENDINGS = {0: "converged", 2: "iteration limit", 4: "quick-transfer limit"}


def tables(
    pictures: list[Pixels], counts: Sequence[int] = COUNTS, clusters: Sequence[int] = CLUSTERS
) -> Iterator[Table]:
    """The points are the pictures' 5x5 residual blocks. Counts that they cannot supply are left out."""
    colour = [_as_rgb(picture) for picture in pictures]
    blocks = residual_blocks(colour, max(counts))
    cases = [(count, k) for count in counts if count <= len(blocks) for k in clusters]
    yield Table(
        "Lloyd, from the same start",
        ("points", "k", "iterations", "bkmref ms", "faiss ms", "scikit-learn ms", "speed-up"),
        [lloyd_row(*sample(blocks, *case)) for case in cases],
    )
    if shutil.which("Rscript"):
        yield Table(
            "Hartigan-Wong, from the same start and for as many iterations as R ran",
            (
                "points",
                "k",
                "iterations",
                "R stopped at",
                "bkmref ms",
                "R ms",
                "speed-up",
                "objective over R's",
            ),
            [hartigan_wong_row(*sample(blocks, *case)) for case in cases],
        )
    if find_spec("pytorch_msssim"):
        yield ms_ssim_table(colour)


def residual_blocks(pictures: Sequence[Pixels], count: int) -> Array:
    """At least `count` if there are so many, taking each picture again from other corners as needed."""
    found: list[Array] = []
    for shift in range(BLOCK**2):
        if sum(map(len, found)) < count:
            shifted = (picture[shift // BLOCK :, shift % BLOCK :] for picture in pictures)
            found += [cut(picture, BLOCK, BLOCK)[1] for picture in shifted if picture.size]
    return np.concatenate(found)


def sample(blocks: Array, count: int, clusters: int) -> tuple[Array, Array]:
    """Evenly spaced blocks, and distinct starting centres: k-means++ with one Lloyd step, on some of them."""
    points = blocks[np.arange(count) * len(blocks) // count]
    some = points[:: max(1, count // 20_000)]
    centres = kmeans(some, clusters, algorithm="lloyd", iterations=1).centres
    return points, np.unique(np.rint(centres).astype(np.int16), axis=0)


def lloyd_row(points: Array, start: Array) -> list[object]:
    """Peers get float32, converted before the clock starts. scikit-learn's time has a last assignment too."""
    count, clusters = len(points), len(start)
    iterations, repeats = (20, 3) if count * clusters < 10**7 else (20, 1) if count < 10**6 else (5, 1)
    run = partial(kmeans, points, clusters, algorithm="lloyd", start=start, threads=1)
    iterations = run(iterations=iterations).iterations
    ours = 1000 * best_time(partial(run, iterations=iterations), repeats)
    floats = points.astype(np.float32), start.astype(np.float32)
    peers = [
        1000 * best_time(make(*floats, iterations), repeats) if find_spec(module) else None
        for module, make in (("faiss", _faiss), ("sklearn", _scikit_learn))
    ]
    fastest = min(filter(None, peers), default=None)
    return [count, clusters, iterations, ours, *peers, fastest and fastest / ours]


def hartigan_wong_row(points: Array, start: Array) -> list[object]:
    count, clusters = len(points), len(start)
    seconds, objective, iterations, ending = run_r(
        points, start, 100 if count < 10**5 else 10 if count < 10**6 else 1
    )
    run = partial(kmeans, points, clusters, start=start, iterations=iterations, threads=1)
    ratio = run().objective / objective
    ours = best_time(run, 3 if count < 10**5 else 1)
    return [count, clusters, iterations, ending, 1000 * ours, 1000 * seconds, seconds / ours, f"{ratio:.5f}"]


def run_r(points: Array, start: Array, iterations: int) -> tuple[float, float, int, str]:
    """The processor seconds inside R's `kmeans`, its objective, its iterations, and why it stopped."""
    with tempfile.TemporaryDirectory() as folder:
        program, *files = (Path(folder, name) for name in ("kmeans.R", "points", "start"))
        program.write_text(R_PROGRAM)
        for path, rows in zip(files, (points, start), strict=True):
            rows.astype(np.int16).tofile(path)
        command = ["Rscript", *map(str, (program, *files, points.shape[1], iterations))]
        seconds, objective, ran, fault = subprocess.check_output(command, text=True).split()
    return float(seconds), float(objective), min(int(ran), iterations), R_ENDINGS[int(fault)]


def ms_ssim_table(pictures: Sequence[Pixels]) -> Table:
    """Sides are cut to multiples of 16, because the peer pads an odd side with zeros when it halves."""
    import pytorch_msssim
    import torch

    torch.set_num_threads(1)
    rows = []
    for picture in pictures:
        a = np.ascontiguousarray(picture[: len(picture) // 16 * 16, : picture.shape[1] // 16 * 16])
        if min(a.shape[:2]) > 160:
            b = decode(encode_classic(a))
            tensors = [torch.tensor(p).permute(2, 0, 1)[None].float() for p in (a, b)]
            ours, peer = partial(ms_ssim, a, b), partial(pytorch_msssim.ms_ssim, *tensors, data_range=255)
            rows.append((1000 * best_time(ours, 3), 1000 * best_time(peer, 3), abs(ours() - float(peer()))))
    summary = []
    if rows:
        our_time, peer_time = np.exp(np.log([row[:2] for row in rows]).mean(0)).tolist()
        summary = [
            [len(rows), our_time, peer_time, peer_time / our_time, f"{max(row[2] for row in rows):.1e}"]
        ]
    columns = ("pictures", "bkmref ms", "pytorch-msssim ms", "speed-up", "largest difference")
    return Table("MS-SSIM, geometric mean", columns, summary)


def _faiss(points: Array, start: Array, iterations: int) -> Callable[[], object]:
    import faiss

    faiss.omp_set_num_threads(1)
    model = faiss.Kmeans(
        points.shape[1],
        len(start),
        niter=iterations,
        min_points_per_centroid=1,
        max_points_per_centroid=len(points),
    )
    return lambda: model.train(points, init_centroids=start)


def _scikit_learn(points: Array, start: Array, iterations: int) -> Callable[[], object]:
    from sklearn.cluster import KMeans
    from threadpoolctl import ThreadpoolController

    model = KMeans(len(start), init=start, n_init=1, max_iter=iterations, tol=0)
    return partial(ThreadpoolController().wrap(limits=1)(model.fit), points)


def _as_rgb(picture: Pixels) -> Pixels:
    pixels = to_8_bits(check_pixels(picture))
    return pixels[..., [0, 1, 2] if pixels.shape[2] > 2 else [0, 0, 0]]
