"""SSNR beside its peers: sparse coding, learning, finding copies, and the speed of a search."""

import io
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

import numpy as np

from bkmref import images
from bkmref.arguments import Pixels
from bkmref.similarity import ksvd, omp, patches, sparse
from bkmref.similarity.collection import Index
from bkmref.similarity.index import COLLECTION_SIZE
from bkmref.similarity.prepare import Samples, prepare, with_channels
from bkmref.similarity.recipe import RECIPES
from bkmref.study.measure import Table, best_time

PAPER = RECIPES["paper"]
TIMED_PICTURES = 4
MOST_TILES, QUERIES, TOP = 10_000, 20, 8

Contender = tuple[Callable[[], Any], Callable[[Any], float]]
"""What is timed, and how to find the squared error from its result."""


def tables(pictures: list[Pixels]) -> Iterator[Table]:
    """Peers that are not installed are left out. Timings are on one thread, if BLAS is set to one too."""
    pictures = [picture for picture in pictures if min(picture.shape[:2]) >= COLLECTION_SIZE]
    if not pictures:
        return
    yield from sparse_tables(pictures[:: -(-len(pictures) // TIMED_PICTURES)])
    if find_spec("PIL"):
        yield copies_table(pictures)
    with tempfile.TemporaryDirectory() as folder, Index(Path(folder, "tiles.db"), create=True) as index:
        _fill(index, Path(folder), list(islice(tiles(pictures), MOST_TILES)))
        yield search_table(index, QUERIES)


def sparse_tables(pictures: Sequence[Pixels]) -> Iterator[Table]:
    drawn = [patches.draw(_grey(picture), PAPER, 1, PAPER.training_patches) for picture in pictures]
    yield _race("Coding 3000 patches of 64 samples with 8 of 128 atoms", drawn, _coders, 20)
    yield _race("Learning 128 atoms from those patches, in 10 passes", drawn, _learners, 2)


def _race(
    title: str, drawn: list[patches.Rows], enter: Callable[[patches.Rows], dict[str, Contender]], repeats: int
) -> Table:
    times: dict[str, list[float]] = {}
    fits: dict[str, list[float]] = {}
    for rows in drawn:
        energy = np.square(rows, dtype=np.float64).sum()
        for name, (function, squared_error) in enter(rows).items():
            fits.setdefault(name, []).append(10 * np.log10((energy + 1) / (squared_error(function()) + 1)))
            times.setdefault(name, []).append(best_time(function, 1 if name == "scikit-learn" else repeats))
    means = {name: 1000 * geometric_mean(seconds) for name, seconds in times.items()}
    lines = [
        [name, mean, mean / means["bkmref, in SSNR"], f"{fmean(fits[name]):.3f}"]
        for name, mean in means.items()
    ]
    return Table(title, ["", "ms", "Times ours", "SNR, dB"], lines)


def _coders(rows: patches.Rows) -> dict[str, Contender]:
    dictionary = sparse.learn_dictionary(rows, PAPER.atoms, PAPER.sparsity, PAPER.iterations)
    norms = np.linalg.norm(dictionary, axis=1, keepdims=True).clip(min=1)
    signals, atoms = rows.astype(np.float32), dictionary / norms  # the peers need a norm of exactly 1

    def code_error(code: sparse.Code, atoms: Any = atoms) -> float:
        return np.square(
            rows - np.einsum("ij,ijk->ik", code.weights, atoms[code.atoms], dtype=np.float64)
        ).sum()

    def weights_error(weights: Any) -> float:
        return np.square(rows - weights.T @ atoms).sum()

    coders: dict[str, Contender] = {
        "bkmref, in SSNR": (
            partial(sparse.pursue, rows, dictionary, PAPER.sparsity, 1),
            partial(code_error, atoms=dictionary),
        ),
        "bkmref, omp() on float32": (partial(omp, signals, atoms, PAPER.sparsity, threads=1), code_error),
    }
    for dtype in ("float32", "float64") if find_spec("spams") else ():
        columns = np.asfortranarray(rows.T, dtype), np.asfortranarray(atoms.T, dtype)
        # Without `eps`, SPAMS stops early in float32.
        coder = partial(import_module("spams").omp, *columns, L=PAPER.sparsity, eps=0, numThreads=1)
        coders[f"SPAMS, {dtype}"] = coder, weights_error
    if find_spec("sklearn"):
        pursuit, doubles = import_module("sklearn.linear_model").orthogonal_mp, rows.T.astype(np.float64)
        coder = partial(pursuit, atoms.T, doubles, n_nonzero_coefs=PAPER.sparsity, precompute=True)
        coders["scikit-learn"] = coder, weights_error
    return coders


def _learners(rows: patches.Rows) -> dict[str, Contender]:
    """Every dictionary is judged by our own pursuit."""

    def error(atoms: Any) -> float:
        return omp(rows, atoms, PAPER.sparsity).errors.sum()

    sizes = PAPER.atoms, PAPER.sparsity, PAPER.iterations
    learners: dict[str, Contender] = {
        "bkmref, in SSNR": (partial(sparse.learn_dictionary, rows, *sizes), error),
        "bkmref, ksvd() on float32": (partial(ksvd, rows.astype(np.float32), *sizes, threads=1), error),
    }
    for dtype in ("float32", "float64") if find_spec("spams") else ():
        # Mode 3 bounds the atoms for each signal, and a batch of all the signals makes an iteration a pass.
        choices = {"K": PAPER.atoms, "mode": 3, "lambda1": PAPER.sparsity, "iter": PAPER.iterations}
        train = partial(import_module("spams").trainDL, batchsize=len(rows), numThreads=1, verbose=False)
        columns = np.asfortranarray(rows.T / PAPER.level, dtype)
        learners[f"SPAMS, {dtype}"] = partial(train, columns, **choices), lambda atoms: error(atoms.T)
    return learners


def copies_table(pictures: Sequence[Pixels]) -> Table:
    """Each picture's altered copies are searched for among all the pictures. A tie counts as a miss."""
    pillow = import_module("PIL.Image")
    originals = [with_channels(prepare(picture, PAPER), 3)[0] for picture in pictures]
    phash = import_module("imagehash").phash if find_spec("imagehash") else None
    hashes = [phash(pillow.fromarray(pixels)) for pixels in originals] if phash else []
    rows = []
    with tempfile.TemporaryDirectory() as folder, Index() as usual, Index(size=0) as unshrunk:
        _fill(usual, Path(folder), originals)
        unshrunk.update(folder)
        for name, alter in _alterations(pillow).items():
            firsts = np.zeros(3, int)
            for number, pixels in enumerate(originals):
                copy = alter(pillow.fromarray(pixels))
                for column, index in enumerate((usual, unshrunk)):
                    firsts[column] += int(index.search(np.asarray(copy), 1)[0].path.stem) == number
                if phash:
                    distances = np.array([*map(phash(copy).__sub__, hashes)])
                    firsts[2] += (distances <= distances[number]).sum() == 1
            rows.append([name, *firsts[:2].tolist(), int(firsts[2]) if phash else None])
    title = f"Searches that put the original first, of {len(originals)}"
    return Table(title, ["Copy", "bkmref search", "with --size 0", "pHash"], rows)


def _alterations(pillow: Any) -> dict[str, Callable[[Any], Any]]:
    def resize(image: Any, factor: float) -> Any:
        return image.resize([max(8, round(side * factor)) for side in image.size], pillow.Resampling.LANCZOS)

    def recompress(image: Any, quality: int) -> Any:
        image.save(file := io.BytesIO(), "JPEG", quality=quality)
        return pillow.open(file)

    def crop(image: Any, share: float) -> Any:
        """Off centre, as a crop usually is."""
        left, top = 0.3 * (1 - share) * image.width, 0.7 * (1 - share) * image.height
        return image.crop((left, top, left + share * image.width, top + share * image.height))

    return {
        "half size": partial(resize, factor=0.5),
        "thumbnail, 160 pixels long": lambda image: resize(image, 160 / max(image.size)),
        "thumbnail, 80 pixels long": lambda image: resize(image, 80 / max(image.size)),
        "JPEG, quality 20": partial(recompress, quality=20),
        "cropped to 80% of each side": partial(crop, share=0.8),
        "cropped to 60% of each side": partial(crop, share=0.6),
        "cropped to 80%, half size, JPEG 50": lambda image: recompress(resize(crop(image, 0.8), 0.5), 50),
    }


def tiles(pictures: Sequence[Pixels]) -> Iterator[Pixels]:
    """Grey squares that do not overlap, of the size that collections work at."""
    side = COLLECTION_SIZE
    for picture in pictures:
        grey = _grey(picture)[0, ..., 0]
        for row, column in np.ndindex(grey.shape[0] // side, grey.shape[1] // side):
            yield grey[row * side : (row + 1) * side, column * side : (column + 1) * side]


def search_table(index: Index, queries: int) -> Table:
    """Queries are evenly spaced among the indexed files. A query's own file is not counted as a match."""
    paths = index.paths()
    times: dict[bool, list[float]] = {False: [], True: []}
    shares = []
    for path in paths[:: -(-len(paths) // queries)]:
        found: dict[bool, set[Path]] = {}

        def search(exhaustive: bool, path: Path = path, found: dict[bool, set[Path]] = found) -> None:
            matches = index.search(path, TOP + 1, exhaustive=exhaustive, threads=1)
            found[exhaustive] = set([match.path for match in matches if match.path != path][:TOP])

        for exhaustive, seconds in times.items():
            seconds.append(best_time(partial(search, exhaustive), 1))
        shares.append(len(found[True] & found[False]) / len(found[True]) if found[True] else 1)
    shortlisted, all_scored = (1000 * fmean(seconds) for seconds in times.values())
    return Table(
        f"Searching {len(paths)} tiles: mean of {len(shares)} queries",
        ["Search, ms", "Scoring all, ms", "Times faster", f"Percent kept of the true top {TOP}"],
        [[shortlisted, all_scored, all_scored / shortlisted, 100 * fmean(shares)]],
    )


def _fill(index: Index, folder: Path, pictures: Sequence[Pixels]) -> None:
    for number, pixels in enumerate(pictures):
        (folder / f"{number:05}.pnm").write_bytes(images.to_bytes(pixels, "pnm"))
    index.update(folder)


def _grey(picture: Pixels) -> Samples:
    return with_channels(prepare(picture, PAPER), 1)
