"""Finds the pictures in a folder."""

import os
import re
from pathlib import Path

from bkmref.output import AnyPath

# Some of these cannot be read. They are listed all the same, so that a batch reports them as not done.
SUFFIXES = re.compile(
    r"\.(bkm|a?png|jpe?g|jpe|jfif|mpo|gif|tiff?|webp|bmp|p[abgnpf]m|avif|jp2|j2k|jpx|tga|qoi|ico|psd|pcx|sgi"
    r"|hei[cf]|jxl|exr|fits?|dng|cr[23]|nef|arw|orf|raf|rw2)",
    re.IGNORECASE,
)
SIGNATURES = re.compile(
    rb"\x89BKM|\x89PNG|\xff\xd8\xff|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF....WEBP|BM....\0\0\0\0|qoif"
    rb"|P[1-6]\s+(#|\d+\s)|P7\n[#A-Z]|....ftyp(avif|heic)|....jP  |\xff\x4f\xff\x51",
    re.DOTALL,
)


def find(folder: AnyPath) -> list[Path]:
    """The files in a folder and its subfolders that are named or start like pictures, sorted.

    Hidden files and folders are passed over, and so is a link back to a folder that is being listed.
    """
    return _find(Path(folder), frozenset())


def _find(folder: Path, above: frozenset[Path]) -> list[Path]:
    if (real := folder.resolve()) in above:
        return []
    pictures = []
    for name in sorted(os.listdir(folder)):
        path = folder / name
        if name.startswith("."):
            continue
        if path.is_dir():
            try:
                pictures += _find(path, above | {real})
            except OSError:  # reading it as a picture will report it, and spare the rest
                pictures.append(path)
        elif _is_picture(path):
            pictures.append(path)
    return pictures


def _is_picture(path: Path) -> bool:
    if path.exists() and not path.is_file():  # reading a named pipe would wait for ever
        return False
    if SUFFIXES.fullmatch(path.suffix):
        return True
    try:
        with path.open("rb") as file:
            return bool(SIGNATURES.match(file.read(32)))
    except OSError:
        return False
