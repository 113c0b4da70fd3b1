"""Shows what .bkm files hold, and checks their checksums, without decoding the pixels."""

from argparse import ArgumentParser, Namespace
from typing import Any

import bkmref
from bkmref.cli import console, options
from bkmref.cli.console import Exit, UsageError

EXAMPLES = """
bkmref info photo.bkm
bkmref info small/*.bkm --json
bkmref info photo.bkm --sheet sheet.png
"""

CHANNELS = {1: "grey", 2: "grey and alpha", 3: "RGB", 4: "RGB and alpha"}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a .bkm file, or - for standard input")
    parser.add_argument(
        "--sheet", metavar="OUT.png", help="draw the file's centres or shapes, and its labels or bits"
    )
    options.add(parser, "--json", "--force")


def run(arguments: Namespace) -> int:
    several = len(arguments.files) > 1
    if arguments.sheet:
        if several or arguments.sheet == options.PIPE:
            raise UsageError("--sheet draws one .bkm file into one named file")
        options.check_output(arguments.sheet, arguments.files, arguments.force)
    code = Exit.OK
    for name in arguments.files:
        try:
            data = options.read_input(name)
            fields = _fields(name, bkmref.info(data))
            if arguments.sheet:
                _draw(data, arguments.sheet)
        except (bkmref.Error, OSError) as error:
            console.warn(console.about(name, error))
            code = Exit.PARTIAL if several else console.exit_code(error)
        else:
            print(console.to_json(fields) if arguments.json else _text(fields))
    return code


def _draw(data: bytes, name: str) -> None:
    from bkmref import images, sheet

    images.write(name, sheet.draw(data))


def _fields(name: str, info: "bkmref.Info") -> dict[str, Any]:
    header = ("profile", "version", "width", "height", "channels", "depth", "size")
    return {
        "file": name,
        **{field: getattr(info, field) for field in header},
        "bits_per_pixel": round(8 * info.size / (info.width * info.height), 4),
        "parts": info.parts,
        "details": info.details,
    }


def _text(fields: dict[str, Any]) -> str:
    rows = {
        "picture": "{width}x{height}, {0}, {depth} bits".format(CHANNELS[fields["channels"]], **fields),
        "profile": "{profile}, version {version}".format(**fields),
        "size": "{size:,} bytes, {bits_per_pixel:.3f} bits a pixel".format(**fields),
        **{f"{name} part": f"{size:,} bytes" for name, size in fields["parts"].items()},
        **{
            name: value if isinstance(value, str) else console.to_json(value)
            for name, value in fields["details"].items()
        },
    }
    width = max(map(len, rows))
    lines = (f"  {name:<{width}}  {value}" for name, value in rows.items())
    return "\n".join([console.printable(fields["file"]), *lines])
