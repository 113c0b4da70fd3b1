"""The encoder's vectors: pictures drawn in integers, options, and the files that must come of them."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import bkmref
from bkmref import container
from bkmref.arguments import Pixels
from bkmref.classic import stages, syntax
from bkmref.conformance.manifest import digest, to_pam
from bkmref.layered.book import STANDARD, standard_book
from conformance.generate.cases import Case
from conformance.generate.dice import Dice

METADATA = {"icc_profile": "a colour profile", "exif": "II*\0\b\0\0\0\0\0\0\0\0\0", "xmp": "<x/>"}
SMALL_CLASSIC = {"block": 4, "clusters": 6, "mean_clusters": 9}
CM = SMALL_CLASSIC | {"coder": "cm"}
# By profile and name: a picture, and options.
VECTORS: dict[str, dict[str, tuple[str, dict[str, Any]]]] = {
    "layered": {
        "default": ("discs", {}),
        "quality-0": ("small", {"quality": 0}),
        "quality-100": ("small", {"quality": 100, "effort": 2}),
        "effort-1": ("discs", {"effort": 1}),
        "effort-9": ("small", {"effort": 9}),
        "tune-psnr": ("small", {"tune": "psnr"}),
        "tune-ssim": ("small", {"tune": "ssim"}),
        "max-bytes": ("small", {"max_bytes": 90, "effort": 2}),
        "min-psnr": ("small", {"min_psnr": 33, "effort": 2}),
        "deep": ("deep", {"effort": 2}),
        "cut-out": ("cut-out", {"effort": 2}),
        "metadata": ("small", {"effort": 1, **METADATA}),
        "book": ("small", {"effort": 2, "book": "encoder/book.bkb"}),
    },
    "classic": {
        "default": ("discs", {}),
        "cm": ("discs", CM),
        "lloyd": ("discs", SMALL_CLASSIC | {"algorithm": "lloyd", "seed": 7}),
        "separate-channels": ("discs", SMALL_CLASSIC | {"separate_channels": True}),
        "mean-block": ("discs", SMALL_CLASSIC | {"mean_block": 2}),
        "region": ("discs", SMALL_CLASSIC | {"region": 20}),
        "max-bytes": ("small", {"coder": "cm", "max_bytes": 120}),
        "min-psnr": ("small", {"coder": "cm", "min_psnr": 24}),
        "deep": ("deep", CM),
        "cut-out": ("cut-out", CM | METADATA),
    },
    "lossless": {name: (name, {"lossless": True}) for name in ("discs", "chart", "deep", "cut-out", "noise")},
}
CLAUSES = {"layered": "4.2 4.9 4.10 4.11", "classic": "5.2 5.8", "lossless": "6.1 6.3"}


def pictures() -> dict[str, Pixels]:
    dice, (y, x) = Dice("pictures"), np.mgrid[:42, :53]
    shading = np.dstack([40 + 3 * x, 200 - 2 * y - x, 60 + x * y // 16])
    shapes = np.zeros_like(shading)
    for _ in range(6):
        disc = (x - dice.integer(0, 40)) ** 2 + (y - dice.integer(0, 30)) ** 2 < dice.integer(30, 200)
        shapes += disc[..., None] * dice.array(-60, 60, 3)
    discs = (shading + shapes + dice.array(-3, 3, *shading.shape)).clip(0, 255)
    alpha = (600 - 5 * ((x - 12) ** 2 + (y - 10) ** 2)).clip(0, 255)[..., None]
    bytewide = {
        "discs": discs,
        "small": discs[8:24, 10:30, 1],
        "chart": (128 + shapes).clip(0, 255),
        "cut-out": np.dstack([discs * (alpha > 0), alpha])[:22, :25],
        "noise": dice.array(0, 255, 9, 9),
    }
    deep = (2000 + 40 * discs[:19, :22]).astype(np.uint16)
    return {name: pixels.astype(np.uint8) for name, pixels in bytewide.items()} | {"deep": deep}


def vectors(folder: Path) -> tuple[dict[str, bytes], list[Case]]:
    """The files under encoder/, and the encoder's output. `folder` has the suite as it was."""
    inputs = pictures()
    files = {f"encoder/{name}.pam": to_pam(pixels) for name, pixels in inputs.items()}
    files["encoder/book.bkb"] = _other_book()
    records, cases = [], []
    for profile, name, picture, options in _listed():
        function = "encode_classic" if profile == "classic" else "encode"
        as_bytes = {
            key: files.get(options[key], options[key].encode())
            for key in ("book", *METADATA)
            if key in options
        }
        data = getattr(bkmref, function)(inputs[picture], **options | as_bytes)
        is_lzma = profile == "classic" and options.get("coder") != "cm"
        case = Case(
            f"encoded-{name}", profile, "valid", CLAUSES[profile], "the encoder's output", data, is_lzma
        )
        # Versions of liblzma pack one payload differently, and any of them will do.
        if is_lzma and (kept := folder / case.path).exists() and _same_but_for_lzma(kept.read_bytes(), data):
            case = replace(case, data=kept.read_bytes())
        cases.append(case)
        records.append(_record(function, picture, options, case.path, case.data))
        if is_lzma:
            records[-1]["payload_sha256"] = digest(_unpacked(data)[-1])
    return files | {"encoder/vectors.json": (json.dumps(records, indent=1) + "\n").encode()}, cases


def _other_book() -> bytes:
    book = standard_book(STANDARD)
    return replace(book, shapes_part=book.families.tobytes() + (-book.shapes).tobytes()).to_bytes()


def _listed() -> Iterator[tuple[str, str, str, dict[str, Any]]]:
    for profile, named in VECTORS.items():
        for name, (picture, options) in named.items():
            yield profile, name, picture, options


def _record(function: str, picture: str, options: dict[str, Any], path: str, data: bytes) -> dict[str, Any]:
    fields = {"function": function, "picture": f"encoder/{picture}.pam", "options": options}
    return fields | {"output": path, "sha256": digest(data)}


def _unpacked(data: bytes) -> tuple[syntax.Contents, dict[str, bytes], bytes]:
    """All that a classic file says, with its payload last."""
    file = container.read(data)
    contents, codebooks = syntax.read(file)
    others = {name: bytes(part.body) for name, part in file.parts.items() if name != "colour"}
    return contents, others, stages.payload(contents.arrays(), syntax.values_of(contents, codebooks))


def _same_but_for_lzma(old: bytes, new: bytes) -> bool:
    try:
        return _unpacked(old) == _unpacked(new)
    except bkmref.Error:
        return False
