"""Finds the stored pictures nearest to a query: a shortlist from sketches, and then exact scores."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from bkmref.parallel import map_threads
from bkmref.similarity import tasks
from bkmref.similarity.entry import Entry
from bkmref.similarity.matrix import score_matrix
from bkmref.similarity.model import EPSILON, Floats, scores, snr_at_scale
from bkmref.similarity.store import Sketches, Store, Stored, entry_crc32

SHORTLIST = 100  # pictures scored exactly, at the least
NARROWING = 8  # each scale's sketches keep one candidate in this many, and the last keep the shortlist
RERANKED = 40  # best pictures whose neighbours are compared, at the least
SCORED_TOGETHER = 8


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
    ids: Iterable[int] = store.ids()
    if not exhaustive and store.count() > size:
        ids = sorted({*_shortlist(store, query, size), *store.copies(query, size)})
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


def _shortlist(store: Store, query: Entry, size: int) -> list[int]:
    """The coarse scale tells more, so it goes first, and only its best are read at the fine one."""
    earlier: dict[int, float] | None = None
    for scale in reversed(range(len(query.sketches))):
        keep = size * NARROWING**scale
        parts: list[Floats] = []  # rows of loss, distance in colour and id
        for batch in store.sketches(scale, None if earlier is None else list(earlier)):
            loss = _loss(batch, query, scale, store)
            if earlier is not None:
                loss += [earlier[number] for number in batch.ids.tolist()]
            parts.append(np.stack([loss, _distance(batch.colours, query), batch.ids], axis=1))
            if len(parts) > 64:
                parts = [_least(parts, keep)]
        earlier = {int(number): loss for loss, _, number in _least(parts, keep).tolist()}
    return list(earlier or ())


def _loss(batch: Sketches, query: Entry, scale: int, store: Store) -> Floats:
    """An estimate of what one scale takes from a score of 1."""
    sketch = query.sketches[scale]
    forth = snr_at_scale(sketch.patches[None], batch.dictionaries, store.recipe)[0]
    back = snr_at_scale(batch.patches, sketch.dictionary[None], store.recipe)[:, 0]
    lost = (sketch.own_snr - forth) + (batch.sketch_snrs - back)
    return lost / (query.model.own_snr + batch.model_snrs + EPSILON)


def _least(parts: list[Floats], count: int) -> Floats:
    rows = np.concatenate([np.empty((0, 3)), *parts])
    return rows[np.lexsort(rows.T[::-1])[:count]]


def _distance(colours: Floats, query: Entry) -> Floats:
    return np.square(colours - query.colour).sum(axis=-1)
