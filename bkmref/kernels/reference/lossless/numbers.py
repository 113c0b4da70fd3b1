"""Clause 6.5: numbers as tokens and raw bits, and residuals as numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bkmref.lossless.constants import CONTEXTS, PRECISION, TOKEN_BASE, TOKEN_BITS, TOKENS


def fold(residual: Any, depth: int) -> Any:
    """Residuals 0, -1, 1, -2 ... modulo 2**depth as the numbers 0, 1, 2, 3 ..."""
    half = 1 << depth - 1
    residual = (residual + half) % (2 * half) - half
    return 2 * abs(residual) - (residual < 0)


def unfold(number: Any) -> Any:
    return number >> 1 ^ -(number & 1)


def count_tokens(symbols: NDArray[np.uint32], groups: int) -> NDArray[np.uint32]:
    counts = np.bincount((symbols >> 16) * TOKENS + _tokens(symbols), minlength=groups * CONTEXTS * TOKENS)
    return counts.reshape(groups, CONTEXTS, TOKENS).astype(np.uint32)


def symbol_steps(
    symbols: NDArray[np.uint32], table_of: NDArray[np.uint8], frequencies: NDArray[np.uint16]
) -> NDArray[np.int64]:
    """For each symbol, two steps for `rans.encode`: its token, and its raw bits, which may be none."""
    table, token = table_of.reshape(-1)[symbols >> 16], _tokens(symbols)
    starts = frequencies.cumsum(1, np.int64) - frequencies
    token_step = starts[table, token], frequencies[table, token], PRECISION
    bits_step = (symbols & 0xFFFF) - TOKEN_BASE[token], 1, TOKEN_BITS[token]
    return np.stack(np.broadcast_arrays(*token_step, *bits_step), 1).reshape(-1, 2, 3)


def _tokens(symbols: NDArray[np.uint32]) -> NDArray[np.int64]:
    return TOKEN_BASE.searchsorted(symbols & 0xFFFF, "right") - 1
