"""SSNR on folders of pictures: an index to search, and clustering and classification over it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bkmref.arguments import check_integer
from bkmref.batch import Outcome, Progress, map_items
from bkmref.errors import ArgumentError, LimitError
from bkmref.similarity import tasks
from bkmref.similarity.contact_sheet import contact_sheet
from bkmref.similarity.entry import content, learn_entry
from bkmref.similarity.index import MAX_MATCHES, Index, Match, Update
from bkmref.similarity.matrix import score_matrix
from bkmref.similarity.tasks import matched_accuracy

__all__ = [
    "Index",
    "Match",
    "Update",
    "Verdict",
    "classify",
    "cluster",
    "contact_sheet",
    "matched_accuracy",
    "subfolder_labels",
]

MAX_CLUSTERED = 10_000  # every pair is scored, and all the models and several matrices are in memory


class Verdict(NamedTuple):
    label: str
    neighbours: list[Match]


def cluster(
    index: Index,
    clusters: int,
    *,
    rerank: bool = False,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> dict[Path, int]:
    """Each picture's cluster, by spectral clustering of the scores of all pairs."""
    check_clusters(clusters, len(index))
    models = index.models()
    matrix = score_matrix(
        [*models.values()], index.recipe, threads=threads, executor=executor, progress=progress
    )
    embedding = tasks.spectral_embedding(tasks.rerank(matrix) if rerank else matrix, clusters)
    return dict(zip(models, tasks.spectral_clusters(embedding, seed).tolist(), strict=True))


def check_clusters(clusters: int, pictures: int) -> None:
    if pictures > MAX_CLUSTERED:
        raise LimitError(f"there are {pictures} pictures, and at most {MAX_CLUSTERED} can be clustered")
    if check_integer("the number of clusters", clusters, 1, MAX_CLUSTERED) > pictures:
        raise ArgumentError(f"{clusters} clusters are more than the {pictures} pictures")


def classify(
    index: Index,
    pictures: Sequence[Any],
    neighbours: int = 3,
    *,
    rerank: bool = False,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Iterator[Outcome[Any, Verdict]]:
    """For each of some pixels or files, the class of most of its nearest pictures, or else its error.

    The indexed pictures must be in one subfolder a class. The nearest picture breaks a tie.
    """
    check_integer("neighbours", neighbours, 1, MAX_MATCHES)
    labels = subfolder_labels(index.paths())
    learner, contents = partial(learn_entry, recipe=index.recipe), map(content, pictures)
    learnt = map_items(
        learner, contents, executor=executor, threads=threads, progress=progress, total=len(pictures)
    )
    for outcome, picture in zip(learnt, pictures, strict=True):
        if outcome.error:
            yield Outcome(picture, error=outcome.error)
        else:
            matches = index.search(outcome.value, neighbours, rerank=rerank, threads=threads)
            yield Outcome(picture, Verdict(tasks.vote([labels[match.path] for match in matches]), matches))


def subfolder_labels(paths: Iterable[Path]) -> dict[Path, str]:
    """Each picture's class: the name of its subfolder in the deepest folder that holds them all."""
    folders = {path: path.absolute().parent for path in paths}
    if len(set(folders.values())) < 2:
        raise ArgumentError("the pictures must be in two or more subfolders, one for each class")
    root = Path(os.path.commonpath([*folders.values()]))
    for path, folder in folders.items():
        if folder == root:
            raise ArgumentError(f"{path} has no class; move it into its class's subfolder")
    return {path: folder.relative_to(root).parts[0] for path, folder in folders.items()}
