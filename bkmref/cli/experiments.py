"""Reruns the four experiments of the SSNR paper, and prints the results beside the published ones.

DATA must hold att/, with a subfolder for each person's faces, and brodatz/, with a file for each texture.
On the full sets the paper recipe scores over half a million pairs, which takes minutes.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bkmref.cli import collection, console, options
from bkmref.cli.console import Exit

EXAMPLES = """
bkmref experiments data/ --plot recall.svg
bkmref experiments data/ --recipe fast --json
"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="the folder that holds att/ and brodatz/")
    parser.add_argument("--recipe", choices=("fast", "paper"), help="run this one alone (default: both)")
    parser.add_argument("--plot", metavar="OUT.svg", help="draw recall against the number retrieved")
    options.add(parser, "--force")
    collection.add_formats(parser)


def run(arguments: Namespace) -> int:
    from bkmref.output import check_output, write_file
    from bkmref.study import ssnr_experiments

    if arguments.plot:
        check_output(arguments.plot, force=arguments.force)
    recipes = [arguments.recipe] if arguments.recipe else ["paper", "fast"]
    with (
        options.executor(arguments) as executor,
        console.progress_bar("scoring", quiet=arguments.quiet) as progress,
    ):
        results = ssnr_experiments.run(
            Path(arguments.data), recipes, threads=arguments.threads, executor=executor, progress=progress
        )
    table = ssnr_experiments.table(results)
    if arguments.json:
        console.print_json({name: vars(result) for name, result in results.items()})
    elif arguments.csv:
        console.print_csv(table.columns, table.rows)
    else:
        print(table.markdown())
    if arguments.plot:
        write_file(arguments.plot, ssnr_experiments.plot(results).encode())
    return Exit.OK
