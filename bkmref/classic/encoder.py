"""Clause 5.9: cuts a picture into blocks, and clusters their means and what is left without them."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bkmref import clustering, codec
from bkmref.arguments import Pixels, check_choice, check_integer
from bkmref.classic import search, syntax
from bkmref.classic.decoder import reconstruct
from bkmref.classic.layout import (
    CODERS,
    MAX_BLOCK,
    MAX_CLUSTERS,
    MAX_REGIONS,
    MEANS,
    RESIDUALS,
    Codebook,
    Settings,
    Slot,
    slots,
)
from bkmref.clustering import Check
from bkmref.container import MAX_PIXELS, MAX_SIDE, Header
from bkmref.errors import ArgumentError
from bkmref.kernels import classic as kernel
from bkmref.metrics import psnr
from bkmref.parallel import map_threads, spans, thread_count
from bkmref.window import Window

# Clustering stops when a pass moves under this share of the blocks, or after so many passes.
TOLERANCE = 0.002
ITERATIONS = {"hartigan-wong": 10, "lloyd": 100}


def encode_classic(
    pixels: ArrayLike,
    *,
    block: int = 5,
    clusters: int = 50,
    mean_clusters: int = 256,
    separate_channels: bool = False,
    mean_block: int | None = None,
    region: int | None = None,
    algorithm: str = "hartigan-wong",
    coder: str = "lzma",
    seed: int = 0,
    threads: int | None = None,
    max_bytes: int | None = None,
    min_psnr: float | None = None,
    icc_profile: bytes | None = None,
    exif: bytes | None = None,
    xmp: bytes | None = None,
    max_pixels: int = MAX_PIXELS,
) -> bytes:
    """Compresses a picture with Thompson's block k-means method.

    `region` is a side in pixels, rounded up to whole blocks. `max_bytes` asks for the best file of at most
    that size, and `min_psnr` for the smallest of at least that PSNR. Either takes the place of `block` and
    `clusters`, and `info(data).details` tells which were chosen.
    """
    block = check_integer("block", block, 1, MAX_BLOCK)
    clusters = check_integer("clusters", clusters, 1, MAX_CLUSTERS)
    max_bytes, min_psnr = codec.check_targets(max_bytes, min_psnr)
    options = Settings(
        coder=check_choice("coder", coder, CODERS),
        mean_block=0 if mean_block is None else check_integer("mean_block", mean_block, 1, MAX_BLOCK),
        separate_channels=bool(separate_channels),
        mean_clusters=check_integer("mean_clusters", mean_clusters, 1, MAX_CLUSTERS),
    )
    side = 0 if region is None else check_integer("region", region, 1, MAX_SIDE)
    algorithm = check_choice("algorithm", algorithm, clustering.ALGORITHMS)
    seed, threads = check_integer("seed", seed, 0, 2**64 - 1), thread_count(threads)
    with codec.memory_errors():
        colour, wrap = codec.prepare(
            pixels, "classic", threads, max_pixels, icc=icc_profile, exif=exif, xmp=xmp
        )
        encoder = _Encoder(colour, wrap, options, side, algorithm, seed, threads)
        if max_bytes is None and min_psnr is None:
            return encoder.write(*encoder.cluster(block, clusters))
        encoder.settings(1, 1)  # the smallest block makes the most regions, so any refusal comes now
        return search.best_file(encoder, max_bytes, min_psnr)


@dataclass
class _Encoder:
    """One picture and its options, to be encoded with any `block` and `clusters`."""

    colour: Pixels
    wrap: Callable[[Mapping[str, bytes]], bytes]
    options: Settings
    region: int
    algorithm: str
    seed: int
    threads: int
    # The means' codebooks do not depend on `clusters`, so trials of one block size share them.
    _mean_codebooks: dict[Slot, Codebook] = field(default_factory=dict)
    _mean_block_size: int = 0
    _ceilings: dict[int, float] = field(default_factory=dict)

    @property
    def header(self) -> Header:
        height, width, colours = self.colour.shape
        return Header("classic", width, height, colours, 8 * self.colour.itemsize)

    def settings(self, block: int, clusters: int) -> Settings:
        settings = replace(self.options, block=block, clusters=clusters)
        settings = replace(settings, region_cells=-(-self.region // settings.cell))
        if (regions := settings.region_count(self.header)) > MAX_REGIONS:
            raise ArgumentError(
                f"region is {self.region}, which makes {regions} regions; the limit is {MAX_REGIONS}"
            )
        return settings

    def cluster(self, block: int, clusters: int) -> tuple[Settings, list[Codebook]]:
        settings = self.settings(block, clusters)
        if block != self._mean_block_size:
            self._mean_codebooks, self._mean_block_size = {}, block
        places = list(slots(self.header, settings))
        blocks = self._cut(places)
        todo = [slot for slot in places if slot not in self._mean_codebooks]
        # Hartigan-Wong is sequential, so its threads go to different codebooks.
        outer = self.threads if self.algorithm == "hartigan-wong" or len(todo) > 4 * self.threads else 1
        inner = max(1, self.threads // min(outer, len(todo)))
        made = _map_long(
            lambda slot, check: self._codebook(slot, blocks.pop(slot), inner, check), todo, outer
        )
        found = self._mean_codebooks | dict(zip(todo, made, strict=True))
        self._mean_codebooks = {slot: book for slot, book in found.items() if slot.tier != RESIDUALS}
        return settings, [found[slot] for slot in places]

    def write(self, settings: Settings, codebooks: list[Codebook]) -> bytes:
        return self.wrap({"colour": syntax.write(self.header, settings, codebooks)})

    def trial(self, block: int, clusters: int) -> search.Trial:
        made = self.cluster(block, clusters)
        return search.Trial(block, clusters, self.write(*made), psnr(self.colour, self._pixels(*made)))

    def block_count(self, block: int) -> int:
        """In the largest region."""
        return math.prod(next(slots(self.header, self.settings(block, 1))).grid)

    def ceiling(self, block: int) -> float:
        if block not in self._ceilings:
            pixels = self._pixels(*self.cluster(block, 1))
            self._ceilings[block] = psnr(cut(self.colour, block, block)[0], cut(pixels, block, block)[0])
        return self._ceilings[block]

    def _pixels(self, settings: Settings, codebooks: list[Codebook]) -> Pixels:
        header = self.header
        whole = Window(0, 0, header.width, header.height)
        return reconstruct(header, list(slots(header, settings)), codebooks, whole, self.threads)

    def _cut(self, places: list[Slot]) -> dict[Slot, NDArray[Any]]:
        """Each slot's points. Tiers come from fine to coarse, and each cuts the last one's means."""
        points, means = {}, {}
        for slot in places:
            if slot.tier == RESIDUALS:
                left, top, right, bottom = slot.region
                means[slot.channels] = self.colour[
                    top:bottom, left:right, slot.channels.start : slot.channels.stop
                ]
            if slot.tier == MEANS:
                points[slot] = means[slot.channels].reshape(-1, len(slot.channels))
            else:
                means[slot.channels], points[slot] = cut(means[slot.channels], *slot.centre_shape[:2])
        return points

    def _codebook(self, slot: Slot, points: NDArray[Any], threads: int, check: Check) -> Codebook:
        """Centres are rounded, and then labels are chosen against them."""
        labels: NDArray[Any]
        if slot.clusters >= len(points):
            rows = points.view(f"V{points[0].nbytes}")[:, 0]
            firsts, labels = np.unique(rows, return_index=True, return_inverse=True)[1:]
            centres = points[firsts].astype(np.int32)
        else:
            means = clustering.kmeans(points, slot.clusters, algorithm=self.algorithm, seed=self.seed,
                                      iterations=ITERATIONS[self.algorithm], tolerance=TOLERANCE,
                                      threads=threads, checkpoint=check).centres  # fmt: skip
            centres = np.rint(means).astype(np.int32)
            labels = clustering.nearest(points, centres, threads, check)
        # Like blocks get like labels, which both lossless stages gain from.
        keys = centres.sum(1) if slot.tier == MEANS else np.square(centres, dtype=np.int64).sum(1)
        order = np.argsort(keys, stable=True)
        order = order[np.bincount(labels, minlength=len(centres))[order] > 0]
        places = np.zeros(len(centres), np.int32)
        places[order] = np.arange(len(order))
        return Codebook(centres[order].reshape(-1, *slot.centre_shape), places[labels].reshape(slot.grid))


def _map_long(function: Callable[[Slot, Check], Codebook], items: list[Slot], threads: int) -> list[Codebook]:
    """`map_threads` for long items. After an error or Ctrl-C, the check that each is given raises it."""
    errors: list[BaseException] = []

    def check() -> None:
        if errors:
            raise errors[0]

    @contextmanager
    def noting_errors() -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            errors.append(error)
            raise

    with noting_errors():
        return map_threads(noting_errors()(lambda item: function(item, check)), items, threads)


def cut(picture: Pixels, block_height: int, block_width: int) -> tuple[Pixels, NDArray[Any]]:
    """The picture of the blocks' rounded means, and a row of residuals for each block. Edges are repeated."""
    height, width, channels = picture.shape
    rows, columns = -(-height // block_height), -(-width // block_width)
    means = np.empty((rows, columns, channels), picture.dtype)
    signed = np.int16 if picture.itemsize == 1 else np.int32
    residuals = np.empty((rows, columns, block_height, block_width, channels), signed)
    for top, bottom in spans(rows, max(1, 2**22 // residuals[0].size)):
        band = np.ascontiguousarray(picture[top * block_height : bottom * block_height])
        kernel.cut_blocks(band, means[top:bottom], residuals[top:bottom])
    return means, residuals.reshape(rows * columns, -1)
