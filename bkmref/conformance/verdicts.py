"""Compares what a decoder did with what the manifest asks for."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

import bkmref
from bkmref.arguments import Pixels
from bkmref.conformance.decoders import Decoder, End, Outcome
from bkmref.conformance.manifest import VALID, Entry, Suite, digest, to_pam
from bkmref.container import MAX_PIXELS
from bkmref.images import pnm


class Verdict(StrEnum):
    PASS = "pass"
    WRONG_PIXELS = "wrong pixels"
    WRONGLY_ACCEPTED = "wrongly accepted"
    WRONGLY_REFUSED = "wrongly refused"
    CRASH = "crash"
    TIMEOUT = "timeout"
    UNSUPPORTED = "unsupported"


@dataclass(frozen=True)
class Result:
    entry: Entry
    verdict: Verdict
    detail: str
    failed: bool
    seconds: float


def check(suite: Suite, entry: Entry, decoder: Decoder, optional: Collection[str] = ()) -> Result:
    """A decoder may call a file unsupported only if that needs something `optional`, or must be refused."""
    data, start = suite.read(entry.path, entry.sha256), time.perf_counter()
    outcome = decoder(data)
    seconds = time.perf_counter() - start
    if outcome.end is End.UNSUPPORTED and any(need in optional for need in entry.needs):
        return Result(entry, Verdict.UNSUPPORTED, outcome.message, False, seconds)
    verdict, detail = _judge(suite, entry, outcome)
    return Result(entry, verdict, detail, verdict is not Verdict.PASS, seconds)


def _judge(suite: Suite, entry: Entry, outcome: Outcome) -> tuple[Verdict, str]:
    if outcome.end in (End.CRASHED, End.TIMED_OUT):
        return Verdict.CRASH if outcome.end is End.CRASHED else Verdict.TIMEOUT, outcome.message
    if entry.kind != VALID:  # clause 1.1: the reasons for a refusal need not be told apart
        accepted = outcome.end is End.DECODED
        return (
            (Verdict.WRONGLY_ACCEPTED, f"it is {entry.kind}") if accepted else (Verdict.PASS, outcome.message)
        )
    if outcome.end is not End.DECODED:
        return Verdict.WRONGLY_REFUSED if outcome.end is End.REFUSED else Verdict.UNSUPPORTED, outcome.message
    if outcome.pixels is None:
        return Verdict.WRONG_PIXELS, outcome.message
    if digest(to_pam(outcome.pixels)) == entry.pixels_sha256:
        return Verdict.PASS, ""
    return Verdict.WRONG_PIXELS, _difference(outcome.pixels, _expected(suite, entry))


def _expected(suite: Suite, entry: Entry) -> Pixels:
    if entry.pixels:
        return pnm.read(suite.read(entry.pixels, entry.pixels_sha256), None, MAX_PIXELS)
    return bkmref.decode(suite.read(entry.path, entry.sha256))


def _difference(found: Pixels, expected: Pixels) -> str:
    found, expected = np.atleast_3d(found, expected)
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        return f"the picture is {_format(found)}, not {_format(expected)}"
    wrong = (found != expected).any(2)
    if not wrong.any():  # the suite does not store this picture, and bkmref has it wrong too
        return "the picture does not have the SHA-256 in the manifest"
    y, x = divmod(int(wrong.argmax()), wrong.shape[1])
    return (
        f"the pixel at x={x}, y={y} is {found[y, x].tolist()}, not {expected[y, x].tolist()}; "
        f"{np.count_nonzero(wrong)} of {wrong.size} differ"
    )


def _format(pixels: Pixels) -> str:
    height, width, channels = pixels.shape
    return f"{width}x{height}x{channels} of {8 * pixels.itemsize} bits"
