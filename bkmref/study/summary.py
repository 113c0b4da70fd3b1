"""A study's tables and mean curves."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from statistics import fmean, geometric_mean

import numpy as np

from bkmref.study import charts, curves
from bkmref.study.codecs import PEERS, Codec
from bkmref.study.curves import METRICS, Point, mean_ratio, ratio_text
from bkmref.study.measure import Table
from bkmref.study.store import Subject

CSV_COLUMNS = ("picture", "width", "height", "codec", "level", "block", "bytes", "bpp", "psnr", "ms_ssim")


def csv_rows(subjects: Sequence[Subject], codecs: Sequence[Codec]) -> list[list[object]]:
    return [
        [
            *(subject.name, subject.width, subject.height, codec.name, point.level, point.block or None),
            *(point.size, round(subject.rate(point), 6), round(point.psnr, 4), round(point.ms_ssim, 8)),
        ]
        for subject in subjects
        for codec in codecs
        for point in subject.curve(codec.name)
    ]


def ratio(subjects: Sequence[Subject], codec: Codec, metric: str) -> str:
    each = (curves.size_over_jpeg(s.curve(codec.name), s.curve("jpeg"), metric) for s in subjects)
    return ratio_text(mean_ratio(each))


def by_codec(subjects: Sequence[Subject], codecs: Sequence[Codec]) -> Table:
    rows = [[codec.label, *(ratio(subjects, codec, metric) for metric in METRICS)] for codec in codecs[1:]]
    return Table("Size over JPEG's at equal quality", ["Codec", *(f"By {name}" for name in METRICS)], rows)


def by_picture(subjects: Sequence[Subject], codecs: Sequence[Codec], metric: str) -> Table:
    """A row for each subfolder, if there are several, and then for each picture."""
    folders = defaultdict(list)
    for subject in subjects:
        folders[f"{PurePosixPath(subject.name).parent}/"].append(subject)
    groups = [*(folders.items() if len(folders) > 1 else ()), *((s.name, [s]) for s in subjects)]
    rows = [[name, *(ratio(group, codec, metric) for codec in codecs[1:])] for name, group in groups]
    return Table(f"By {metric}", ["Picture", *(codec.label for codec in codecs[1:])], rows)


def classic_wins(subjects: Sequence[Subject], codecs: Sequence[Codec], classic: Codec) -> Table:
    """Over every quality that both sides reach, which goes below the range of the other tables."""
    rows = []
    for peer in (codec for codec in codecs if codec.name in PEERS):
        row: list[object] = [peer.label]
        for metric in METRICS:
            rates = [rate for s in subjects if (rate := _highest_winning_rate(s, classic, peer, metric))]
            row += [f"{len(rates)} of {len(subjects)}", float(np.median(rates)) if rates else None]
        rows.append(row)
    columns = [name for metric in METRICS for name in (f"Pictures, by {metric}", "Up to, bits a pixel")]
    return Table(f"Where {classic.label} makes the smaller file", ["Against", *columns], rows)


def chart(title: str, subjects: Sequence[Subject], codecs: Sequence[Codec], metric: str) -> str:
    """Ours are solid lines and the peers dashed."""
    lines = []
    for number, codec in enumerate([*codecs[1:], codecs[0]]):
        curve = _mean_curve(subjects, codec, metric)
        qualities = curves.qualities_of(curve, "PSNR")
        rates = np.exp(curves.log_sizes(curve, "PSNR", qualities)) / 2**30
        points = [(rate, quality) for rate, quality in zip(rates, qualities, strict=True) if rate > 0]
        colour = charts.INK if codec is codecs[0] else charts.COLOURS[number % len(charts.COLOURS)]
        lines.append(charts.Line(codec.label, points, colour, codec.name in PEERS))
    return charts.line_chart(f"{title}, by {metric}", lines, "Bits a pixel", f"{metric}, dB")


def _mean_curve(subjects: Sequence[Subject], codec: Codec, metric: str) -> list[Point]:
    """At each setting that all pictures share, the geometric mean of the rate and the mean of the dB.

    The points carry the rate as a size, times 2^30, and either metric in the place of PSNR. A picture that
    JPEG copies exactly has no curve, and is left out.
    """
    subjects = [s for s in subjects if s.curve(codec.name) and curves.frontier(s.curve("jpeg"), metric)]
    found = defaultdict(list)
    for subject in subjects:
        for point in subject.curve(codec.name):
            if math.isfinite(point.decibels(metric)):
                found[point.level, point.block].append((subject.rate(point), point.decibels(metric)))
    return [
        Point(*setting, round(2**30 * geometric_mean(r for r, _ in pairs)), fmean(q for _, q in pairs), 0)
        for setting, pairs in found.items()
        if len(pairs) == len(subjects)
    ]


def _highest_winning_rate(subject: Subject, ours: Codec, peer: Codec, metric: str) -> float | None:
    qualities = curves.qualities_of(subject.curve(ours.name), metric)
    own, other = (curves.log_sizes(subject.curve(codec.name), metric, qualities) for codec in (ours, peer))
    wins = own[own < other]
    return 8 * math.exp(wins.max()) / (subject.width * subject.height) if len(wins) else None
