"""The only file that touches cffi. It checks each array's type and layout, so that C can trust them."""

from collections.abc import Iterable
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
_ARRAY, _NULL, _pointer = np.ndarray, ffi.NULL, ffi.from_buffer


def supports(isa: str) -> bool:
    return bool(lib.processor_has(isa.encode())) and any(name.endswith(f"_{isa}") for name in dir(lib))


def call(kernel: str, *arguments: Any) -> Any:
    """Calls a kernel of the instruction set in use, without the GIL. Arrays go as pointers, None as NULL."""
    return getattr(lib, f"{kernel}_{kernels.last_isa}")(*_to_c(arguments))


def register_record(dtype: np.dtype[Any], name: str) -> None:
    """Lets arrays of a structured type go to C, as arrays of the struct that has its layout."""
    assert dtype.itemsize == ffi.sizeof(name)
    _C_ARRAYS[dtype] = ffi.typeof(f"{name}[]")


def struct(name: str, **fields: Any) -> Any:
    """A pointer to a C struct. The caller keeps the arrays among `fields` alive for as long as it is used."""
    return ffi.new(f"{name} *", dict(zip(fields, _to_c(fields.values()), strict=True)))


def expect_shape(array: NDArray[Any], *shape: int) -> None:
    if array.shape != shape:
        raise ValueError(f"a kernel needs an array of shape {shape}, not {array.shape}")


def _to_c(values: Iterable[Any]) -> list[Any]:
    # cffi refuses a buffer that is not contiguous, and a pointer whose type is not the prototype's.
    return [
        value
        if type(value) is int  # most are, and this is the quickest test
        else _pointer(_C_ARRAYS[value.dtype], value)
        if isinstance(value, _ARRAY)
        else _NULL
        if value is None
        else value
        for value in values
    ]
