"""Predicts the MS-SSIM that each codec of a study would give a picture, without encoding it.

The predictor knows only pictures like the study's, and the study's report gives its error.
"""

from argparse import ArgumentParser, Namespace

from bkmref.cli import console, options
from bkmref.cli.console import Exit

EXAMPLES = """
bkmref predict report/ new.png
bkmref predict report/ new.png --rate 0.3 --rate 0.6 --json
"""

RATES = (0.25, 0.5, 1.0, 2.0)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("study", metavar="STUDY", help="the output folder of bkmref study")
    parser.add_argument("picture", metavar="PICTURE", help="a picture, or - for standard input")
    parser.add_argument(
        "--rate", type=float, action="append", metavar="BPP", help="bits a pixel (default: 0.25, 0.5, 1, 2)"
    )
    options.add(parser, "--json", "--frame", "--max-pixels")


def run(arguments: Namespace) -> int:
    from bkmref.study.measure import Table
    from bkmref.study.predictor import predict

    rates = arguments.rate or RATES
    answers = predict(arguments.study, options.read_picture(arguments.picture, arguments).pixels, rates)
    if arguments.json:
        console.print_json({"rates": rates, "ms_ssim": answers})
    else:
        rows = [
            [name, *(None if value is None else f"{value:.4f}" for value in values)]
            for name, values in answers.items()
        ]
        print(Table("Predicted MS-SSIM", ["Codec", *(f"{rate:g} bpp" for rate in rates)], rows).markdown())
    return Exit.OK
