"""A study's page: plain HTML with its charts inside, no scripts, and the crops beside it."""

from collections.abc import Sequence
from html import escape

import bkmref
from bkmref.study import charts, summary
from bkmref.study.codecs import Codec
from bkmref.study.curves import METRICS
from bkmref.study.measure import Table, cell_text
from bkmref.study.predictor import FEWEST_PICTURES, Training
from bkmref.study.store import Subject

STYLE = """
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 1340px; margin: 2em auto; padding: 0 1em }
p, li { max-width: 50em }
h2 { margin-top: 2em }
svg { max-width: 100% }
.table { overflow-x: auto }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums }
caption { text-align: left; font-weight: bold }
th, td { padding: .2em .7em; text-align: right; border-bottom: 1px solid #8884 }
td { white-space: nowrap }
th:first-child, td:first-child { text-align: left }
.least { font-weight: bold; background: #2f9e4430 }
.row { display: flex; flex-wrap: wrap; gap: 10px; align-items: start }
figure { margin: 0; width: 256px; font-size: 13px }
img { width: 256px; max-height: 256px; object-fit: contain; image-rendering: pixelated; display: block }
summary { cursor: pointer; font-weight: bold; padding: .3em 0 }
"""

METHOD = """<p>Lower is better. Each figure is the size of whole files over JPEG's at equal quality, averaged
over the qualities that JPEG reaches from 20 to 90, and then over the pictures. A share in brackets says that
the codec reaches only that part of the range. The classic profile gets its best p and k at each quality.
MS-SSIM in dB is -10 log<sub>10</sub>(1 - MS-SSIM). <a href="results.csv">results.csv</a> has every
measurement.</p>"""

WINS = """<p>The number of pictures on which the published method beats a peer at some quality that both
reach, down to JPEG's quality 2, and the median of the highest rate at which it does.</p>"""

CROPS = """<p>Each codec's file is near the size of JPEG's at quality 20, as far as its settings allow. The
crops are enlarged.</p>"""


def page(
    title: str,
    subjects: Sequence[Subject],
    codecs: Sequence[Codec],
    training: Training | None,
    notes: Sequence[str],
) -> str:
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width">',
        f"<title>Study of {escape(title)}</title><style>{STYLE}</style>",
        f"<h1>Study of {escape(title)}</h1>",
        f"<p>Made by bkmref {bkmref.__version__}. Pictures: {len(subjects)}.</p>",
        "<ul>" + "".join(f"<li>{escape(note)}</li>" for note in notes) + "</ul>",
        _table(summary.by_codec(subjects, codecs)),
        METHOD,
        _charts(title, subjects, codecs),
    ]
    if classics := [codec for codec in codecs if codec.name.startswith("classic")]:
        parts += ["<h2>When does block k-means win?</h2>", WINS]
        parts += [_table(summary.classic_wins(subjects, codecs, codec)) for codec in classics]
    parts += ["<h2>The predictor</h2>", _predictor(training), "<h2>Size over JPEG's, for each picture</h2>"]
    parts += [_table(summary.by_picture(subjects, codecs, metric), mark=True) for metric in METRICS]
    parts += ["<h2>Curves and crops</h2>", CROPS]
    parts += [_picture(subject, codecs, is_open=subject is subjects[0]) for subject in subjects]
    return "\n".join([*parts, "</html>\n"])


def errors_table(training: Training) -> Table:
    rows = [["The predictor", *training.errors], ["From rate and codec alone", *training.baseline]]
    return Table("Mean error on held-out pictures", ["Model", "In dB", "In MS-SSIM"], rows)


def _predictor(training: Training | None) -> str:
    if training is None:
        return f"<p>The predictor needs {FEWEST_PICTURES} or more different pictures.</p>"
    return (
        f"<p>XGBoost learned MS-SSIM from {training.files:,} files of {training.pictures} pictures. "
        "<code>bkmref predict</code> asks it about a new picture. "
        "The bars show each input's share of the trees' gain.</p>"
        + _table(errors_table(training))
        + charts.bar_chart("Importance", training.importance)
    )


def _picture(subject: Subject, codecs: Sequence[Codec], is_open: bool) -> str:
    figures = [_figure(subject.crop, "Original", f"{subject.width}x{subject.height}")]
    for codec in codecs:
        if sweep := subject.sweeps.get(codec.name):
            point = sweep.sample
            label = codec.label + (f", p={point.block}, k={point.level:.0f}" if point.block else "")
            figures.append(
                _figure(sweep.crop, label, f"{point.size:,} B, {point.psnr:.1f} dB, {point.ms_ssim:.4f}")
            )
    return (
        f"<details{' open' * is_open}><summary>{escape(subject.name)}</summary>"
        f'{_charts(subject.name, [subject], codecs)}<div class="row">{"".join(figures)}</div></details>'
    )


def _figure(source: str, label: str, facts: str) -> str:
    image = f'<img src="{source}" alt="{escape(label)}" loading="lazy">'
    return f"<figure>{image}<figcaption><b>{escape(label)}</b><br>{facts}</figcaption></figure>"


def _charts(title: str, subjects: Sequence[Subject], codecs: Sequence[Codec]) -> str:
    both = "".join(summary.chart(title, subjects, codecs, metric) for metric in METRICS)
    return f'<div class="row">{both}</div>'


def _table(table: Table, mark: bool = False) -> str:
    """`mark` picks out each row's least ratio, of those that cover the range."""
    lines = ["".join(f"<th>{escape(column)}</th>" for column in table.columns)]
    for name, *values in ([cell_text(value) for value in row] for row in table.rows):
        whole = [value for value in values if mark and value.replace(".", "").isdigit()]
        least = min(whole, key=float, default=None)
        cells = (f"""<td{' class="least"' * (value == least)}>{escape(value)}</td>""" for value in values)
        lines.append(f"<td>{escape(name)}</td>{''.join(cells)}")
    rows = "\n".join(f"<tr>{line}</tr>" for line in lines)
    return f'<div class="table"><table><caption>{escape(table.title)}</caption>{rows}</table></div>'
