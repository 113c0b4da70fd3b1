"""Writes files so that a full disk or Ctrl-C leaves no partial file, and an older one intact."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from bkmref.errors import ArgumentError

AnyPath = str | os.PathLike[str]


def check_output(path: AnyPath, inputs: Iterable[AnyPath] = (), *, force: bool = False) -> None:
    """Refuses, before the work starts, a path that must not or cannot be written."""
    target = Path(path)
    if target.is_dir():
        raise ArgumentError(f"{path} is a folder; give the name of a file")
    if not target.parent.is_dir():
        raise ArgumentError(f"cannot write {path}: there is no folder {target.parent}")
    if target.is_file():
        if any(os.path.exists(source) and target.samefile(source) for source in inputs):
            raise ArgumentError(f"{path} is the input, which is never overwritten; name another output")
        if not force:
            raise ArgumentError(f"{path} exists; --force replaces it")


def write_file(path: AnyPath, data: bytes, *, modified_ns: int | None = None) -> None:
    """Makes or replaces a file in one step. `modified_ns` sets its date."""
    if os.path.exists(path) and not os.path.isfile(path):  # a device or a named pipe
        Path(path).write_bytes(data)
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".bkmref-{os.urandom(6).hex()}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if modified_ns is not None:
            os.utime(partial, ns=(modified_ns, modified_ns))
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        partial.unlink(missing_ok=True)
