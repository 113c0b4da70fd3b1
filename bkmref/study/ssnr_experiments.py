"""The four experiments of Guha, Ward and Aboulnasr, on the AT&T faces and the Brodatz textures."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bkmref import images
from bkmref.arguments import Pixels
from bkmref.errors import ArgumentError, Error
from bkmref.similarity import ssnr_matrix, tasks
from bkmref.similarity.collection import subfolder_labels
from bkmref.similarity.index import find_pictures
from bkmref.similarity.model import Floats
from bkmref.similarity.prepare import prepare, resize, with_channels
from bkmref.similarity.recipe import RECIPES
from bkmref.similarity.tasks import Indices
from bkmref.splitmix import random_numbers
from bkmref.study.measure import Table

SPLITS, SEEDS = 100, 20
FACE_EXAMPLES, FACE_NEIGHBOURS = 7, 3
TEXTURE_EXAMPLES, TEXTURE_NEIGHBOURS = 3, 1
TILE, TILES_ACROSS = 128, 3
RELEVANT = TILES_ACROSS**2 - 1
MOST_RETRIEVED = 50


class Figure(NamedTuple):
    """In percent."""

    mean: float
    deviation: float | None = None

    def __str__(self) -> str:
        return f"{self.mean:.1f}" + ("" if self.deviation is None else f" ± {self.deviation:.1f}")


@dataclass(frozen=True)
class Result:
    face_recognition: Figure | None = None
    face_clustering: Figure | None = None
    texture_classification: Figure | None = None
    recall_at_8: Figure | None = None
    recall_curve: tuple[float, ...] = ()
    """For 1, 2, 3 and more textures retrieved."""


PUBLISHED = {
    "SSNR, published": Result(Figure(98.3), Figure(79.7, 3.4), Figure(86.3), Figure(75.9)),
    "correlation, published": Result(face_clustering=Figure(68.5, 2.8)),
}


def run(data: Path, recipes: Iterable[str], **choices: Any) -> dict[str, Result]:
    """The published results, then ours. `choices` are `ssnr_matrix`'s threads, executor and progress."""
    faces, people = _faces(data / "att")
    tiles, textures = _textures(data / "brodatz")
    results = PUBLISHED | {"correlation": Result(face_clustering=_clustering(_correlations(faces), people))}
    for recipe in recipes:
        matrices = [
            ssnr_matrix(pictures, recipe=recipe, clip=False, **choices) for pictures in (faces, tiles)
        ]
        for name, (of_faces, of_tiles) in {
            recipe: matrices,
            f"{recipe}, re-ranked": map(tasks.rerank, matrices),
        }.items():
            curve = _recall_curve(of_tiles, textures)
            results[name] = Result(
                _classification(of_faces, people, FACE_EXAMPLES, FACE_NEIGHBOURS),
                _clustering(of_faces, people),
                _classification(of_tiles, textures, TEXTURE_EXAMPLES, TEXTURE_NEIGHBOURS),
                Figure(curve[RELEVANT - 1]),
                curve,
            )
    return results


def table(results: Mapping[str, Result]) -> Table:
    return Table(
        f"Percent correct: mean ± standard deviation over {SPLITS} splits, or {SEEDS} seeds for clustering",
        ["Measure", "AT&T 3-NN", "AT&T clustering", "Brodatz 1-NN", "Brodatz recall at 8"],
        [
            [name, *(figure and str(figure) for figure in [*vars(result).values()][:4])]
            for name, result in results.items()
        ],
    )


def plot(results: Mapping[str, Result]) -> str:
    """An SVG of recall against the number retrieved, with the one point that the paper gives in figures."""

    def x(retrieved: float) -> float:
        return round(60 + 440 * retrieved / MOST_RETRIEVED, 1)

    def y(recall: float) -> float:
        return round(290 - 2.7 * recall, 1)

    def text(left: float, top: float, words: object, anchor: str = "middle") -> str:
        return f'<text x="{left}" y="{top}" text-anchor="{anchor}">{words}</text>'

    parts = ["<title>Brodatz retrieval</title>", '<rect width="520" height="340" fill="#fff"/>']
    for recall in range(0, 101, 20):
        parts += [f'<path d="M60 {y(recall)}H500" stroke="#ddd"/>', text(52, y(recall) + 4, recall, "end")]
    parts += [text(x(retrieved), 308, retrieved) for retrieved in range(0, MOST_RETRIEVED + 1, 10)]
    parts += [
        text(280, 330, "Number retrieved"),
        f'<g transform="rotate(-90)">{text(-155, 20, "Mean recall, %")}</g>',
    ]
    top = 190
    for name, result in results.items():
        if result.recall_curve:
            points = " ".join(
                f"{x(count)},{y(recall)}" for count, recall in enumerate(result.recall_curve, 1)
            )
            colour = "#c2570c" if name.startswith("paper") else "#1e64be"
            dashes = "none" if name in RECIPES else "5"
            pen = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'
            parts.append(f'<path d="M{points} M330,{top}h25" {pen}/>')
        elif result.recall_at_8:
            spots = (x(RELEVANT), y(result.recall_at_8.mean)), (342, top)
            parts += [f'<circle cx="{left}" cy="{down}" r="3"/>' for left, down in spots]
        else:
            continue
        parts.append(text(364, top + 4, name, "start"))
        top += 18
    size = 'viewBox="0 0 520 340" width="520" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])


def _faces(folder: Path) -> tuple[list[Pixels], Indices]:
    labels = subfolder_labels(find_pictures(folder))
    names, people, counts = np.unique([*labels.values()], return_inverse=True, return_counts=True)
    if counts.min() <= FACE_EXAMPLES:
        raise ArgumentError(f"{folder / names[counts.argmin()]} must hold more than {FACE_EXAMPLES} faces")
    faces = [_grey(path)[..., 0] for path in labels]
    if len({face.shape for face in faces}) > 1:
        raise ArgumentError(f"the faces in {folder} must be of one size, for the correlation baseline")
    return faces, people


def _textures(folder: Path) -> tuple[list[Pixels], Indices]:
    side = TILE * TILES_ACROSS
    tiles: list[Pixels] = []
    for path in find_pictures(folder):
        if min((pixels := _grey(path)).shape[:2]) < side:
            raise ArgumentError(f"{path} is smaller than {side}x{side}")
        rows = np.vsplit(resize(pixels, side, side)[..., 0], TILES_ACROSS)
        tiles += [tile for row in rows for tile in np.hsplit(row, TILES_ACROSS)]
    return tiles, np.arange(len(tiles)) // TILES_ACROSS**2


def _grey(path: Path) -> Pixels:
    try:
        return with_channels(prepare(images.read(path).pixels, RECIPES["paper"]), 1)[0]
    except Error as error:
        raise type(error)(f"{path}: {error}") from None


def _correlations(faces: list[Pixels]) -> Floats:
    rows = np.array([face.ravel() - face.mean() for face in faces])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)
    return rows @ rows.T


def _classification(matrix: Floats, labels: Indices, examples: int, neighbours: int) -> Figure:
    """Each split trains on `examples` of each class, drawn at random, and tests the rest."""
    accuracies = []
    for split in range(SPLITS):
        shuffled = np.lexsort((random_numbers(split, len(labels)), labels))
        place_in_class = np.arange(len(labels)) - labels[shuffled].searchsorted(labels[shuffled])
        known, tested = shuffled[place_in_class < examples], shuffled[place_in_class >= examples]
        nearest = labels[known][tasks.ranking(matrix[np.ix_(tested, known)])[:, :neighbours]]
        accuracies.append(np.mean([*map(tasks.vote, nearest.tolist())] == labels[tested]))
    return _figure(accuracies)


def _clustering(matrix: Floats, labels: Indices) -> Figure:
    embedding = tasks.spectral_embedding(matrix, labels.max() + 1)
    return _figure(
        [tasks.matched_accuracy(tasks.spectral_clusters(embedding, seed), labels) for seed in range(SEEDS)]
    )


def _recall_curve(matrix: Floats, labels: Indices) -> tuple[float, ...]:
    others = tasks.ranking(np.where(np.eye(len(matrix), dtype=bool), -np.inf, matrix))[:, :-1]
    found = (labels[others[:, :MOST_RETRIEVED]] == labels[:, None]).cumsum(axis=1)
    return tuple((100 * found.mean(axis=0) / RELEVANT).tolist())


def _figure(shares: list[Any]) -> Figure:
    return Figure(100 * float(np.mean(shares)), 100 * float(np.std(shares)))
