"""The loops of the classic profile: blocks, and the context-mixing coder."""

from bkmref.kernels.reference.classic.blocks import cut_blocks as cut_blocks
from bkmref.kernels.reference.classic.blocks import join_blocks as join_blocks
from bkmref.kernels.reference.classic.mixing import Mixer as Mixer
