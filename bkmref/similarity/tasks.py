"""Ranking, classifying and clustering, from a matrix of scores alone."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from bkmref.arguments import check_integer
from bkmref.clustering import kmeans
from bkmref.similarity.model import Floats
from bkmref.splitmix import random_numbers

Indices = NDArray[np.intp]
Label = TypeVar("Label", bound=Hashable)

SHARED_NEIGHBOURS = 10
KMEANS_STARTS = 10


def ranking(scores: Floats) -> Indices:
    """Each row's columns, best first. The first column wins a tie."""
    return (-scores).argsort(kind="stable")


def vote(neighbours: Sequence[Label]) -> Label:
    """The commonest label of those given nearest first. The nearest breaks a tie."""
    return Counter(neighbours).most_common(1)[0][0]


def rerank(matrix: Floats, neighbours: int = SHARED_NEIGHBOURS) -> Floats:
    """New scores from 0 to 1: half the old one, and half how far two pictures' nearest neighbours agree.

    A picture's nearest neighbour is itself, and nearer ones weigh more.
    """
    count = len(matrix)
    nearest = ranking(np.where(np.eye(count, dtype=bool), np.inf, matrix))[:, :neighbours]
    weights = np.zeros((count, count), np.float32)  # small whole numbers, so that their product is exact
    np.put_along_axis(weights, nearest, np.arange(nearest.shape[1], 0, -1), axis=1)
    shared = (weights @ weights.T).astype(np.float64)
    return (shared / shared[0, 0] + matrix) / 2


def spectral_embedding(matrix: Floats, clusters: int) -> Floats:
    """Ng, Jordan and Weiss: the leading eigenvectors of the normalised scores, in rows of unit length."""
    check_integer("the number of clusters", clusters, 1, len(matrix))
    affinity = matrix.clip(min=0)
    np.fill_diagonal(affinity, 0)
    scale = affinity.sum(axis=1).clip(min=1e-12) ** -0.5
    points = np.linalg.eigh(affinity * scale * scale[:, None]).eigenvectors[:, -clusters:]
    return points / np.linalg.norm(points, axis=1, keepdims=True).clip(min=1e-12)


def spectral_clusters(embedding: Floats, seed: int = 0) -> Indices:
    """The best of several k-means runs. Clusters are numbered in the order of their first pictures."""
    points = np.rint(embedding * 1024).astype(np.int16)
    seeds = random_numbers(check_integer("seed", seed, 0, 2**64 - 1), KMEANS_STARTS)
    starts = (_greedy_start(points, each) for each in seeds.tolist())
    runs = (kmeans(points, len(start), start=start, threads=1) for start in starts)
    labels = min(runs, key=lambda run: run.objective).labels
    _, first, numbers = np.unique(labels, return_index=True, return_inverse=True)
    return first.argsort().argsort()[numbers]


def _greedy_start(points: NDArray[np.int16], seed: int) -> NDArray[np.int16]:
    """k-means++ that draws several points for each centre, and keeps the one that lowers the sum most.

    With one draw, two centres too often start in one of many small clusters.
    """
    exact, clusters = points.astype(np.float64), points.shape[1]
    squares = np.square(exact).sum(axis=1)
    draws = random_numbers(seed, clusters * (2 + clusters.bit_length())).reshape(clusters, -1) / 2.0**64
    distances, chosen = np.full(len(points), 4 * squares.max()), []
    for fractions in draws:
        totals = distances.cumsum()
        tried = totals.searchsorted(fractions * totals[-1])
        after = np.minimum(distances, squares[tried, None] + squares - 2 * exact[tried] @ exact.T)
        best = after.sum(axis=1).argmin()
        chosen.append(tried[best])
        distances = after[best]
    return points[chosen]


def matched_accuracy(clusters: Sequence[int] | Indices, labels: Sequence[Hashable] | Indices) -> float:
    """The share of pictures that are right when each cluster is paired with at most one label, at best."""
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    side = max(len(numbers), int(max(clusters)) + 1)
    counts = np.zeros((side, side), np.int64)
    for cluster, label in zip(clusters, labels, strict=True):
        counts[cluster, numbers[label]] += 1
    return float(counts[best_matching(counts), np.arange(side)].sum() / len(labels))


def best_matching(gains: NDArray[np.int64]) -> Indices:
    """The Hungarian method: the row to pair with each column of a square matrix, for the greatest sum."""
    side = len(gains)
    owner = np.full(side + 1, -1)  # the spare column holds the row that is being placed
    row_price, column_price = np.zeros(side), np.zeros(side + 1)
    for row in range(side):
        owner[side], column = row, side
        slack, previous = np.full(side, np.inf), np.zeros(side, np.intp)
        reached = np.zeros(side + 1, bool)
        while owner[column] >= 0:
            reached[column] = True
            cost = -gains[owner[column]] - row_price[owner[column]] - column_price[:side]
            closer = (cost < slack) & ~reached[:side]
            slack[closer], previous[closer] = cost[closer], column
            column = int(np.where(reached[:side], np.inf, slack).argmin())
            step = slack[column]
            row_price[owner[reached]] += step
            column_price[reached] -= step
            slack -= step
        while column != side:
            owner[column], column = owner[previous[column]], previous[column]
    return owner[:side]
