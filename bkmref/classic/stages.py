"""Clauses 5.6 and 5.7: the two lossless stages. Each turns the arrays of clause 5.4 into the stream."""

import lzma
import math
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np

from bkmref.classic.layout import MEANS, Values
from bkmref.fields import Reader
from bkmref.kernels import classic as kernel
from bkmref.kernels.reference.classic.mixing import Plane
from bkmref.parallel import spans

VALUES_PER_BYTE = 2**15  # more than either stage can pack (clause 5.4)
STEP = 2**16  # values or bytes in one call, so that Ctrl-C is soon answered


@dataclass(frozen=True)
class Array:
    """Clause 5.4: centres, of four axes, or labels, of two. Every value is under `limit`."""

    shape: tuple[int, ...]
    limit: int
    tier: int

    @property
    def is_labels(self) -> bool:
        return len(self.shape) == 2

    @property
    def size(self) -> int:
        """The values that are stored. Where only 0 is possible, none is."""
        return math.prod(self.shape) if self.limit > 1 else 0

    @property
    def value_bytes(self) -> int:
        return -(-(self.limit - 1).bit_length() // 8)

    @property
    def is_signed(self) -> bool:
        """Whether `limit // 2` stands for 0."""
        return not self.is_labels and self.tier != MEANS


def payload(arrays: Sequence[Array], values: Sequence[Values]) -> bytes:
    """Clause 5.6.1: what LZMA compresses."""
    pieces = []
    for array, numbers in zip(arrays, values, strict=True):
        if array.is_signed:
            signed = numbers - array.limit // 2
            numbers = signed << 1 ^ signed >> 31
        pieces += [(numbers >> 8 * byte).astype(np.uint8).tobytes() for byte in range(array.value_bytes)]
    return b"".join(pieces)


def write_lzma(arrays: Sequence[Array], values: Sequence[Values]) -> bytes:
    return compress(payload(arrays, values))


def compress(data: bytes) -> bytes:
    compressor = lzma.LZMACompressor(lzma.FORMAT_RAW, filters=_filters(len(data)))
    pieces = [compressor.compress(data[start:stop]) for start, stop in spans(len(data), STEP)]
    return b"".join([*pieces, compressor.flush()])


def read_lzma(arrays: Sequence[Array], reader: Reader) -> list[Values]:
    data = _decompress(reader, sum(array.size * array.value_bytes for array in arrays))
    values, position = [], 0
    for array in arrays:
        numbers = np.zeros(array.shape, np.int32) if array.size else _zeros(array)
        for byte in range(array.value_bytes):
            digits = np.frombuffer(data, np.uint8, array.size, position).reshape(array.shape)
            numbers |= np.left_shift(digits, 8 * byte, dtype=np.int32) if byte else digits
            position += array.size
        if array.size and numbers.max() >= array.limit:
            name = "a label" if array.is_labels else "a centre's value"
            raise reader.invalid(f"{name} is {numbers.max()}, not under {array.limit}", "5.6.1")
        values.append((numbers >> 1 ^ -(numbers & 1)) + array.limit // 2 if array.is_signed else numbers)
    return values


def write_cm(arrays: Sequence[Array], values: Sequence[Values]) -> bytes:
    coder = kernel.Mixer(_table_bits(arrays), None)
    planar = [v if a.is_labels else np.moveaxis(v, 3, 0).copy() for a, v in zip(arrays, values, strict=True)]
    pieces = [coder.encode(plane, *span) for plane in _planes(arrays, planar) for span in _steps(plane)]
    digits = np.concatenate([np.zeros(1, np.uint16), *pieces, coder.finish()])
    low, carries = (int.from_bytes(part.astype(np.uint8).tobytes()) for part in (digits, digits >> 8))
    return (low + (carries << 8)).to_bytes(len(digits))


def read_cm(arrays: Sequence[Array], reader: Reader) -> list[Values]:
    stream = np.frombuffer(reader.data[reader.position :], np.uint8)
    _read_start(reader)
    coder = kernel.Mixer(_table_bits(arrays), stream)
    shapes = (a.shape if a.is_labels else (a.shape[3], *a.shape[:3]) for a in arrays)
    planar = [np.empty(s, np.int32) if a.size else _zeros(a) for a, s in zip(arrays, shapes, strict=True)]
    for plane in _planes(arrays, planar):
        for span in _steps(plane):
            reader.take("stream", coder.decode(plane, *span))
    if coder.code:
        raise reader.invalid("code does not end at 0", "5.5")
    reader.finish("5.5")
    return [v if a.is_labels else np.moveaxis(v, 0, 3).copy() for a, v in zip(arrays, planar, strict=True)]


def _read_start(reader: Reader) -> None:
    """Clause 5.5."""
    reader.within("the stream's first byte", reader.unsigned("stream"), 0, 0, "5.5")
    if reader.unsigned("stream", 4) == 2**32 - 1:
        raise reader.invalid("code starts at 2^32 - 1", "5.5")


def _filters(payload_size: int) -> list[dict[str, int]]:
    """Clause 5.6.2. A dictionary as large as the payload is as good as any larger one."""
    dictionary = 1 << min(max(payload_size.bit_length(), 12), 23)
    return [{"id": lzma.FILTER_LZMA1, "preset": 9, "dict_size": dictionary, "lc": 4, "lp": 0, "pb": 0}]


def _decompress(reader: Reader, size: int) -> bytearray:
    """Memory grows with what the stream really holds, and not with what the header claims."""
    _read_start(copy(reader))
    decompressor = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=_filters(size))
    data = bytearray()
    while not decompressor.eof and len(data) <= size:
        piece = (
            reader.take("stream", min(max(reader.remaining, 1), STEP)) if decompressor.needs_input else b""
        )
        try:
            data += decompressor.decompress(piece, min(size + 1 - len(data), 2**24))
        except lzma.LZMAError:
            raise reader.invalid("the LZMA stream is damaged", "5.6.2") from None
    if len(data) != size:
        raise reader.invalid(
            f"the payload does not have the {size} bytes that the settings call for", "5.6.2"
        )
    reader.position -= len(decompressor.unused_data)
    reader.finish("5.5")
    return data


def _table_bits(arrays: Sequence[Array]) -> int:
    return min(sum(array.size for array in arrays).bit_length() + 6, 22)


def _planes(arrays: Sequence[Array], planar: Sequence[Values]) -> Iterator[Plane]:
    """Clause 5.7.1. Centres come with their channels as the first axis."""
    guide = None
    for array, values in zip(arrays, planar, strict=True):
        if not array.is_labels:
            count, rows, columns, _ = array.shape
            channels = list(values.reshape(-1, count * rows, columns))
            period = rows if rows * columns > 1 else count
            for channel, before in zip(channels, [None, *channels], strict=False):
                yield Plane(channel, before, array.limit, period, array.tier)
        elif array.size:
            fits = guide is not None and guide.shape == values.shape
            yield Plane(values, guide if fits else None, array.limit, len(values), 3 + array.tier)
            guide = values


def _steps(plane: Plane) -> list[tuple[int, int]]:
    return spans(plane.values.size, STEP)


def _zeros(array: Array) -> Values:
    return np.broadcast_to(np.int32(0), array.shape)
