"""Learns each picture in some folders and their subfolders, and keeps what it learnt in one SQLite file.

Run it again after pictures come, go or change: it does only those. It can be stopped at any time.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from bkmref.cli import collection, console, options
from bkmref.cli.console import Exit, UsageError

EXAMPLES = """
bkmref index photos/ photos.db
bkmref index photos/ scans/ all.db --colour
bkmref index photos/ photos.db --scheduler tcp://10.0.0.5:8786
"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", metavar="FOLDER", help="a folder of pictures")
    parser.add_argument("index", metavar="INDEX", help="the file to make or bring up to date")
    collection.configure(parser, rerank=False)


def run(arguments: Namespace) -> int:
    from bkmref.similarity.collection import Index

    for folder in arguments.folders:
        if not Path(folder).is_dir():
            raise UsageError(f"{folder} is not a folder; give folders of pictures first, then the index file")
    if Path(arguments.index).is_dir():
        raise UsageError(f"{arguments.index} is a folder; name the index file last, such as photos.db")
    with (
        options.executor(arguments) as executor,
        Index(arguments.index, create=True, **collection.settings(arguments)) as index,
    ):
        updates = [collection.update(index, folder, arguments, executor) for folder in arguments.folders]
        counts = {
            name: sum(getattr(each, name) for each in updates) for name in ("learnt", "unchanged", "removed")
        }
        failed = [path for each in updates for path in each.failures]
        fields = {"index": arguments.index, "recipe": str(index.recipe), "pictures": len(index), **counts}
    if arguments.json:
        console.print_json(
            fields | {"recipe": index.recipe.name, "settings": asdict(index.recipe), "failed": failed}
        )
    elif arguments.csv:
        console.print_csv([*fields, "failed"], [[*fields.values(), len(failed)]])
    elif not arguments.quiet:
        line = "{index}: {pictures} pictures; {learnt} learnt, {unchanged} unchanged, {removed} removed"
        console.say(f"{line.format(**fields)}, {len(failed)} failed (SSNR {index.recipe})")
    return Exit.PARTIAL if failed else Exit.OK
