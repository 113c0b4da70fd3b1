"""The only file that touches cffi. It checks each array's type and layout, so that C can trust them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bkmref import kernels
from bkmref.kernels.native._kernels import ffi, lib

_C_ARRAYS = {
    np.dtype(f"{sign}int{bits}"): ffi.typeof(f"{sign}int{bits}_t[]")
    for sign in ("", "u")
    for bits in (8, 16, 32, 64)
} | {np.dtype(np.float32): ffi.typeof("float[]"), np.dtype(np.float64): ffi.typeof("double[]")}


def supports(isa: str) -> bool:
    return bool(lib.processor_has(isa.encode())) and any(name.endswith(f"_{isa}") for name in dir(lib))


def call(kernel: str, *arguments: Any) -> Any:
    """Calls a kernel of the instruction set in use, without the GIL. Arrays go as pointers, None as NULL."""
    return getattr(lib, f"{kernel}_{kernels.variant()}")(*map(_to_c, arguments))


def struct(name: str, **fields: Any) -> Any:
    """A pointer to a C struct. The caller keeps the arrays among `fields` alive for as long as it is used."""
    return ffi.new(f"{name} *", {field: _to_c(value) for field, value in fields.items()})


def expect_shape(array: NDArray[Any], *shape: int) -> None:
    if array.shape != shape:
        raise ValueError(f"a kernel needs an array of shape {shape}, not {array.shape}")


def _to_c(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        # cffi refuses a buffer that is not contiguous, and a pointer whose type is not the prototype's.
        return ffi.from_buffer(_C_ARRAYS[value.dtype], value)
    return ffi.NULL if value is None else value
