"""The layered profile's speed on one core, beside peers at the quality that gives the same PSNR."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from statistics import fmean, geometric_mean
from typing import NamedTuple

import bkmref
from bkmref.arguments import Pixels
from bkmref.study import codecs
from bkmref.study.codecs import Codec, Setting
from bkmref.study.measure import Table, take_turns

EFFORTS = (1, 4, 9)
DECODING_PEERS, ENCODING_PEERS = ("jpeg", "webp", "avif"), ("webp", "avif")
DECODING_ROUNDS, DECODES_IN_A_ROW = 5, 3  # rounds for each round of encoding
QUALITY_PER_DECIBEL = 4  # about; it only steers the search
EXACT = 99.0  # dB, for a file without error


class Race(NamedTuple):
    """One job on one picture: speeds in megapixels a second, and the peer's PSNR less ours."""

    ours: float
    theirs: float
    psnr_gap: float


class Peer:
    """One peer's files of one picture, each encoded once."""

    def __init__(self, codec: Codec, pixels: Pixels) -> None:
        self.codec, self.pixels = codec, pixels
        self.files: dict[int, bytes] = {}
        self.psnrs: dict[int, float] = {}

    def match(self, psnr: float) -> int:
        """The quality, from 1 to 100, whose PSNR is nearest to `psnr`."""
        while True:
            high = min((quality for quality, own in self.psnrs.items() if own >= psnr), default=101)
            low = max((quality for quality in self.psnrs if quality < high), default=0)
            nearest = min(self.psnrs, key=lambda quality: abs(self.psnrs[quality] - psnr), default=None)
            if nearest is not None and high - low == 1:
                return nearest
            if low in self.psnrs and high in self.psnrs:
                guess = low + (high - low) * (psnr - self.psnrs[low]) / (self.psnrs[high] - self.psnrs[low])
            else:
                guess = nearest + QUALITY_PER_DECIBEL * (psnr - self.psnrs[nearest]) if nearest else 70
            quality = min(max(round(guess), low + 1), high - 1)
            self.files[quality], decoded = self.codec.round_trip(self.pixels, Setting(quality))
            self.psnrs[quality] = min(bkmref.psnr(self.pixels, decoded), EXACT)


def tables(pictures: list[Pixels], repeats: int = 3) -> Iterator[Table]:
    """Geometric means over `pictures`, which are 8-bit grey or RGB."""
    known = codecs.installed()
    routes = [codecs.quickest(known[name]) for name in DECODING_PEERS if name in known]
    races: dict[tuple[str, str], list[Race]] = defaultdict(list)
    for pixels in pictures:
        peers = [Peer(codec, pixels) for codec in routes]
        for key, race in (_decoding(pixels, peers, repeats) | _encoding(pixels, peers, repeats)).items():
            races[key].append(race)
    rows: list[list[object]] = []
    for (job, peer), results in races.items():
        ours, theirs, gaps = zip(*results, strict=True)
        speed = geometric_mean(ours)
        if peer:
            worst = min(race.ours / race.theirs for race in results)
            rival = geometric_mean(theirs)
            rows.append([job, peer, speed, rival, speed / rival, worst, f"{fmean(gaps):+.2f}"])
        else:
            rows.append([job, None, speed, None, None, None, None])
    columns = ["Job", "Peer", "BKM, MP/s", "Peer, MP/s", "BKM is faster by", "On the worst picture"]
    yield Table("Speed on one core, at equal PSNR", [*columns, "Peer's PSNR less ours"], rows)


def _decoding(pixels: Pixels, peers: list[Peer], repeats: int) -> dict[tuple[str, str], Race]:
    data = bkmref.encode(pixels, threads=1)
    return _race(
        pixels,
        {"Decoding a default file": (partial(bkmref.decode, data, threads=1), data)},
        peers,
        lambda peer, quality: partial(peer.codec.decode, peer.files[quality]),
        repeats * DECODING_ROUNDS,
        DECODES_IN_A_ROW,
    )


def _encoding(pixels: Pixels, peers: list[Peer], repeats: int) -> dict[tuple[str, str], Race]:
    calls = {effort: partial(bkmref.encode, pixels, effort=effort, threads=1) for effort in EFFORTS}
    return _race(
        pixels,
        {f"Encoding at effort {effort}": (call, call()) for effort, call in calls.items()},
        [peer for peer in peers if peer.codec.name in ENCODING_PEERS],
        lambda peer, quality: partial(peer.codec.encode, pixels, Setting(quality)),
        repeats,
    )


def _race(
    pixels: Pixels,
    jobs: Mapping[str, tuple[Callable[[], object], bytes]],
    peers: list[Peer],
    peer_call: Callable[[Peer, int], Callable[[], object]],
    rounds: int,
    in_a_row: int = 1,
) -> dict[tuple[str, str], Race]:
    """`jobs` has our call and our file. A job without a peer that can hold the picture runs alone."""
    psnrs = {job: min(bkmref.psnr(pixels, bkmref.decode(data)), EXACT) for job, (_, data) in jobs.items()}
    calls: dict[object, Callable[[], object]] = {}
    qualities = {}
    for job, (call, _) in jobs.items():
        calls[job] = call
        for peer in peers:
            with suppress(codecs.RefusalError):
                qualities[job, peer] = quality = peer.match(psnrs[job])
                calls[peer, quality] = peer_call(peer, quality)
    megapixels = pixels.shape[0] * pixels.shape[1] / 1e6
    times = take_turns(list(calls.values()), rounds, in_a_row=in_a_row)
    speeds = {key: megapixels / seconds for key, seconds in zip(calls, times, strict=True)}
    return {
        (job, peer.codec.label): Race(speeds[job], speeds[peer, quality], peer.psnrs[quality] - psnrs[job])
        for (job, peer), quality in qualities.items()
    } or {(job, ""): Race(speeds[job], 0, 0) for job in jobs}
