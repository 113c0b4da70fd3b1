"""Gives each picture the class of most of its nearest examples. Each class's examples are one subfolder."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bkmref.cli import collection, console, options
from bkmref.cli.console import Exit

EXAMPLES = """
bkmref classify unknown.jpg examples/
bkmref classify unsorted/ examples.db -k 1 --csv
bkmref classify test/ train/ --labels
"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("queries", nargs="+", metavar="PICTURE", help="a picture, or a folder of them")
    parser.add_argument("source", metavar="EXAMPLES", help=collection.SOURCE_HELP)
    parser.add_argument("-k", "--neighbours", type=int, default=3, metavar="N", help="that vote (default: 3)")
    parser.add_argument(
        "--labels",
        action="store_true",
        help="measure accuracy, with the pictures' own subfolders as the truth",
    )
    collection.configure(parser)


def run(arguments: Namespace) -> int:
    from bkmref.arguments import check_integer
    from bkmref.similarity.collection import classify, subfolder_labels
    from bkmref.similarity.index import MAX_MATCHES, find_pictures

    check_integer("--neighbours", arguments.neighbours, 1, MAX_MATCHES)
    names = map(Path, arguments.queries)
    paths = [path for name in names for path in (find_pictures(name) if name.is_dir() else [name])]
    truth = subfolder_labels(paths) if arguments.labels else {}
    rows = []
    with (
        options.executor(arguments) as executor,
        collection.opened(arguments.source, arguments, executor) as (index, code),
    ):
        with console.progress_bar("classifying", quiet=arguments.quiet) as progress:
            choices = {"rerank": arguments.rerank, "threads": arguments.threads, "executor": executor}
            for outcome in classify(index, paths, arguments.neighbours, **choices, progress=progress):
                if outcome.error:
                    console.warn(console.about(outcome.item, outcome.error))
                    code = Exit.PARTIAL if len(paths) > 1 else console.exit_code(outcome.error)
                    continue
                label, matches = outcome.result()
                neighbours = [{"file": path, "score": score} for path, score in matches]
                rows.append({"class": label, "file": outcome.item, "neighbours": neighbours})
        right = [row["class"] == truth[row["file"]] for row in rows if truth]
        facts = {"accuracy": sum(right) / len(right)} if right else {}
        if rows or len(paths) > 1:
            summary = f"{len(rows)} classified by {len(index)} examples"
            collection.report(arguments, index, rows, ("class", "file"), summary, **facts)
    return code
