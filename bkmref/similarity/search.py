"""Finds the stored pictures nearest to a query: a shortlist from sketches, and then exact scores."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from bkmref.batch import Outcome, map_items
from bkmref.parallel import map_threads
from bkmref.similarity import tasks
from bkmref.similarity.entry import Entry
from bkmref.similarity.matrix import score_matrix
from bkmref.similarity.model import EPSILON, Floats, scores, snr_at_scale
from bkmref.similarity.recipe import Recipe
from bkmref.similarity.store import Sketches, Store, Stored, entry_crc32

SHORTLIST = 100  # pictures scored exactly, at the least
NARROWING = 8  # each scale's sketches keep one candidate in this many, and the last keep the shortlist
RERANKED = 40  # best pictures whose neighbours are compared, at the least
SCORED_TOGETHER = 16


class Hit(NamedTuple):
    score: float
    """Unclipped."""
    picture: Stored


def nearest(
    store: Store, query: Entry, count: int, exhaustive: bool, rerank: bool, threads: int
) -> list[Hit]:
    """Copies of the query come first, because others can score over 1. Mean colour breaks ties."""
    wanted = max(2 * count, RERANKED) if rerank else count
    size = max(SHORTLIST, 4 * count)
    if exhaustive or store.count() <= size:
        ids: Iterable[int] = store.ids()
    else:
        ids = sorted({*_shortlist(store, query, size, threads), *store.copies(query, size)})
    crc32 = entry_crc32(query)

    def order(score: float, picture: Stored) -> tuple[bool, float, float, bytes]:
        return picture.crc32 != crc32, -score, float(_distance(picture.colour, query)), picture.path

    hits: list[Hit] = []
    for batch in _score(store, query, iter(ids), threads):
        hits = sorted(hits + batch, key=lambda hit: order(*hit))[:wanted]
    if rerank:
        matrix = score_matrix(
            [query.model, *(hit.picture.model for hit in hits)], store.recipe, threads=threads
        )
        shared = tasks.rerank(matrix)[0, 1:].tolist()
        hits = [hits[i] for i in sorted(range(len(hits)), key=lambda i: order(shared[i], hits[i].picture))]
    return hits[:count]


def _score(store: Store, query: Entry, ids: Iterator[int], threads: int) -> Iterator[list[Hit]]:
    def score(pictures: list[Stored]) -> list[Hit]:
        row = scores([query.model], [picture.model for picture in pictures], store.recipe)[0]
        return list(map(Hit, row.tolist(), pictures))

    while pictures := [store.load(number) for number in islice(ids, SCORED_TOGETHER * threads)]:
        yield from map_threads(
            score, [pictures[i::threads] for i in range(min(threads, len(pictures)))], threads
        )


def _shortlist(store: Store, query: Entry, size: int, threads: int) -> list[int]:
    """The coarse scale tells more, so it goes first, and only its best are read at the fine one."""
    losses: dict[int, float] = {}
    for scale in reversed(range(len(query.sketches))):
        keep = size * NARROWING**scale
        batches = store.sketches(scale, list(losses) or None)
        estimate = partial(_estimate, query=query, scale=scale, earlier=losses, recipe=store.recipe)
        # Reading takes as long as scoring, so one more thread is all that helps.
        estimates = (
            map(estimate, batches)
            if threads == 1
            else map(Outcome.result, map_items(estimate, batches, threads=1))
        )
        best = np.empty((0, 3))
        while some := list(islice(estimates, 16)):
            rows = np.concatenate([best, *some])
            best = rows[np.lexsort(rows.T[::-1])[:keep]]
        losses = {int(number): loss for loss, _, number in best.tolist()}
    return list(losses)


def _estimate(batch: Sketches, query: Entry, scale: int, earlier: dict[int, float], recipe: Recipe) -> Floats:
    """For each picture: about what the scales so far take from a score of 1, its distance and its id."""
    sketch = query.sketches[scale]
    forth = snr_at_scale(sketch.patches[None], batch.dictionaries, recipe)[0]
    back = snr_at_scale(batch.patches, sketch.dictionary[None], recipe)[:, 0]
    lost = (sketch.own_snr - forth) + (batch.sketch_snrs - back)
    loss = lost / (query.model.own_snr + batch.model_snrs + EPSILON)
    if earlier:
        loss += [earlier[number] for number in batch.ids.tolist()]
    return np.stack([loss, _distance(batch.colours, query), batch.ids], axis=1)


def _distance(colours: Floats, query: Entry) -> Floats:
    return np.square(colours - query.colour).sum(axis=-1)
