"""Finds the stored pictures nearest to a query: a shortlist from sketches, and then exact scores."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from bkmref.parallel import map_threads, spans
from bkmref.similarity import tasks
from bkmref.similarity.entry import OUTLINE, Entry, at_area
from bkmref.similarity.matrix import score_matrix
from bkmref.similarity.model import EPSILON, Floats, scores, snr_at_scale
from bkmref.similarity.store import Store, Stored, entry_crc32

CANDIDATES = 1200  # kept by their outlines, at the least
FIRST_ROUND, LATER_ROUNDS = 64, 32  # candidates scored exactly before each look at whether to go on
MISSES = 1 / 80  # the share of the true best that may be expected among the candidates left unscored
RERANKED = 40  # best pictures whose neighbours are compared, at the least
SCORED_TOGETHER = 16


class Hit(NamedTuple):
    score: float
    """Unclipped."""
    picture: Stored


def nearest(
    store: Store, query: Entry, count: int, exhaustive: bool, rerank: bool, threads: int
) -> list[Hit]:
    """A query far from the collection's usual size, such as a thumbnail, is tried at that size too."""
    hits = _nearest(store, query, count, exhaustive, rerank, threads)
    usual, area = min(store.mean_area(), store.recipe.size**2), query.samples[..., 0].size
    if hits and hits[0].score < 1 and usual > 0 and not usual / 2 <= area <= usual * 2:
        others = _nearest(store, at_area(query, usual, store.recipe), count, exhaustive, rerank, threads)
        return max(hits, others, key=lambda found: found[0].score)
    return hits


def _nearest(
    store: Store, query: Entry, count: int, exhaustive: bool, rerank: bool, threads: int
) -> list[Hit]:
    """Copies of the query come first, because others can score over 1. Mean colour breaks ties."""
    wanted = max(2 * count, RERANKED) if rerank else count
    crc32 = entry_crc32(query)
    hits: list[Hit] = []

    def order(score: float, picture: Stored) -> tuple[bool, float, float, bytes]:
        return picture.crc32 != crc32, -score, float(_distance(picture.colour, query)), picture.path

    def consider(ids: Iterable[int]) -> Iterator[float]:
        """Scores some pictures exactly, and keeps the best so far in `hits`."""
        for batch in _score(store, query, iter(ids), threads):
            hits[:] = sorted(hits + batch, key=lambda hit: order(*hit))[:wanted]
            yield from (hit.score for hit in batch)

    first_round = max(FIRST_ROUND, 2 * wanted)
    if exhaustive or store.count() <= first_round:
        deque(consider(store.ids()), maxlen=0)
    else:
        estimates = _shortlist(store, query, max(CANDIDATES, 8 * wanted))
        ids, guesses = list(estimates), np.array([*estimates.values()])
        exact = list(consider(ids[:first_round]))
        while (done := len(exact)) < len(ids) and _misses(guesses, exact, wanted) > MISSES * wanted:
            exact += consider(ids[done : done + LATER_ROUNDS])
        deque(consider(sorted({*store.copies(query, wanted)} - {*ids[: len(exact)]})), maxlen=0)
    if rerank:
        matrix = score_matrix(
            [query.model, *(hit.picture.model for hit in hits)], store.recipe, threads=threads
        )
        shared = tasks.rerank(matrix)[0, 1:].tolist()
        hits = [hits[i] for i in sorted(range(len(hits)), key=lambda i: order(shared[i], hits[i].picture))]
    return hits[:count]


def _misses(guesses: Floats, exact: list[float], wanted: int) -> float:
    """How many unscored candidates may yet be among the best, going by the errors of the latest guesses."""
    done = len(exact)
    errors = exact[done // 2 :] - guesses[done // 2 : done]
    gaps = (sorted(exact)[-wanted] - guesses[done:] - errors.mean() + EPSILON) / (errors.std() + EPSILON / 16)
    return float(((1 - np.tanh(0.9 * gaps)) / 2).sum())  # a logistic tail, which is longer than a normal one


def _score(store: Store, query: Entry, ids: Iterator[int], threads: int) -> Iterator[list[Hit]]:
    def score(pictures: list[Stored]) -> list[Hit]:
        row = scores([query.model], [picture.model for picture in pictures], store.recipe)[0]
        return list(map(Hit, row.tolist(), pictures))

    while pictures := [store.load(number) for number in islice(ids, SCORED_TOGETHER * threads)]:
        parts = [pictures[start:stop] for start, stop in spans(len(pictures), -(-len(pictures) // threads))]
        yield from map_threads(score, parts, threads)


def _shortlist(store: Store, query: Entry, keep: int) -> dict[int, float]:
    """Ids and estimated scores, best first. Outlines choose them, and the larger sketches order them."""
    outlined = _estimates(store, query, OUTLINE, None)
    best = np.empty((0, 3))
    while some := list(islice(outlined, 16)):
        best = _by_loss(np.concatenate([best, *some]))[:keep]
    best = best[best[:, 2].argsort()]
    ids = best[:, 2].astype(int).tolist()
    best[:, 0] = 0
    for scale in store.recipe.scales:
        rows = np.concatenate([*_estimates(store, query, scale, ids)])
        best[:, 0] += rows[:, 0]
    return {int(number): 1 - loss for loss, _, number in _by_loss(best).tolist()}


def _estimates(store: Store, query: Entry, kind: int, ids: list[int] | None) -> Iterator[Floats]:
    """A row a picture: about what this scale takes from a score of 1, its distance in colour, and its id."""
    sketch = query.sketches[kind]
    for batch in store.sketches(kind, ids):
        forth = snr_at_scale(sketch.patches[None], batch.dictionaries, store.recipe)[0]
        back = snr_at_scale(batch.patches, sketch.dictionary[None], store.recipe)[:, 0]
        lost = (sketch.own_snr - forth) + (batch.sketch_snrs - back)
        loss = lost / (query.model.own_snr + batch.model_snrs + EPSILON)
        yield np.stack([loss, _distance(batch.colours, query), batch.ids], axis=1)


def _by_loss(rows: Floats) -> Floats:
    return rows[np.lexsort(rows.T[::-1])]


def _distance(colours: Floats, query: Entry) -> Floats:
    return np.square(colours - query.colour).sum(axis=-1)
