"""Sweeps BKM's profiles and the standard codecs over a folder, and reports which wins where.

OUT gets index.html, results.csv, two plots, and a predictor for `bkmref predict`. Run the same command
again to resume: only what is missing or has changed is encoded. Expect about half a minute of processor
time a megapixel; --codecs narrows the sweep.
"""

import csv
import io
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

import bkmref
from bkmref import images
from bkmref.cli import console, options
from bkmref.cli.console import Exit
from bkmref.errors import ArgumentError, optional_module
from bkmref.output import write_file
from bkmref.parallel import thread_count
from bkmref.study import codecs, predictor, report, store, summary
from bkmref.study.curves import METRICS
from bkmref.study.features import Statistics, statistics_of

EXAMPLES = """
bkmref study photos/ --output report/
bkmref study scans/ --output report/ --codecs bkm,classic,jpeg2000
"""

DEFAULT = ("bkm", "bkm-4-psnr", "bkm-9-psnr", "bkm-9-ssim", "classic", *codecs.PEERS)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="the pictures; subfolders count too")
    parser.add_argument("-o", "--output", metavar="OUT", required=True, help="the folder for the report")
    options.add(parser, "--codecs", "--threads", "--force", "--quiet", "--max-pixels")


def run(arguments: Namespace) -> int:
    for module in ("PIL", "scipy", "xgboost"):  # found missing now, and not after the sweep
        optional_module(module, "study", "a study")
    folder, output = Path(arguments.folder), Path(arguments.output)
    chosen, threads = codecs.choose(arguments.codecs, DEFAULT), thread_count(arguments.threads)
    paths = [path for path in images.find(folder) if not store.is_crop(path)]
    if not paths:
        raise ArgumentError(f"there are no pictures in {folder}")
    if output.exists() and any(output.iterdir()) and not (store.holds_study(output) or arguments.force):
        raise ArgumentError(f"{output} holds other files than a study's; --force writes there all the same")
    survey = _Survey(arguments, store.Store(output, chosen), threads)
    survey.run(folder, paths)
    if not (subjects := survey.subjects):
        raise ArgumentError(f"none of the pictures in {folder} could be used")

    title = console.printable(folder.resolve().name)
    write_file(output / "results.csv", _csv(summary.csv_rows(subjects, chosen)))
    for metric in METRICS:
        write_file(output / f"{metric.lower()}.svg", summary.chart(title, subjects, chosen, metric).encode())
    if training := predictor.train(subjects, survey.statistics):
        write_file(output / predictor.FILE, training.model)
    else:
        (output / predictor.FILE).unlink(missing_ok=True)  # an earlier one would not be of this study
    write_file(output / "index.html", report.page(title, subjects, chosen, training, survey.notes).encode())
    if not arguments.quiet:
        print(summary.by_codec(subjects, chosen).markdown())
        if training:
            print(report.errors_table(training).markdown())
        console.say(f"the report is {output / 'index.html'}")
    return Exit.PARTIAL if survey.failed else Exit.OK


class _Survey:
    """Goes through the pictures, with one in memory at a time, and notes what it could not do."""

    def __init__(self, arguments: Namespace, sweeps: store.Store, threads: int) -> None:
        self.arguments, self.store, self.threads = arguments, sweeps, threads
        self.subjects: list[store.Subject] = []
        self.statistics: dict[str, Statistics] = {}
        self.notes: list[str] = []
        self.failed = False

    def run(self, folder: Path, paths: Sequence[Path]) -> None:
        each, name, steps = len(self.store.codecs), "", 0
        with console.progress_bar("sweeping", quiet=self.arguments.quiet) as progress:

            def done(refusal: Exception | None) -> None:
                nonlocal steps
                steps += 1
                if refusal:
                    self._note(console.about(name, refusal))
                progress(steps, each * len(paths))

            for number, path in enumerate(paths):
                name, steps = console.printable(path.relative_to(folder).as_posix()), each * number
                progress(steps, each * len(paths))
                try:
                    picture = images.read(path, max_pixels=self.arguments.max_pixels)
                except (bkmref.Error, OSError) as error:
                    self._fail(name, error)
                    continue
                pixels, losses = codecs.comparable(picture.pixels)
                if losses:
                    self._note(f"{name}: {' and '.join(losses)}, for the peers' sake")
                try:
                    self.subjects.append(self.store.subject(name, pixels, self.threads, done))
                except (codecs.RefusalError, bkmref.LimitError) as error:
                    self._fail(name, error)
                    continue
                self.statistics[self.subjects[-1].digest] = statistics_of(pixels)

    def _fail(self, name: str, error: Exception) -> None:
        self.failed = True
        self._note(console.about(name, error))

    def _note(self, line: str) -> None:
        self.notes.append(console.printable(line))
        console.warn(line)


def _csv(rows: list[list[object]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(summary.CSV_COLUMNS)
    writer.writerows(map(console.csv_cell, row) for row in rows)
    return text.getvalue().encode()
