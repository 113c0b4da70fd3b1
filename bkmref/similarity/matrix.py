"""The score of two pictures, and of every pair of many."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import combinations_with_replacement
from math import isqrt
from typing import Any

import numpy as np

from bkmref.batch import Progress, map_items
from bkmref.errors import Error
from bkmref.parallel import map_threads, spans, thread_count
from bkmref.similarity.model import Floats, Model, learn, scores
from bkmref.similarity.recipe import Recipe, resolve


def ssnr(
    a: Any, b: Any, *, recipe: str | Recipe = "paper", threads: int | None = None, **settings: Any
) -> float:
    """How alike two pictures of any sizes are: above 0, and 1 for a picture with itself.

    `recipe` is "paper" or "fast". `settings` change its patch, atoms, sparsity, iterations,
    training_patches, test_patches, seed, size, colour or frames. With frames > 1, `a` and `b` are stacks.
    """
    recipe = resolve(recipe, **settings)
    first, second = map_threads(partial(learn, recipe=recipe), [a, b], thread_count(threads))
    return min(scores([first], [second], recipe).item(), 1.0)


def ssnr_matrix(
    images: Iterable[Any],
    *,
    recipe: str | Recipe = "paper",
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    clip: bool = True,
    **settings: Any,
) -> Floats:
    """`ssnr` of every pair, with each picture learnt once. The work runs on `executor`, if there is one.

    A few scores pass 1, and are clipped; rank by those of `clip=False`. `progress` counts the pictures
    learnt, and then starts again for the blocks of pairs.
    """
    recipe = resolve(recipe, **settings)
    models: list[Model] = []
    learner = partial(learn, recipe=recipe)
    for outcome in map_items(learner, images, executor=executor, threads=threads, progress=progress):
        if isinstance(outcome.error, Error):
            raise type(outcome.error)(f"picture {len(models)}: {outcome.error}")
        models.append(outcome.result())
    matrix = score_matrix(models, recipe, threads=threads, executor=executor, progress=progress)
    return matrix.clip(max=1, out=matrix) if clip else matrix


def score_matrix(
    rows: Sequence[Model],
    recipe: Recipe,
    columns: Sequence[Model] | None = None,
    *,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Floats:
    """The unclipped scores of `rows` with `columns`, or with each other."""
    side = _block_side(recipe, len(rows), threads)
    row_spans = [slice(*span) for span in spans(len(rows), side)]
    if columns is None:
        blocks = list(combinations_with_replacement(row_spans, 2))
        pairs = [(rows[down], None if down == across else rows[across]) for down, across in blocks]
    else:
        blocks = [(down, slice(*span)) for down in row_spans for span in spans(len(columns), side)]
        pairs = [(rows[down], columns[across]) for down, across in blocks]
    matrix = np.empty((len(rows), len(rows if columns is None else columns)))
    scorer = partial(_score_block, recipe=recipe)
    outcomes = map_items(scorer, pairs, executor=executor, threads=threads, progress=progress)
    for outcome, (down, across) in zip(outcomes, blocks, strict=True):
        matrix[down, across] = outcome.result()
        if columns is None:
            matrix[across, down] = outcome.result().T
    return matrix


def _score_block(pair: tuple[Sequence[Model], Sequence[Model] | None], recipe: Recipe) -> Floats:
    rows, columns = pair
    return scores(rows, columns or rows, recipe)


def _block_side(recipe: Recipe, count: int, threads: int | None) -> int:
    """Pictures along a block's side: few enough to end in well under a second, and to busy each thread."""
    products = (
        len(recipe.scales) * recipe.test_patches * recipe.atoms * (recipe.length + 2 * recipe.sparsity**2)
    )
    return max(1, min(isqrt(2**34 // products), 32, count // (2 * isqrt(thread_count(threads)))))
