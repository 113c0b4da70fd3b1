"""The numbers and tables of chapter 6. csrc/lossless/tile.h has those that C needs."""

import numpy as np

MIN_TILE_SIDE = 32
MAX_TILE_PIXELS = 2**20
MAX_STATES = 64
MODES = ("flat", "stored", "linear", "drawn")
FLAT, STORED, LINEAR, DRAWN = range(len(MODES))

CHANNELS = {1: [0], 3: [1, 0, 2]}  # the channel that each plane is, by the number of planes: green is first
NEIGHBOURS = ((1, 0), (0, 1), (1, 1), (1, -1), (0, 2), (2, 0))  # (up, left) of N, W, NW, NE, WW and NN

PRECISION = 12
CONTEXTS = 32
CALM_CONTEXT = 31  # in group 0 of a drawn tile
TOKENS = 64
TOKEN_BITS = np.array([0 if token < 16 else token // 4 - 2 for token in range(TOKENS)])
TOKEN_BASE = np.array([token if token < 16 else 4 + token % 4 for token in range(TOKENS)]) << TOKEN_BITS
# What each `share` byte stands for: a floating-point number with a mantissa of three bits.
SHARES = np.array([share if share < 8 else 8 + share % 8 << share // 8 - 1 for share in range(256)])
