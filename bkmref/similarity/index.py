"""A collection of pictures, each learnt once and kept in one file."""

import hashlib
import os
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, Self

from bkmref import images
from bkmref.arguments import check_integer
from bkmref.batch import Progress, map_items
from bkmref.errors import ArgumentError, Error
from bkmref.output import AnyPath
from bkmref.parallel import thread_count
from bkmref.similarity import search
from bkmref.similarity.entry import Entry, content, learn_entry
from bkmref.similarity.model import Model
from bkmref.similarity.recipe import Recipe, resolve
from bkmref.similarity.store import Source, Store

# SSNR compares detail at the scale of a pixel, so a picture and its resized copy must be brought to one size.
COLLECTION_SIZE = 128
MAX_MATCHES = 1000


class Match(NamedTuple):
    path: Path
    score: float


@dataclass
class Update:
    """What one `Index.update` did."""

    learnt: int = 0
    unchanged: int = 0
    removed: int = 0
    failures: dict[Path, Error | OSError] = field(default_factory=dict)


class Index:
    """The index file at `path`, or with None a temporary one. Use it in a `with` block, on one thread.

    `create` makes the file if it is missing. A new index takes `recipe` and `settings` as `ssnr` does, but
    defaults to "fast" at size 128. One that exists keeps its own, and refuses others.
    """

    def __init__(
        self,
        path: AnyPath | None = None,
        *,
        create: bool = False,
        recipe: str | Recipe | None = None,
        **settings: Any,
    ) -> None:
        defaults = {} if isinstance(recipe, Recipe) else {"size": COLLECTION_SIZE}
        new = resolve(recipe or "fast", **defaults | settings) if create or path is None else None
        if new and new.frames > 1:
            raise ArgumentError("an index holds single pictures; use ssnr_matrix for stacks of frames")
        self._store = Store(None if path is None else Path(path), new)
        # Paths are kept relative to the index, so that it and the pictures can move together.
        self._home = Path.cwd() if path is None else Path(path).resolve().parent
        self.recipe = self._store.recipe
        asked = settings | (
            vars(recipe) if isinstance(recipe, Recipe) else {"name": recipe} if recipe else {}
        )
        if any(getattr(self.recipe, setting, None) != value for setting, value in asked.items()):
            self.close()
            raise ArgumentError(
                f"{path} was made with the recipe {self.recipe}; other settings need a new index"
            )

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        with self._store.transaction():
            return self._store.count()

    def update(
        self,
        folder: AnyPath,
        *,
        threads: int | None = None,
        executor: Executor | None = None,
        progress: Progress | None = None,
    ) -> Update:
        """Learns the folder's new and changed pictures, and forgets those that have left it.

        Each is committed as it is learnt. A file that cannot be used is among the result's failures.
        """
        prefix = Path(os.path.relpath(Path(folder).resolve(), self._home))
        files = {_key(prefix / path.relative_to(folder)): path for path in find_pictures(folder)}
        store, update = self._store, Update()
        with store.transaction():
            known = store.sources()
        gone = [key for key in known.keys() - files.keys() if self._is_gone(key, Path(folder).resolve())]
        stale = {
            key: path for key, path in files.items() if key not in known or known[key].stamp != _stamp(path)
        }
        update.unchanged, update.removed = len(files) - len(stale), len(gone)
        if not (gone or stale):
            return update
        with store.writing():
            with store.transaction():
                for key in sorted(gone):
                    store.remove(key)
            outcomes = map_items(
                partial(_learn_file, recipe=self.recipe),
                _read_files(stale, known),
                executor=executor,
                threads=threads,
                progress=progress,
                total=len(stale),
            )
            for outcome in outcomes:
                source = outcome.item[0]
                with store.transaction():
                    if outcome.error:
                        store.remove(source.path)
                        update.failures[stale[source.path]] = outcome.error
                    elif outcome.value:
                        store.put(source, outcome.value)
                        update.learnt += 1
                    else:
                        store.restamp(source)
                        update.unchanged += 1
        return update

    def search(
        self,
        picture: Any,
        count: int = 8,
        *,
        exhaustive: bool = False,
        rerank: bool = False,
        threads: int | None = None,
    ) -> list[Match]:
        """The `count` pictures nearest to some pixels or to a file, best first, with their exact scores.

        `exhaustive` scores every picture, not a shortlist. `rerank` orders them by shared neighbours.
        """
        check_integer("count", count, 1, MAX_MATCHES)
        query = picture if isinstance(picture, Entry) else learn_entry(content(picture), self.recipe)
        with self._store.transaction():
            hits = search.nearest(self._store, query, count, exhaustive, rerank, thread_count(threads))
        return [Match(self._path(hit.picture.path), min(hit.score, 1.0)) for hit in hits]

    def paths(self) -> list[Path]:
        """Each picture's file: relative to the working folder if it is inside it, or else absolute."""
        with self._store.transaction():
            return [self._path(key) for key in sorted(self._store.sources())]

    def models(self) -> dict[Path, Model]:
        with self._store.transaction():
            return {self._path(each.path): each.model for each in map(self._store.load, self._store.ids())}

    def _path(self, key: bytes) -> Path:
        path = Path(os.path.normpath(self._home / os.fsdecode(key)))
        return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path

    def _is_gone(self, key: bytes, folder: Path) -> bool:
        path = self._path(key).absolute()
        return path.is_relative_to(folder) and not path.is_file()


def find_pictures(folder: AnyPath) -> list[Path]:
    """An empty folder is refused: it may be a disk that is not mounted, and must not empty an index."""
    if not (paths := images.find(folder)):
        raise ArgumentError(f"there are no pictures in {folder}")
    return paths


def _key(path: Path) -> bytes:
    return os.fsencode(PurePosixPath(path))


def _stamp(path: Path) -> str:
    """The time of the last change counts too, because tools that edit pictures often restore the other."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _read_files(files: dict[bytes, Path], known: dict[bytes, Source]) -> Iterator[tuple[Source, Any]]:
    """Each file's content, or None for it if the index has learnt those very bytes."""
    for key, path in files.items():
        stamp = _stamp(path)  # before reading, so that a change meanwhile shows next time
        data = content(path)
        digest = hashlib.sha256(data).digest() if isinstance(data, bytes) else b""
        yield Source(key, stamp, digest), None if key in known and known[key].file_sha256 == digest else data


def _learn_file(item: tuple[Source, Any], recipe: Recipe) -> Entry | None:
    return None if item[1] is None else learn_entry(item[1], recipe)
