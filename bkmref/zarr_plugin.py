"""The numcodecs codec as the serializer of an array in Zarr's format 3, which needs a class of its own."""

import asyncio
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from zarr.abc.codec import ArrayBytesCodec
from zarr.registry import register_codec

from bkmref import numcodecs_plugin
from bkmref.arguments import check_pixels


@dataclass(frozen=True)
class BKM(ArrayBytesCodec):
    """Takes the settings of `bkmref.numcodecs_plugin.BKM`."""

    is_fixed_size = False
    codec: numcodecs_plugin.BKM

    def __init__(self, quality: float | None = None, **settings: Any) -> None:
        object.__setattr__(self, "codec", numcodecs_plugin.BKM(quality, **settings))

    def __hash__(self) -> int:
        return hash(repr(self.codec))

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        configuration = self.codec.get_config()
        return {"name": configuration.pop("id"), "configuration": configuration}

    def validate(self, *, shape: Any, dtype: Any, chunk_grid: Any) -> None:
        check_pixels(np.zeros((1, 1), dtype.to_native_dtype()))

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: Any) -> int:
        raise NotImplementedError  # Zarr's way to say that the size varies

    async def _encode_single(self, chunk: Any, chunk_spec: Any) -> Any:
        pixels = chunk.as_numpy_array()
        pixels = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))
        return chunk_spec.prototype.buffer.from_bytes(await asyncio.to_thread(self.codec.encode, pixels))

    async def _decode_single(self, data: Any, chunk_spec: Any) -> Any:
        pixels = await asyncio.to_thread(self.codec.decode, data.as_numpy_array())
        return chunk_spec.prototype.nd_buffer.from_numpy_array(pixels.reshape(chunk_spec.shape))


register_codec(numcodecs_plugin.BKM.codec_id, BKM)
