"""Converts many files and folders into one folder, on all cores or on an executor, and resumably."""

import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from bkmref import batch, container, convert, images, output
from bkmref.batch import Progress
from bkmref.errors import ArgumentError, Error
from bkmref.images import formats
from bkmref.output import AnyPath
from bkmref.parallel import thread_count

Inputs = AnyPath | Iterable[AnyPath]


@dataclass(frozen=True)
class Result:
    """What became of one file. `status` is "written", "skipped" (it was done before) or "failed"."""

    source: Path
    target: Path
    status: str
    report: dict[str, Any] = field(default_factory=dict)
    error: Error | OSError | None = None


@dataclass(frozen=True)
class _Job:
    source: Path
    target: Path
    stamp: int
    content: bytes | OSError | None = None  # read here, for a worker that may not see these disks


def encode_files(
    inputs: Inputs,
    output_dir: AnyPath,
    *,
    force: bool = False,
    executor: Executor | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> list[Result]:
    """Encodes pictures, and those in folders, into `output_dir`. A bad file does not stop the others.

    `settings` are those of `convert.encode_file`. A second run skips what the first finished, and only
    `force` replaces a file.
    """
    if isinstance(settings.get("book"), str | os.PathLike):
        settings["book"] = Path(settings["book"]).read_bytes()
    convert.check_settings(**settings)
    pairs = _plan(inputs, Path(output_dir), ".bkm", lambda path: not _is_bkm(path))
    return _run(partial(convert.encode_file, **settings), pairs, force, executor, threads, progress)


def decode_files(
    inputs: Inputs,
    output_dir: AnyPath,
    *,
    format: str = "png",
    force: bool = False,
    executor: Executor | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> list[Result]:
    """The reverse of `encode_files`. `settings` are those of `convert.decode_file`."""
    pairs = _plan(inputs, Path(output_dir), f".{formats.extension(format)}", _is_bkm)
    return _run(
        partial(convert.decode_file, format=format, **settings), pairs, force, executor, threads, progress
    )


def _is_bkm(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(32)
    except OSError:
        start = b""
    named = path.suffix.lower() == ".bkm" and not images.folders.SIGNATURES.match(start)
    return named or start.startswith(container.SIGNATURE)


def _plan(inputs: Inputs, folder: Path, suffix: str, wanted: Callable[[Path], bool]) -> dict[Path, Path]:
    """Each source's target. Subfolders are kept, and several input folders each keep their own name."""
    paths = [Path(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    if folder.exists() and not folder.is_dir():
        raise ArgumentError(f"{folder} is not a folder")
    names: dict[Path, Path] = {}
    for path in paths:
        if path.is_dir():
            top = Path(path.resolve().name if len(paths) > 1 else "")
            names |= {found: top / found.relative_to(path) for found in images.find(path) if wanted(found)}
        else:
            names[path] = Path(path.name)
    if not names:
        raise ArgumentError(f"there is nothing to convert to {suffix} in {', '.join(map(str, paths))}")

    def key(name: Path) -> str:
        return str(name).casefold()  # many disks ignore case

    claims = Counter(key(name.with_suffix(suffix)) for name in names.values())
    pairs, taken = {}, set()
    for source, name in names.items():
        stem = name.stem if claims[key(name.with_suffix(suffix))] == 1 else name.name  # a.png.bkm, a.jpg.bkm
        target, number = name.with_name(stem + suffix), 1
        while key(target) in taken:
            number += 1
            target = name.with_name(f"{stem}.{number}{suffix}")
        taken.add(key(target))
        pairs[source] = folder / target
    return pairs


def _run(
    function: "partial[convert.Converted]",
    pairs: dict[Path, Path],
    force: bool,
    executor: Executor | None,
    threads: int | None,
    progress: Progress | None,
) -> list[Result]:
    results, jobs = {}, []
    sources = {os.path.realpath(source) for source in pairs}
    settings = repr(sorted(item for item in function.keywords.items() if item[0] != "measure"))
    for source, target in pairs.items():
        try:
            if os.path.realpath(target) in sources:
                raise ArgumentError(f"{target} is an input, which is never overwritten")
            stamp = _stamp(source, settings)
            if not force and target.exists() and target.stat().st_mtime_ns == stamp:
                results[source] = Result(source, target, "skipped")
            else:
                jobs.append(_Job(source, target, stamp))
        except (Error, OSError) as error:
            results[source] = Result(source, target, "failed", error=error)
    cores = thread_count(threads)
    work = partial(_convert, partial(function, threads=1 if executor else max(1, cores // max(1, len(jobs)))))
    items = _with_contents(jobs) if executor else jobs
    for outcome in batch.map_items(
        work, items, executor=executor, threads=cores, progress=progress, total=len(jobs)
    ):
        job = outcome.item
        try:
            results[job.source] = _store(job, outcome.result(), force)
        except (Error, OSError) as error:
            results[job.source] = Result(job.source, job.target, "failed", error=error.with_traceback(None))
    return [results[source] for source in pairs]


def _stamp(source: Path, settings: str) -> int:
    """The date for a result: its source's to the second, with a hash of how it was made as microseconds.

    A file with that date is finished work. Any other that is in the way is compared byte for byte, so a
    disk with coarser dates makes resuming slower, and never wrong.
    """
    status = source.stat()
    origin = ascii((os.path.realpath(source), status.st_size, status.st_mtime_ns, settings))
    return status.st_mtime_ns // 10**9 * 10**9 + (1 + zlib.crc32(origin.encode()) % 999_999) * 1000


def _with_contents(jobs: list[_Job]) -> Iterator[_Job]:
    for job in jobs:
        try:
            yield replace(job, content=job.source.read_bytes())
        except OSError as error:
            yield replace(job, content=error)


def _convert(function: Callable[[bytes], convert.Converted], job: _Job) -> convert.Converted:
    if isinstance(job.content, OSError):
        raise job.content
    return function(job.source.read_bytes() if job.content is None else job.content)


def _store(job: _Job, converted: convert.Converted, force: bool) -> Result:
    if job.target.exists() and not force:
        if job.target.read_bytes() != converted.data:
            raise ArgumentError(f"{job.target} exists, from another picture or settings; --force replaces it")
        return Result(job.source, job.target, "skipped")
    job.target.parent.mkdir(parents=True, exist_ok=True)
    output.write_file(job.target, converted.data, modified_ns=job.stamp)
    return Result(job.source, job.target, "written", converted.report)
