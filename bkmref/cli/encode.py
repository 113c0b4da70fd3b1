"""Compresses pictures to .bkm. It reads PNM, PAM and BKM, and with Pillow whatever Pillow does."""

import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from bkmref.cli import conversion, options
from bkmref.cli.console import UsageError

EXAMPLES = """
bkmref encode photo.jpg                        writes photo.bkm
bkmref encode photo.jpg small.bkm -q 50
bkmref encode photo.jpg --max-bytes 100k
bkmref encode scan.tif --lossless --metadata all
bkmref encode photos/ --output-dir small/
bkmref encode photo.png -p 5 -k 8              the classic profile
bkmref encode photo.png --profile classic --min-psnr 30
cat photo.png | bkmref encode - > photo.bkm
"""

TARGETS = ("max_bytes", "min_psnr")
SETTINGS = {
    "layered": ("quality", "effort", "tune", "book", *TARGETS),
    "classic": (
        *("block", "clusters", "mean_clusters", "separate_channels", "mean_block", "region"),
        *("algorithm", "coder", "seed", *TARGETS),
    ),
    "lossless": ("lossless", "effort", "max_bytes"),
}


def configure(parser: ArgumentParser) -> None:
    conversion.configure(parser)
    options.add(parser, "--frame")
    parser.add_argument(
        "--metadata",
        choices=("icc", "all", "none"),
        default="icc",
        help="keep the colour profile (default); that with Exif, GPS position included, and XMP; or nothing",
    )
    parser.add_argument("--profile", choices=SETTINGS, help="default: layered")

    # A setting that is not given stays out of the namespace, so the defaults are the library's.
    add = parser.add_argument_group("size and quality", argument_default=SUPPRESS).add_argument
    add("-q", "--quality", type=float, metavar="Q", help="0 to 100, much like JPEG's (default: 75)")
    add("-e", "--effort", type=int, metavar="E", help="1 (fastest) to 9 (smallest) (default: 4)")
    add("--tune", choices=("balanced", "psnr", "ssim"), help="the measure to favour (default: balanced)")
    add(
        "--max-bytes", type=_byte_count, metavar="N", help="the best file of at most N bytes, as 80000 or 80k"
    )
    add("--min-psnr", type=float, metavar="DB", help="the smallest file of at least this PSNR")
    add("--lossless", action="store_true", help="keep every sample exactly, at 8 or 16 bits")
    add("--book", metavar="FILE", help="use, and carry in the file, a book from `bkmref train`")

    about = "Each of these selects the classic profile. A size or PSNR target takes the place of p and k."
    add = parser.add_argument_group("classic profile", about, argument_default=SUPPRESS).add_argument
    add("-p", "--block", type=int, metavar="P", help="the side of a block, 1 to 32 (default: 5)")
    add("-k", "--clusters", type=int, metavar="K", help="centres for the blocks, up to 65536 (default: 50)")
    add("--mean-clusters", type=int, metavar="K", help="centres for the block means (default: 256)")
    add("--separate-channels", action="store_true", help="cluster each channel apart")
    add("--mean-block", type=int, metavar="P", help="cut the block means into blocks again")
    add("--region", type=int, metavar="SIDE", help="cluster each square of SIDE pixels apart")
    add("--algorithm", choices=("hartigan-wong", "lloyd"), help="default: hartigan-wong")
    add("--coder", choices=("lzma", "cm"), help="the lossless stage (default: lzma)")
    add("--seed", type=int, metavar="N", help="for k-means++ (default: 0)")


def run(arguments: Namespace) -> int:
    conversion.settle_paths(arguments)
    settings: dict[str, Any] = _settings(arguments) | {
        "metadata": arguments.metadata,
        "frame": arguments.frame,
        "max_pixels": arguments.max_pixels,
        "measure": arguments.json or not arguments.quiet,
    }
    if arguments.output_dir:
        from bkmref.bulk import encode_files

        return conversion.convert_many(arguments, partial(encode_files, **settings))
    from bkmref.convert import encode_file
    from bkmref.images.folders import SUFFIXES

    # `encode *.png --force`, in a folder of two, must not write the first over the second.
    suffix = Path(arguments.output or "").suffix.lower()
    if suffix != ".bkm" and SUFFIXES.fullmatch(suffix):
        raise UsageError(
            f"the output {arguments.output} should end in .bkm; several inputs need --output-dir"
        )
    return conversion.convert_one(arguments, partial(encode_file, **settings), ".bkm", _summary)


def _settings(arguments: Namespace) -> dict[str, Any]:
    """The profile and its settings. One that would have no effect is an error."""
    given = {
        name: getattr(arguments, name) for names in SETTINGS.values() for name in names if name in arguments
    }
    classic = any(name in SETTINGS["classic"] and name not in TARGETS for name in given)
    profile = arguments.profile or (
        "lossless" if "lossless" in given else "classic" if classic else "layered"
    )
    flags = {name: "--" + name.replace("_", "-") for name in given}
    if stray := [flags[name] for name in given if name not in SETTINGS[profile]]:
        raise UsageError(f"{stray[0]} does not apply to the {profile} profile")
    if len(rivals := [flags[name] for name in ("quality", *TARGETS) if name in given]) > 1:
        raise UsageError(f"give {rivals[0]} or {rivals[1]}, not both")
    if rivals and (chosen := [flags[name] for name in ("block", "clusters") if name in given]):
        raise UsageError(
            f"{rivals[0]} chooses the block size and clusters; give --profile classic, not {chosen[0]}"
        )
    if "book" in given:
        given["book"] = Path(given["book"]).read_bytes()
    return given | ({"lossless": True} if profile == "lossless" else {"profile": profile})


def _byte_count(text: str) -> int:
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([km]?)b?", text.lower())):
        raise ArgumentTypeError(f"{text!r} is not a size such as 80000, 80k or 1.5M")
    return round(float(match[1]) * {"": 1, "k": 10**3, "m": 10**6}[match[2]])


def _summary(report: dict[str, Any]) -> str:
    text = "{width}x{height}, {size:,} bytes, ratio {ratio:.1f}:1, {bits_per_pixel:.3f} bits a pixel, "
    text += "lossless" if report["profile"] == "lossless" else "PSNR {psnr:.2f} dB"
    if report["profile"] == "classic":
        text += ", p={block} k={clusters}"
    return text.format(**report)
