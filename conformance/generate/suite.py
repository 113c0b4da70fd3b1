"""Gathers every file of the suite, and writes its manifest."""

import json
from dataclasses import asdict
from pathlib import Path

import bkmref
from bkmref.conformance import manifest
from bkmref.conformance.manifest import VALID, Entry, digest, to_pam
from conformance.generate import classic, container, encoder, layered, lossless, ssnr
from conformance.generate.cases import Case

FOLDER = Path(__file__).resolve().parents[1]
GENERATED = ("valid", "invalid", "encoder", "ssnr")  # folders that hold nothing else
MAX_STORED_PIXELS = 2**16  # bytes of PAM. A larger picture has only its SHA-256
INDEX = "index/version-1.db"  # kept as it was written, since SQLite's bytes vary with its version
VECTOR_CLAUSES = {"ssnr/vectors.json": [f"7.{number}" for number in range(1, 8)], INDEX: ["7.8"]}
ERRORS = {
    "invalid": bkmref.InvalidFileError,
    "unsupported": bkmref.UnsupportedError,
    "over a limit": bkmref.LimitError,
}


def build() -> dict[str, bytes]:
    """Each file's content, by its path in the suite's folder."""
    vectors, encoded = encoder.vectors(FOLDER)
    vectors |= {f"ssnr/{path}": data for path, data in ssnr.vectors().items()}
    files, entries = dict(vectors), []
    cases = [*container.cases(), *layered.cases(), *classic.cases(), *lossless.cases(), *encoded]
    for case in sorted(cases, key=lambda case: (case.kind != VALID, case.path)):
        if case.path in files:
            raise ValueError(f"two files are named {case.path}")
        files[case.path] = case.data
        pixels_sha256 = pixels = None
        if case.kind == VALID:
            picture = to_pam(bkmref.decode(case.data))
            pixels_sha256 = digest(picture)
            if len(picture) <= MAX_STORED_PIXELS:
                files[pixels := case.path.removesuffix("bkm") + "pam"] = picture
        else:
            _check_refusal(case)
        needs = [case.profile, "lzma"] if case.lzma else [case.profile]
        facts = case.profile, case.kind, case.about, case.clauses.split(), needs
        entries.append(asdict(Entry(case.path, digest(case.data), *facts, pixels_sha256, pixels)))
    listed = [
        {"path": path, "sha256": digest(data), "clauses": VECTOR_CLAUSES.get(path, [])}
        for path, data in sorted([*vectors.items(), (INDEX, (FOLDER / INDEX).read_bytes())])
    ]
    lists = (",\n".join(map(json.dumps, records)) for records in (entries, listed))  # a line for each file
    text = '{{"format": {}, "files": [\n{}\n], "vectors": [\n{}\n]}}\n'.format(manifest.FORMAT, *lists)
    return files | {manifest.NAME: text.encode()}


def committed() -> dict[str, bytes]:
    paths = [
        *FOLDER.glob(manifest.NAME),
        *(path for name in GENERATED for path in FOLDER.glob(f"{name}/**/*.*")),
    ]
    return {path.relative_to(FOLDER).as_posix(): path.read_bytes() for path in paths}


def _check_refusal(case: Case) -> None:
    """The decoder must stumble over the fault that the file was made for, and not over another."""
    clause = case.clauses.split()[0]
    try:
        bkmref.decode(case.data)
    except ERRORS[case.kind] as error:
        # Errors about a file's size name no clause.
        silent = {
            "1.3": bkmref.TruncatedFileError,
            "5.4": bkmref.TruncatedFileError,
            "2.6": bkmref.LimitError,
        }
        if f"clause {clause})" not in str(error) and type(error) is not silent.get(clause):
            raise ValueError(f"{case.path} should break clause {clause}") from error
    else:
        raise ValueError(f"{case.path} is not refused")
