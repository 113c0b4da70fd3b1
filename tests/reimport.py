"""A second, fresh import of bkmref on numpy, perhaps with one file's source changed."""

import os
import re
import sys
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import SourceFileLoader
from pathlib import Path
from unittest.mock import patch

ROOT = Path(__file__).resolve().parents[1]


def changed_source(path, old, new):
    """`old` must occur once. Spaces and line breaks do not count, so that formatting does not matter."""
    pattern = r"\s*".join(map(re.escape, "".join(old.split())))
    source, count = re.subn(pattern, lambda _: new, (ROOT / "bkmref" / path).read_text())
    assert count == 1, f"bkmref/{path} has {old!r} {count} times; bring this mistake up to date"
    return source


@contextmanager
def fresh_decoder(path=None, source=None):
    """Gives a function from a file's bytes to pixels, or to None if the file is refused."""
    get_code = SourceFileLoader.get_code

    def get_changed_code(loader, name):
        if path and Path(loader.path).resolve() == ROOT / "bkmref" / path:
            return compile(source, loader.path, "exec")
        return get_code(loader, name)

    def decode(data):
        try:
            return bkmref.decode(data, threads=1)
        except bkmref.Error:
            return None

    def take_out():
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.split(".")[0] == "bkmref"}

    originals = take_out()
    try:
        with (
            patch.object(SourceFileLoader, "get_code", get_changed_code),
            patch.dict(os.environ, BKM_BACKEND="python"),
        ):
            bkmref = import_module("bkmref")
            yield decode
    finally:
        take_out()
        sys.modules.update(originals)
