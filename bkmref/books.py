"""`train`: makes a book for the layered profile from pictures."""

from collections.abc import Callable, Iterable

from numpy.typing import ArrayLike

from bkmref.arguments import check_integer, check_pixels
from bkmref.errors import ArgumentError
from bkmref.layered import training
from bkmref.parallel import thread_count

MAX_SHAPES = 2048


def train(
    pictures: Iterable[ArrayLike],
    *,
    shapes: int = 512,
    rounds: int = 90,
    threads: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> bytes:
    """A book for `encode`. The same pictures, in the same order, give the same bytes on any machine.

    `pictures` is read once, and only a bounded sample of it is kept. `progress` gets (done, total).
    """
    shapes = check_integer("shapes", shapes, training.FIRST_SHAPES, MAX_SHAPES)
    rounds = check_integer("rounds", rounds, 1, 10_000)
    threads = thread_count(threads)
    colours = (pixels[..., : 3 if pixels.shape[2] > 2 else 1] for pixels in map(check_pixels, pictures))
    if not (sample := training.sample_pictures(colours)):
        raise ArgumentError("there are no pictures to train on")
    return training.learn_book(
        sample, shapes, rounds, threads, progress or (lambda done, total: None)
    ).to_bytes()
