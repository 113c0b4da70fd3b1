"""The hot loops, and the choice between their numpy and C versions.

`reference/` and `native/` hold the same modules, with the same functions and identical results.
`from bkmref.kernels import layered` gives a stand-in that forwards each call to the backend in use.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from bkmref.errors import Error

INSTRUCTION_SETS = ("plain", "neon", "avx2", "avx512")  # slowest first
Module = TypeVar("Module")

last_isa = "plain"
"""What `variant` said when the caller fetched its kernel. The environment is slow to read."""


@cache
def instruction_sets() -> tuple[str, ...]:
    """The sets that the C module can use on this processor. None, if the module is not built."""
    try:
        bridge = import_module("bkmref.kernels.native.bridge")
    except ImportError:
        return ()
    return tuple(isa for isa in INSTRUCTION_SETS if bridge.supports(isa))


def variant() -> str:
    """The kernels in use: "python", or the instruction set of the C module."""
    global last_isa
    name = _choose(os.environ.get("BKM_BACKEND", ""), os.environ.get("BKM_ISA", ""))
    if name != "python":
        last_isa = name
    return name


def backend() -> str:
    """The backend in use: "python" or "c"."""
    return "python" if variant() == "python" else "c"


@contextmanager
def use(name: str) -> Iterator[None]:
    """Runs the whole process, and those it starts, on "python" or on one instruction set."""
    before = {key: os.environ.get(key, "") for key in ("BKM_BACKEND", "BKM_ISA")}
    os.environ.update({"BKM_BACKEND": name} if name == "python" else {"BKM_BACKEND": "c", "BKM_ISA": name})
    try:
        yield
    finally:
        os.environ.update(before)


def resolve(stand_in: Module) -> Module:
    """The module that a stand-in forwards to now, for a caller that makes many short calls."""
    return _module(backend(), vars(stand_in)["_name"])


@cache
def _choose(backend: str, isa: str) -> str:
    if backend not in ("", "python", "c"):
        raise Error(f"BKM_BACKEND is {backend!r}; it must be 'python' or 'c'")
    if backend == "python" or not (backend or instruction_sets()):
        return "python"
    if not instruction_sets():
        raise Error("BKM_BACKEND is 'c', but the C module is not built; reinstall bkmref with gcc or clang")
    if isa and isa not in instruction_sets():
        raise Error(f"BKM_ISA is {isa!r}; this processor has {', '.join(instruction_sets())}")
    return isa or instruction_sets()[-1]


@cache
def _module(backend: str, name: str) -> Any:
    return import_module(f"{__name__}.{'reference' if backend == 'python' else 'native'}.{name}")


class _Forwarder:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        return getattr(resolve(self), name)


if TYPE_CHECKING:
    from bkmref.kernels.reference import classic as classic
    from bkmref.kernels.reference import kmeans as kmeans
    from bkmref.kernels.reference import layered as layered
    from bkmref.kernels.reference import lossless as lossless
    from bkmref.kernels.reference import metrics as metrics
    from bkmref.kernels.reference import reduction as reduction
    from bkmref.kernels.reference import ssnr as ssnr
else:
    classic, kmeans, layered, lossless, metrics, reduction, ssnr = map(
        _Forwarder, ("classic", "kmeans", "layered", "lossless", "metrics", "reduction", "ssnr")
    )
