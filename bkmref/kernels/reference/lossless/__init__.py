"""The samples of one tile, to and from a rANS stream, in the two modes that have one.

A tile is an array (rows, columns, planes). `table_of[group, context]` picks a row of `frequencies`.
Encoding has two steps, with the choice of tables between them: `analyse_*` gives a tile's *symbols* in the
order of the stream, and `counts[group, context, token]`; `write_*` turns the symbols into a stream.
A symbol is `(32 * group + context) << 16 | number`.
"""

from bkmref.kernels.reference.lossless.drawn import analyse_drawn, decode_drawn, write_drawn
from bkmref.kernels.reference.lossless.linear import analyse_linear, decode_linear, write_linear

__all__ = ["analyse_drawn", "analyse_linear", "decode_drawn", "decode_linear", "write_drawn", "write_linear"]
