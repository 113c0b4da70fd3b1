"""Lists the pictures that look most like a query, best first, with their SSNR scores."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bkmref.cli import collection, options
from bkmref.cli.console import UsageError

EXAMPLES = """
bkmref search query.jpg photos.db
bkmref search query.jpg photos/ -n 20 --sheet matches.png
bkmref search query.jpg photos.db --json
"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", help="a picture, or - for standard input")
    parser.add_argument("source", metavar="COLLECTION", help=collection.SOURCE_HELP)
    parser.add_argument(
        "-n", "--count", type=int, default=8, metavar="N", help="matches to list (default: 8)"
    )
    parser.add_argument("--exhaustive", action="store_true", help="score every picture, not a shortlist")
    parser.add_argument("--sheet", metavar="OUT.png", help="draw the query and its matches")
    options.add(parser, "--force", "--frame")
    collection.configure(parser)


def run(arguments: Namespace) -> int:
    from bkmref import images
    from bkmref.arguments import check_integer
    from bkmref.similarity.collection import contact_sheet
    from bkmref.similarity.entry import learn_entry
    from bkmref.similarity.index import MAX_MATCHES

    check_integer("--count", arguments.count, 1, MAX_MATCHES)
    if arguments.sheet == options.PIPE:
        raise UsageError("--sheet needs the name of a file")
    if arguments.sheet:
        options.check_output(arguments.sheet, [arguments.query, arguments.source], arguments.force)
    pixels = options.read_picture(arguments.query, arguments).pixels
    with (
        options.executor(arguments) as executor,
        collection.opened(arguments.source, arguments, executor) as (index, code),
    ):
        with options.naming(arguments.query):
            query = learn_entry(pixels, index.recipe)
        choices = {name: getattr(arguments, name) for name in ("exhaustive", "rerank", "threads")}
        matches = index.search(query, arguments.count, **choices)
        if arguments.sheet:
            options.check_output(arguments.sheet, [match.path for match in matches], arguments.force)
            images.write(Path(arguments.sheet), contact_sheet(pixels, matches))
        rows = [{"rank": rank, "score": score, "file": path} for rank, (path, score) in enumerate(matches, 1)]
        summary = f"the nearest {len(rows)} of {len(index)} pictures"
        collection.report(arguments, index, rows, ("rank", "score", "file"), summary, query=arguments.query)
    return code
