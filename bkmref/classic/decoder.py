"""Clause 5.8: from codebooks to pixels."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any

import numpy as np

from bkmref.arguments import Pixels
from bkmref.classic import syntax
from bkmref.classic.layout import RESIDUALS, TIER_NAMES, Codebook, Slot
from bkmref.container import File, Header
from bkmref.kernels import classic as kernel
from bkmref.parallel import map_threads, spans
from bkmref.window import Window


def decode(file: File, window: Window, threads: int) -> Pixels:
    contents, codebooks = syntax.read(file)
    return reconstruct(file.header, contents.slots, codebooks, window, threads)


def describe(file: File) -> dict[str, Any]:
    """The settings, the centres of each tier, and the sizes in bytes before the lossless stage."""
    contents = syntax.read_contents(file.header, file.parts["colour"].reader())
    settings, arrays = contents.settings, contents.arrays()
    centres: dict[str, int] = {}
    for slot, count in zip(contents.slots, contents.counts, strict=True):
        centres[TIER_NAMES[slot.tier]] = centres.get(TIER_NAMES[slot.tier], 0) + count
    return asdict(settings) | {
        "regions": settings.region_count(file.header),
        "centres": centres,
        "centre_bytes": sum(a.size * a.value_bytes for a in arrays if not a.is_labels),
        "label_bytes": sum(a.size * a.value_bytes for a in arrays if a.is_labels),
    }


def reconstruct(
    header: Header, slots: Sequence[Slot], codebooks: Sequence[Codebook], window: Window, threads: int
) -> Pixels:
    pixels = np.empty((*window.shape, header.colours), header.dtype)

    def paint(job: tuple[Slot, list[Codebook], Window]) -> None:
        slot, tiers, part = job
        samples = _samples(tiers, _moved(part, slot.region), header.dtype)
        left, top, right, bottom = _moved(part, window)
        pixels[top:bottom, left:right, slot.channels.start : slot.channels.stop] = samples

    map_threads(paint, _bands(slots, codebooks, window), threads)
    return pixels


def _bands(
    slots: Sequence[Slot], codebooks: Sequence[Codebook], window: Window
) -> Iterator[tuple[Slot, list[Codebook], Window]]:
    """For each region and plane: its first slot, its codebooks from fine to coarse, and each band."""
    for region, members in groupby(zip(slots, codebooks, strict=True), lambda pair: pair[0].region):
        left, top = max(region.left, window.left), max(region.top, window.top)
        right, bottom = min(region.right, window.right), min(region.bottom, window.bottom)
        if left >= right or top >= bottom:
            continue
        pairs = list(members)
        for slot in (slot for slot, _ in pairs if slot.tier == RESIDUALS):
            tiers = [codebook for other, codebook in pairs if other.channels == slot.channels]
            for first, last in spans(bottom - top, max(1, 2**20 // (right - left))):
                yield slot, tiers, Window(left, top + first, right, top + last)


def _samples(tiers: Sequence[Codebook], window: Window, dtype: np.dtype[Any]) -> Pixels:
    """A window of the picture that the first tier stands for. The rest give its blocks' means."""
    centres, (_, rows, columns, _) = tiers[0].centres, tiers[0].centres.shape
    left, top = window.left // columns, window.top // rows
    blocks = Window(left, top, -(-window.right // columns), -(-window.bottom // rows))
    labels = np.ascontiguousarray(tiers[0].labels[top : blocks.bottom, left : blocks.right])
    if len(tiers) == 1:
        return centres[:, 0, 0].astype(dtype).take(labels, 0)
    whole = kernel.join_blocks(_samples(tiers[1:], blocks, dtype), centres, labels)
    return whole[window.top % rows :, window.left % columns :][: window.shape[0], : window.shape[1]]


def _moved(window: Window, origin: Window) -> Window:
    left, top, right, bottom = window
    return Window(left - origin.left, top - origin.top, right - origin.left, bottom - origin.top)
