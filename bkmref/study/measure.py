"""What every benchmark shares: a timer, and a table of results."""

import math
import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    """Cells are text or numbers. None stands for what was not measured."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]

    def markdown(self) -> str:
        rule = "|" + "---|" * len(self.columns)
        return "\n".join(
            [f"### {_cell(self.title)}", "", _row(self.columns), rule, *map(_row, self.rows), ""]
        )


def best_time(function: Callable[[], object], repeats: int) -> float:
    """The shortest of `repeats` calls, in seconds by the wall clock."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def take_turns(
    calls: Sequence[Callable[[], object]], rounds: int, seconds: float = math.inf, in_a_row: int = 1
) -> list[float]:
    """The best time of each call. Taking turns spreads the machine's slow moments over all of them.

    No further round starts after `seconds`. A turn is `in_a_row` calls, the first of which finds the caches
    as another left them.
    """
    times: list[list[float]] = []
    while len(times) < rounds and sum(map(sum, times)) < seconds:
        times.append([best_time(call, in_a_row) for call in calls])
    return [min(column) for column in zip(*times, strict=True)]


def cell_text(value: object) -> str:
    """Floats get three significant digits or all their whole ones."""
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"
    return "-" if value is None else str(value)


def _row(cells: Iterable[object]) -> str:
    return "| " + " | ".join(map(_cell, cells)) + " |"


def _cell(value: object) -> str:
    """Text stays text."""
    return re.sub(r"([\\|<>*_`\[\]&])", r"\\\1", " ".join(cell_text(value).split()))
