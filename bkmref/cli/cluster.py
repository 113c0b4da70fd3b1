"""Sorts pictures into groups of look-alikes, by spectral clustering of their SSNR scores."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bkmref.cli import collection, console, options
from bkmref.cli.console import UsageError

EXAMPLES = """
bkmref cluster photos.db -k 12
bkmref cluster textures/ -k 20 --csv > groups.csv
bkmref cluster faces/ --labels
"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="COLLECTION", help=collection.SOURCE_HELP)
    parser.add_argument(
        "-k", "--clusters", type=int, metavar="N", help="groups to make (default with --labels: one a label)"
    )
    parser.add_argument(
        "--labels", action="store_true", help="measure accuracy, with subfolders as the labels"
    )
    collection.configure(parser)


def run(arguments: Namespace) -> int:
    from bkmref.similarity.collection import check_clusters, cluster, matched_accuracy, subfolder_labels
    from bkmref.similarity.index import find_pictures

    if arguments.clusters is None and not arguments.labels:
        raise UsageError(
            "say how many groups to make with -k, or take that from the subfolders with --labels"
        )
    if Path(arguments.source).is_dir():  # before the work of learning it
        check_clusters(arguments.clusters or 1, len(find_pictures(arguments.source)))
    with (
        options.executor(arguments) as executor,
        collection.opened(arguments.source, arguments, executor) as (index, code),
    ):
        labels = subfolder_labels(index.paths()) if arguments.labels else {}
        count = len(set(labels.values())) if arguments.clusters is None else arguments.clusters
        with console.progress_bar("scoring", quiet=arguments.quiet) as progress:
            choices = {"rerank": arguments.rerank, "seed": index.recipe.seed, "threads": arguments.threads}
            groups = cluster(index, count, **choices, executor=executor, progress=progress)
        rows = [{"cluster": groups[path], "file": path} for path in sorted(groups, key=groups.__getitem__)]
        facts = (
            {"accuracy": matched_accuracy([*map(groups.__getitem__, labels)], [*labels.values()])}
            if labels
            else {}
        )
        summary = f"{len(rows)} pictures in {len(set(groups.values()))} clusters"
        collection.report(arguments, index, rows, ("cluster", "file"), summary, **facts)
    return code
