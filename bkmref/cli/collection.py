"""What index, search, cluster and classify share: the recipe's options, opening a collection, and output."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bkmref.cli import console, options
from bkmref.cli.console import Exit

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from bkmref.similarity.collection import Index, Update

SETTINGS = {
    "size": "shrink larger pictures to about N x N pixels; 0 shrinks none (default: 128)",
    "patch": "a patch's side (default: 8)",
    "atoms": "atoms in a dictionary (default: twice a patch's samples)",
    "sparsity": "atoms for each patch (default: 1, or 8 in paper)",
    "iterations": "rounds of K-SVD (default: 5, or 10 in paper)",
    "training_patches": "patches to learn from (default: 3000)",
    "test_patches": "patches to score (default: 512, or 3000 in paper)",
    "seed": "chooses the patches (default: 0)",
}
SOURCE_HELP = "an index file, or a folder to learn afresh"


def configure(parser: ArgumentParser, *, rerank: bool = True) -> None:
    if rerank:
        parser.add_argument(
            "--rerank", action="store_true", help="also weigh the neighbours that pictures share"
        )
    add_formats(parser)
    group = parser.add_argument_group("recipe", "An index keeps the recipe that it was made with.")
    group.add_argument("--recipe", choices=("fast", "paper"), default=SUPPRESS, help="(default: fast)")
    group.add_argument(
        "--colour", "--color", action="store_true", default=SUPPRESS, help="compare colour too"
    )
    for name, text in SETTINGS.items():
        group.add_argument(f"--{name.replace('_', '-')}", type=int, default=SUPPRESS, metavar="N", help=text)


def add_formats(parser: ArgumentParser) -> None:
    options.add(parser.add_mutually_exclusive_group(), "--json", "--csv")  # type: ignore[arg-type]
    options.add(parser, "--threads", "--scheduler", "--quiet")


def settings(arguments: Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("recipe", "colour", *SETTINGS) if name in arguments}


def update(index: "Index", folder: str, arguments: Namespace, executor: "Executor | None") -> "Update":
    """Learns a folder, and lists the files that could not be used."""
    with console.progress_bar("learning", quiet=arguments.quiet) as progress:
        done = index.update(folder, threads=arguments.threads, executor=executor, progress=progress)
    for path, error in done.failures.items():
        console.warn(console.about(path, error))
    return done


@contextmanager
def opened(source: str, arguments: Namespace, executor: "Executor | None") -> Iterator[tuple["Index", Exit]]:
    """An index file, or a temporary index of a folder, and the exit code so far."""
    from bkmref.similarity.collection import Index

    is_folder = Path(source).is_dir()
    with Index(None if is_folder else source, **settings(arguments)) as index:
        failed = is_folder and update(index, source, arguments, executor).failures
        yield index, Exit.PARTIAL if failed else Exit.OK


def report(
    arguments: Namespace,
    index: "Index",
    rows: Sequence[Mapping[str, Any]],
    columns: Sequence[str],
    summary: str,
    **facts: Any,
) -> None:
    """Prints the rows as JSON, CSV or text. Each form names the recipe."""
    recipe = f"{index.recipe}{', re-ranked' if arguments.rerank else ''}"
    if arguments.json:
        about = {"recipe": index.recipe.name, "settings": asdict(index.recipe), "rerank": arguments.rerank}
        console.print_json({**about, **facts, "results": rows})
        return
    if arguments.csv:
        console.print_csv([*columns, "recipe"], ([*(row[key] for key in columns), recipe] for row in rows))
    else:
        for row in rows:
            print(
                "\t".join(
                    f"{row[key]:.4f}" if key == "score" else console.printable(row[key]) for key in columns
                )
            )
    accuracy = f", {facts['accuracy']:.1%} right" if "accuracy" in facts else ""
    if not arguments.quiet:
        console.say(f"{summary}{accuracy} (SSNR {recipe})")
