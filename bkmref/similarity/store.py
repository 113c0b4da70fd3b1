"""The index file (clause 7.8): an SQLite database. This module holds all of its SQL."""

import json
import os
import sqlite3
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bkmref.errors import Error, InvalidFileError, UnsupportedError
from bkmref.similarity import patches
from bkmref.similarity.entry import Entry, sketch_size
from bkmref.similarity.model import Floats, Model
from bkmref.similarity.patches import Rows
from bkmref.similarity.recipe import Recipe

APPLICATION_ID = int.from_bytes(b"BKMI")
VERSION = 1
SKETCH_STRIDE = 1 << 40  # between a picture's sketch ids, so that those of one kind lie together
BATCH_BYTES = 1 << 20  # of sketches read at a time

SCHEMA = (
    "CREATE TABLE recipe (settings TEXT NOT NULL)",
    """CREATE TABLE pictures (
        id INTEGER PRIMARY KEY, path BLOB NOT NULL UNIQUE, stamp TEXT NOT NULL, file_sha256 BLOB NOT NULL,
        height INTEGER NOT NULL, width INTEGER NOT NULL, crc32 INTEGER NOT NULL)""",
    "CREATE INDEX copies ON pictures (crc32)",
    "CREATE TABLE samples (id INTEGER PRIMARY KEY, samples BLOB NOT NULL)",
    """CREATE TABLE sketches (
        id INTEGER PRIMARY KEY, figures BLOB NOT NULL, patches BLOB NOT NULL, dictionary BLOB NOT NULL)""",
)


class Source(NamedTuple):
    """The file that a picture came from."""

    path: bytes
    stamp: str
    file_sha256: bytes


class Stored(NamedTuple):
    path: bytes
    colour: Floats
    crc32: int
    model: Model


class Sketches(NamedTuple):
    """One sketch of each of several pictures."""

    ids: NDArray[np.int64]
    colours: Floats
    model_snrs: Floats
    sketch_snrs: Floats
    patches: Rows
    dictionaries: Rows


class Store:
    def __init__(self, path: Path | None, recipe: Recipe | None) -> None:
        """Opens a file, or with None a temporary one. With a `recipe`, an index is made if there is none."""
        self._name = str(path or "the temporary index")
        if path and not recipe:
            os.stat(path)  # the system names the cause better than SQLite does
        with self._errors():
            address = f"{path.resolve().as_uri()}?mode={'rwc' if recipe else 'rw'}" if path else ""
            self._database = sqlite3.connect(address, uri=True, isolation_level=None)
        try:
            self.recipe = self._open(path, recipe)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    def _open(self, path: Path | None, recipe: Recipe | None) -> Recipe:
        with self._errors():
            self._database.execute("PRAGMA page_size = 65536")  # takes effect only in a new file
        with self.transaction():
            # SQLite takes a file of one byte for an empty one.
            if recipe and not self._value("PRAGMA page_count") and not (path and path.stat().st_size):
                self._database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                self._database.execute(f"PRAGMA user_version = {VERSION}")
                for statement in SCHEMA:
                    self._database.execute(statement)
                self._database.execute("INSERT INTO recipe VALUES (?)", [json.dumps(asdict(recipe))])
            if self._value("PRAGMA application_id") != APPLICATION_ID:
                raise InvalidFileError(f"{self._name} is not a bkmref index")
            if (version := self._value("PRAGMA user_version")) != VERSION:
                raise UnsupportedError(f"{self._name} is an index of version {version}; upgrade bkmref")
            with self._decoding():
                return Recipe(**json.loads(self._value("SELECT settings FROM recipe")))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of its writes or none, and one state of the file for its reads. Reading needs one too."""
        with self._errors(), self._database:
            self._database.execute("BEGIN")
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A write-ahead log makes a commit for each picture cheap. Afterwards the index is one file again."""
        with self._errors():
            self._database.execute("PRAGMA journal_mode = WAL")
            self._database.execute("PRAGMA synchronous = NORMAL")
        try:
            yield
        finally:
            with suppress(sqlite3.OperationalError):  # while another program reads, the log must stay
                self._database.execute("PRAGMA journal_mode = DELETE")

    def sources(self) -> dict[bytes, Source]:
        rows = self._database.execute("SELECT path, stamp, file_sha256 FROM pictures")
        return {row[0]: Source(*row) for row in rows}

    def count(self) -> int:
        return self._value("SELECT count(*) FROM pictures")

    def mean_area(self) -> int:
        return self._value("SELECT CAST(coalesce(avg(height * width), 0) AS INTEGER) FROM pictures")

    def ids(self) -> Iterator[int]:
        return (number for (number,) in self._database.execute("SELECT id FROM pictures ORDER BY path"))

    def copies(self, entry: Entry, limit: int) -> list[int]:
        rows = self._database.execute(
            "SELECT id FROM pictures WHERE crc32 = ? ORDER BY id LIMIT ?", [entry_crc32(entry), limit]
        )
        return [number for (number,) in rows]

    def put(self, source: Source, entry: Entry) -> None:
        self.remove(source.path)
        execute = self._database.execute
        fields = *source, *entry.samples.shape[1:3], entry_crc32(entry)
        number = execute("INSERT INTO pictures VALUES (NULL, ?, ?, ?, ?, ?, ?)", fields).lastrowid
        execute("INSERT INTO samples VALUES (?, ?)", [number, entry.samples.tobytes()])
        for kind, sketch in enumerate(entry.sketches):
            figures = np.array([*entry.colour, entry.model.own_snr, sketch.own_snr], "<f8").tobytes()
            blobs = figures, _blob(sketch.patches), _blob(sketch.dictionary)
            execute("INSERT INTO sketches VALUES (? + ?, ?, ?, ?)", [number, kind * SKETCH_STRIDE, *blobs])

    def restamp(self, source: Source) -> None:
        self._database.execute("UPDATE pictures SET stamp = ? WHERE path = ?", [source.stamp, source.path])

    def remove(self, path: bytes) -> None:
        execute = self._database.execute
        for (number,) in execute("SELECT id FROM pictures WHERE path = ?", [path]).fetchall():
            execute("DELETE FROM pictures WHERE id = ?", [number])
            execute("DELETE FROM samples WHERE id = ?", [number])
            execute("DELETE FROM sketches WHERE id IN (?, ?, ?)", _sketch_ids(number))

    def load(self, number: int) -> Stored:
        """Test patches are drawn again from the samples, which take an eighth of their room."""
        recipe, execute = self.recipe, self._database.execute
        with self._decoding():
            path, height, width, crc32, blob = execute(
                "SELECT path, height, width, crc32, samples"
                " FROM pictures JOIN samples USING (id) WHERE id = ?",
                [number],
            ).fetchone()
            select = "SELECT figures, dictionary FROM sketches WHERE id IN (?, ?) ORDER BY id"
            figures, dictionaries = zip(*execute(select, _sketch_ids(number)[1:]), strict=True)
            *colour, own_snr, _ = struct.unpack("<5d", figures[0])
            atoms = b"".join(dictionaries)
            if zlib.crc32(atoms, zlib.crc32(blob)) != crc32:
                raise ValueError("a picture does not match its crc32")
            samples = np.frombuffer(blob, np.uint8).reshape(1, height, width, recipe.channels)
            tests = np.array([patches.draw(samples, recipe, s, recipe.test_patches) for s in recipe.scales])
            model = Model(tests, self._rows([atoms], len(recipe.scales), recipe.atoms), own_snr)
            return Stored(bytes(path), np.array(colour), crc32, model)

    def sketches(self, kind: int, ids: Sequence[int] | None) -> Iterator[Sketches]:
        """Those of some pictures, in the order of their ids, or of all. `kind` is OUTLINE or a scale."""
        first = kind * SKETCH_STRIDE
        where = f"id > {first} AND id < {first + SKETCH_STRIDE}"
        if ids is not None:  # they are our own integers, and may outnumber a statement's parameters
            where = f"id IN ({','.join(str(first + number) for number in ids)})"
        columns = f"id - {first}, figures, patches, dictionary"
        cursor = self._database.execute(f"SELECT {columns} FROM sketches WHERE {where} ORDER BY id")
        size, atoms = sketch_size(kind, self.recipe)
        found = 0
        while rows := cursor.fetchmany(1 + BATCH_BYTES // (2 * (size + atoms) * self.recipe.length)):
            with self._decoding():
                numbers, blobs, few, dictionaries = zip(*rows, strict=True)
                figures = np.frombuffer(b"".join(blobs), "<f8").reshape(len(rows), 5)
                arrays = self._rows(few, len(rows), size), self._rows(dictionaries, len(rows), atoms)
            yield Sketches(np.array(numbers), figures[:, :3], figures[:, 3], figures[:, 4], *arrays)
            found += len(rows)
        with self._decoding():
            if found != (self.count() if ids is None else len(ids)):
                raise ValueError("a picture has no sketch")

    def _rows(self, blobs: Sequence[bytes], sets: int, count: int) -> Rows:
        values = np.frombuffer(b"".join(blobs), "<i2").astype(np.int16, copy=False)
        return values.reshape(sets, count, self.recipe.length)

    def _value(self, query: str) -> Any:
        return self._database.execute(query).fetchone()[0]

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
                raise InvalidFileError(f"{self._name} is not a bkmref index") from None
            raise Error(f"{self._name}: {error}") from None

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except (TypeError, ValueError, struct.error) as error:
            raise InvalidFileError(f"{self._name} is damaged ({error}); delete it and index again") from None


def entry_crc32(entry: Entry) -> int:
    return zlib.crc32(_blob(entry.model.dictionaries), zlib.crc32(entry.samples.tobytes()))


def _sketch_ids(number: int) -> list[int]:
    return [number + kind * SKETCH_STRIDE for kind in range(3)]


def _blob(rows: Rows) -> bytes:
    return rows.astype("<i2").tobytes()
