"""A numcodecs codec, with the id "bkm". Each chunk of a Zarr array becomes an ordinary .bkm file."""

import math
from typing import Any

import numpy as np
from numcodecs import register_codec
from numcodecs.abc import Codec
from numcodecs.compat import ensure_contiguous_ndarray, ensure_ndarray, ndarray_copy

from bkmref import codec
from bkmref.arguments import Pixels, check_choice, check_integer, check_number
from bkmref.errors import ArgumentError


class BKM(Codec):  # type: ignore[misc]
    """Compresses chunks of uint8 or uint16: exactly, unless `quality` or `min_psnr` is given.

    A last axis of 2 to 4 is the channels, if two more stand before it. Any further axes stack pictures
    one below another. `threads` is for each chunk, and is not stored with the array.
    """

    codec_id = "bkm"

    def __init__(
        self,
        quality: float | None = None,
        *,
        min_psnr: float | None = None,
        lossless: bool | None = None,
        effort: int = 4,
        tune: str = "psnr",
        threads: int | None = None,
    ) -> None:
        if (quality is not None) + (min_psnr is not None) + bool(lossless) > 1:
            raise ArgumentError("give one of quality, min_psnr and lossless")
        self.quality = None if quality is None else check_number("quality", quality, 0, 100)
        self.min_psnr = codec.check_targets(None, min_psnr)[1]
        self.lossless = quality is None and min_psnr is None if lossless is None else bool(lossless)
        self.effort = check_integer("effort", effort, 1, 9)
        self.tune = check_choice("tune", tune, codec.TUNES)
        self._threads = threads

    def encode(self, buf: Any) -> bytes:
        chunk = ensure_ndarray(buf)
        if not chunk.dtype.isnative:  # Zarr takes what `decode` returns as bytes of the array's type
            raise ArgumentError(
                f"the array's type must have this machine's byte order, not {chunk.dtype.str}"
            )
        if chunk.flags.f_contiguous and not chunk.flags.c_contiguous:  # and as being in the array's order
            chunk = chunk.T
        settings = {
            name: value for name, value in self.get_config().items() if name != "id" and value is not None
        }
        return codec.encode(_as_picture(chunk), threads=self._threads, **settings)

    def decode(self, buf: Any, out: Any = None) -> Any:
        pixels = np.ascontiguousarray(codec.decode(ensure_contiguous_ndarray(buf), threads=self._threads))
        return pixels if out is None else ndarray_copy(pixels, out)


def _as_picture(chunk: Pixels) -> Pixels:
    shape = chunk.shape
    while len(shape) > 2 and shape[-1] == 1:
        shape = shape[:-1]
    row = shape[-2:] if len(shape) > 2 and shape[-1] <= 4 else shape[-1:]
    return chunk.reshape(-1, *row or [1]) if math.prod(shape) else chunk


register_codec(BKM)
