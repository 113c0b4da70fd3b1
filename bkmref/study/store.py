"""Sweeps one picture with each codec, and keeps every finished curve on disk so that a study resumes.

A curve's file is named by a hash of all that it depends on, so a stale one is never found.
"""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bkmref import images, layered
from bkmref.arguments import Pixels
from bkmref.output import write_file
from bkmref.parallel import map_threads
from bkmref.study import curves
from bkmref.study.codecs import Codec, RefusalError, Setting
from bkmref.study.curves import Curve, Point

FOLDER = "sweeps"
MARKER = ".bkmref-study"  # in that folder, so that it is known for ours
CROP = 128


@dataclass(frozen=True)
class Sweep:
    """`sample` is one more file, about as large as JPEG's at quality 20, and `crop` shows a part of it."""

    curve: Curve
    sample: Point
    crop: str


@dataclass
class Subject:
    """One picture and its sweeps, by codec. `digest` is the same for copies of it."""

    name: str
    width: int
    height: int
    digest: str
    crop: str
    sweeps: dict[str, Sweep] = field(default_factory=dict)

    def curve(self, codec: str) -> Curve:
        return self.sweeps[codec].curve if codec in self.sweeps else []

    def rate(self, point: Point) -> float:
        """Bits a pixel."""
        return 8 * point.size / (self.width * self.height)


class Store:
    """`codecs` starts with JPEG. Crops are named by their path from `output`."""

    def __init__(self, output: Path, codecs: Sequence[Codec]) -> None:
        self.output, self.codecs = output, codecs
        self.fingerprints = {codec.name: fingerprint(codec) for codec in codecs}
        (output / FOLDER).mkdir(parents=True, exist_ok=True)
        (output / FOLDER / MARKER).touch()

    def subject(
        self, name: str, pixels: Pixels, threads: int, done: Callable[[RefusalError | None], None]
    ) -> Subject:
        """Sweeps what is not on disk yet. `done` is called after each codec."""
        digest, window = _hash(pixels.shape, pixels.tobytes()), _busiest_window(pixels)
        subject = Subject(name, pixels.shape[1], pixels.shape[0], digest, f"{FOLDER}/{digest}.png")
        if not (self.output / subject.crop).exists():
            images.write(self.output / subject.crop, pixels[window])

        def add(codec: Codec) -> None:
            stem = f"{FOLDER}/{_hash(digest, self.fingerprints[codec.name], self.fingerprints['jpeg'])}"
            subject.sweeps[codec.name] = self._load(stem) or self._sweep(
                stem, codec, pixels, window, subject.curve("jpeg")
            )
            done(None)

        def add_if_it_can(codec: Codec) -> None:
            try:
                add(codec)
            except RefusalError as error:
                done(error)

        add(self.codecs[0])  # without JPEG there is nothing to compare with
        map_threads(add_if_it_can, self.codecs[1:], threads)
        return subject

    def _load(self, stem: str) -> Sweep | None:
        with suppress(FileNotFoundError, ValueError, TypeError):  # a damaged file is made again
            sample, *curve = (Point(*row) for row in json.loads((self.output / f"{stem}.json").read_bytes()))
            if (self.output / f"{stem}.png").exists():
                return Sweep(curve, sample, f"{stem}.png")
        return None

    def _sweep(
        self, stem: str, codec: Codec, pixels: Pixels, window: tuple[slice, slice], jpeg: Curve
    ) -> Sweep:
        curve = curves.sweep(codec, pixels, jpeg)
        size = next(point.size for point in jpeg or curve if point.level == curves.LOWEST_JPEG)
        sample, decoded = curves.measure(codec, pixels, _setting_for(curve, size))
        images.write(self.output / f"{stem}.png", decoded[window])
        write_file(self.output / f"{stem}.json", json.dumps([sample, *curve]).encode())
        return Sweep(curve, sample, f"{stem}.png")


def holds_study(output: Path) -> bool:
    return (output / FOLDER / MARKER).exists()


def is_crop(path: Path) -> bool:
    """Whether a study made this picture, as happens when its output lies among the pictures."""
    return path.with_name(MARKER).exists()


def fingerprint(codec: Codec) -> str:
    """Changes with a codec's settings, and with its library, as far as a small picture brings that out.

    The layered profile's source and book count too, since some of its choices show only on large pictures.
    """
    y, x, channel = np.mgrid[:96, :96, :3]
    colour = ((x * y // 9 + (x * x >> 3 + channel) + (y > x) * 70 * channel) % 256).astype(np.uint8)
    settings = [Setting(level, codec.blocks[0]) for level in codec.levels]
    files = [codec.encode(pixels, setting) for pixels in (colour, colour[..., 1]) for setting in settings]
    if codec.name.startswith("bkm"):
        sources = sorted(Path(layered.__file__).parent.iterdir())
        files += [path.read_bytes() for path in sources if path.suffix in (".py", ".bkb")]
    return _hash(codec.name, codec.levels, codec.lower, codec.higher, codec.blocks, *files)


def _setting_for(curve: Curve, size: int) -> Setting:
    """The setting whose file should come nearest to `size`; of several block sizes, the best by PSNR."""
    choices = []
    for block in sorted({point.block for point in curve}):
        levels, _, sizes, psnrs, _ = np.array(sorted((p for p in curve if p.block == block), key=_size)).T
        place = np.log(size), np.log(sizes)
        miss = abs(place[0] - np.clip(place[0], place[1][0], place[1][-1]))
        level = np.exp(np.interp(*place, np.log(levels))) if block else np.interp(*place, levels)
        choices.append((miss, -np.interp(*place, psnrs.clip(max=99)), Setting(round(float(level), 2), block)))
    return min(choices)[-1]


def _size(point: Point) -> int:
    return point.size


def _busiest_window(pixels: Pixels) -> tuple[slice, slice]:
    """Of some squares around the middle, the one of most contrast."""
    tops, lefts = (np.linspace(0.2, 0.8, 5) * max(0, side - CROP) for side in pixels.shape[:2])
    windows = [
        (slice(top, top + CROP), slice(left, left + CROP))
        for top in tops.astype(int)
        for left in lefts.astype(int)
    ]
    return max(windows, key=lambda window: float(pixels[window].std((0, 1)).sum()))


def _hash(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(hashlib.sha256(part if isinstance(part, bytes) else repr(part).encode()).digest())
    return digest.hexdigest()[:24]
