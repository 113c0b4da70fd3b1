"""SSNR, the similarity measure of Guha, Ward and Aboulnasr, and its uses (docs/similarity.md).

What works on folders is in `bkmref.similarity.collection`.
"""

from bkmref.similarity.matrix import ssnr as ssnr
from bkmref.similarity.matrix import ssnr_matrix as ssnr_matrix
from bkmref.similarity.recipe import Recipe as Recipe
from bkmref.similarity.sparse import ksvd as ksvd
from bkmref.similarity.sparse import omp as omp
