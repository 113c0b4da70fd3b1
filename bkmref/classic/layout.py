"""Clauses 5.2 and 5.3: the settings, and the codebooks that follow from them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bkmref.container import Header
from bkmref.window import Window

CODERS = ("lzma", "cm")
MAX_BLOCK = 32
MAX_CLUSTERS = 2**16
MAX_REGIONS = 2**14
RESIDUALS, MEAN_RESIDUALS, MEANS = range(3)  # the tiers
TIER_NAMES = ("residuals", "mean residuals", "means")

Values = NDArray[np.int32]


@dataclass(frozen=True)
class Settings:
    """Clause 5.2. `mean_block` and `region_cells` are 0 where the option is off."""

    coder: str = "lzma"
    block: int = 5
    mean_block: int = 0
    separate_channels: bool = False
    region_cells: int = 0
    clusters: int = 50
    mean_clusters: int = 256

    @property
    def cell(self) -> int:
        """The side in pixels of what one label of the means tier stands for."""
        return self.block * max(self.mean_block, 1)

    def region_side(self, header: Header) -> int:
        return self.region_cells * self.cell or max(header.width, header.height)

    def region_count(self, header: Header) -> int:
        side = self.region_side(header)
        return -(-header.width // side) * -(-header.height // side)


@dataclass(frozen=True)
class Codebook:
    centres: Values  # (count, block_height, block_width, channels); signed, unless they are means
    labels: Values  # (rows, columns)


@dataclass(frozen=True)
class Slot:
    """Clause 5.3: what is known of a codebook before it is read."""

    tier: int
    region: Window  # in pixels
    channels: range
    grid: tuple[int, int]  # rows and columns of labels
    span: int  # the side in pixels of what one label stands for
    centre_shape: tuple[int, int, int]
    clusters: int

    @property
    def most_centres(self) -> int:
        return min(self.clusters, self.grid[0] * self.grid[1])


def slots(header: Header, settings: Settings) -> Iterator[Slot]:
    """In the order of the file."""
    side = settings.region_side(header)
    step = 1 if settings.separate_channels else header.colours
    planes = [range(first, first + step) for first in range(0, header.colours, step)]
    tiers = [(RESIDUALS, settings.block), (MEAN_RESIDUALS, settings.mean_block), (MEANS, 1)]
    for top in range(0, header.height, side):
        for left in range(0, header.width, side):
            region = Window(left, top, min(left + side, header.width), min(top + side, header.height))
            rows, columns = region.shape
            for tier, block in tiers:
                if not block:
                    continue
                shape = min(block, rows), min(block, columns), step
                rows, columns = -(-rows // block), -(-columns // block)
                clusters = settings.clusters if tier == RESIDUALS else settings.mean_clusters
                span = settings.block if tier == RESIDUALS else settings.cell
                for channels in planes:
                    yield Slot(tier, region, channels, (rows, columns), span, shape, clusters)
