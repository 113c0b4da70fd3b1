"""The suite's list of files, and what must become of each."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from bkmref.arguments import Pixels
from bkmref.errors import Error
from bkmref.images import pnm

NAME = "manifest.json"
FORMAT = 1
VALID = "valid"


@dataclass(frozen=True)
class Entry:
    """One file. Paths are relative to the suite's folder."""

    path: str
    sha256: str
    profile: str
    kind: str  # "valid", or why it must be refused: "invalid", "unsupported" or "over a limit"
    about: str
    clauses: list[str]
    needs: list[str]  # what a decoder may leave out: the profile, and perhaps "lzma"
    pixels_sha256: str | None = None  # of the picture as `to_pam` writes it
    pixels: str | None = None  # that PAM file, unless it is large


@dataclass(frozen=True)
class Suite:
    folder: Path
    entries: list[Entry]

    def read(self, path: str, sha256: str | None) -> bytes:
        data = (self.folder / path).read_bytes()
        if digest(data) != sha256:
            raise Error(f"the suite is damaged: {self.folder / path} does not have the SHA-256 in {NAME}")
        return data


def load(folder: Path) -> Suite:
    """Checks every file against its SHA-256, so that no decoder is blamed for a damaged suite."""
    if not (folder / NAME).is_file():
        raise Error(f"{folder} has no {NAME}; name the conformance/ folder of bkmref's source")
    try:
        content = json.loads((folder / NAME).read_bytes())
        if content["format"] != FORMAT:
            raise Error(f"{folder / NAME} has format {content['format']}; this bkmref reads format {FORMAT}")
        suite = Suite(folder, [Entry(**fields) for fields in content["files"]])
        for entry in suite.entries:
            suite.read(entry.path, entry.sha256)
            if entry.pixels:
                suite.read(entry.pixels, entry.pixels_sha256)
    except (ValueError, KeyError, TypeError) as error:
        raise Error(f"{folder / NAME} is not the suite's manifest: {error}") from None
    return suite


def to_pam(pixels: Pixels) -> bytes:
    return pnm.write(pixels.reshape(*pixels.shape[:2], -1), pam=True)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
