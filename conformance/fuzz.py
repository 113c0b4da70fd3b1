"""Decodes random and damaged files with numpy and with each instruction set, which must all agree.

.ci/fuzz runs this under ASan and UBSan. A round is one random legal file and some damaged copies of it,
whose checksums are right. It follows from the profile, the seed and its number alone.
"""

import argparse
import sys
import time
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

import bkmref
from bkmref import container, kernels
from bkmref.container import PROFILES, Header
from conformance.generate.dice import Dice
from conformance.generate.streams import classic, layered, lossless

COPIES = 12  # damaged ones in a round
MAX_PIXELS = 2**15  # a damaged header must not make a case slow


class DisagreementError(Exception):
    """The decoders differ, or one of them refuses a legal file."""


def legal_file(dice: Dice, profile: str) -> tuple[Header, dict[str, bytes]]:
    """Most are tiny, for speed. Some are long enough for several tiles and for whole SIMD vectors."""
    sides = [dice.integer(1, dice.pick(4, 12, 20, 40, 140)), dice.integer(1, dice.pick(3, 8, 12, 12, 70))]
    width, height = sides[:: dice.pick(1, 1, -1)]
    header = Header(profile, width, height, dice.pick(1, 1, 1, 3, 3, 3, 3, 2, 4), dice.pick(8, 8, 16))
    if profile == "layered":
        parts = layered.random_parts(dice, header)
    else:
        parts = {"colour": (classic if profile == "classic" else lossless).random_part(dice, header)}
    if header.has_alpha:
        parts["alpha"] = lossless.random_part(dice, replace(header, channels=1))
        parts["hidden"] = dice.data(dice.pick(0, header.colours * header.depth // 8))
    return header, parts


def damaged_bytes(dice: Dice, data: bytes) -> bytes:
    """Fields come first and streams last, so both ends get more than their share."""
    changed = bytearray(data)
    for _ in range(dice.pick(1, 1, 1, 2, 5)):
        reach = min(dice.pick(8, 24, 64, len(changed), len(changed)), len(changed))
        place = dice.integer(0, max(reach - 1, 0))
        place = max(len(changed) - 1 - place, 0) if dice.one_in(4) else place
        old, size = sum(changed[place : place + 1]), dice.pick(1, 2, 4, 16, 64)
        removed, added = dice.pick(
            *[(1, bytes([old ^ 1 << dice.integer(0, 7)]))] * 4,
            *[(1, bytes([(old + dice.pick(-1, 1)) % 256]))] * 2,
            *[(1, bytes([dice.pick(0, 1, 127, 128, 255, dice.integer(0, 255))]))] * 3,
            (min(size, len(changed) - place), dice.pick(dice.data(size), bytes(size), b"\xff" * size)),
            dice.pick((size, b""), (0, dice.data(size)), (len(changed), b"")),
        )
        changed[place : place + removed] = added
    return bytes(changed)


def damaged_file(dice: Dice, header: Header, parts: dict[str, bytes]) -> bytes:
    if dice.one_in(16):
        body = damaged_bytes(dice, container.write(header, parts)[:-4])
        return body + zlib.crc32(body).to_bytes(4, "little")
    if dice.one_in(10):
        width, height = (max(side + dice.integer(-3, 3), 1) for side in (header.width, header.height))
        return container.write(replace(header, width=width, height=height, depth=dice.pick(8, 16)), parts)
    name = dice.pick("colour", *parts)
    return container.write(header, parts | {name: damaged_bytes(dice, parts[name])})


def cases(dice: Dice, profile: str) -> Iterator[tuple[bytes, dict[str, Any], bool]]:
    """A round's files, each with the options of `decode` and whether it is known to be legal."""
    header, parts = legal_file(dice, profile)

    def options() -> dict[str, Any]:
        left, top = dice.integer(0, header.width - 1), dice.integer(0, header.height - 1)
        crop = left, top, dice.integer(left + 1, header.width), dice.integer(top + 1, header.height)
        return {"crop": dice.pick(crop, crop, None), "reduce": dice.pick(1, 1, 2, 4, 32)}

    legal = container.write(header, parts)
    yield legal, {}, True
    yield legal, options(), True
    for _ in range(COPIES):
        yield damaged_file(dice, header, parts), options() if dice.one_in(4) else {}, False


def decodes(data: bytes, options: dict[str, Any]) -> bool:
    """Whether the file gives pixels. Any exception but bkmref's own is a finding, and passes through."""
    outcomes: dict[str, object] = {}
    for variant in (*kernels.instruction_sets(), "python"):
        # A bytes object has a spare byte at its end, where ASan would miss a read.
        exact = np.frombuffer(data, np.uint8).copy().data
        try:
            with kernels.use(variant):
                pixels = bkmref.decode(exact, max_pixels=MAX_PIXELS, threads=1, **options)
            outcomes[variant] = pixels.shape, pixels.dtype, pixels.tobytes()
        except bkmref.Error:
            outcomes[variant] = None
    if differing := [variant for variant, outcome in outcomes.items() if outcome != outcomes["python"]]:
        raise DisagreementError(f"{', '.join(differing)} and numpy differ, with options {options}")
    return outcomes["python"] is not None


def fuzz(profile: str, seed: int, rounds: int | None, seconds: float, latest: Path) -> Counter[str]:
    """Each case is in `latest` while it runs, as a sanitizer leaves no chance to save it afterwards."""
    tally: Counter[str] = Counter()
    deadline = time.monotonic() + seconds
    for number in count():
        if number == rounds or time.monotonic() > deadline:
            break
        for data, options, legal in cases(Dice(f"{profile} {seed} {number}"), profile):
            latest.write_bytes(data)
            latest.with_suffix(".txt").write_text(
                f"round {number}, options {options}, so far {dict(tally)}\n"
            )
            accepted = decodes(data, options)
            if legal and not accepted:
                raise DisagreementError(f"a legal file is refused, with options {options}")
            tally["legal" if legal else "damaged but decoded" if accepted else "refused"] += 1
    latest.unlink(missing_ok=True)
    latest.with_suffix(".txt").unlink(missing_ok=True)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", choices=PROFILES, help="default: each in turn")
    parser.add_argument("--seconds", type=float, help="for each profile (default: 25 rounds)")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if not (sets := ", ".join(kernels.instruction_sets())):
        sys.exit("the C module is not built, so there is nothing to compare")
    for profile in [arguments.profile] if arguments.profile else PROFILES:
        latest = Path(f"fuzz-{profile}-{arguments.seed}.bkm")
        print(f"{profile}: a case that fails is left in {latest}", flush=True)
        wall, processor = time.monotonic(), time.process_time()
        rounds, seconds = (None, arguments.seconds) if arguments.seconds else (25, float("inf"))
        tally = fuzz(profile, arguments.seed, rounds, seconds, latest)
        print(
            f"{profile}: {tally.total()} cases {dict(tally)} on numpy, {sets}; "
            f"{time.monotonic() - wall:.0f} s, {time.process_time() - processor:.0f} s of CPU",
            flush=True,
        )


if __name__ == "__main__":
    main()
