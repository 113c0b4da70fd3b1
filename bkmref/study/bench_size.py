"""Size over JPEG's at equal quality, for the layered profile's settings and the peers."""

from collections.abc import Iterator, Sequence

from bkmref.arguments import Pixels
from bkmref.layered.settings import EFFORTS
from bkmref.parallel import map_threads, thread_count
from bkmref.study import codecs
from bkmref.study.curves import METRICS, Point, mean_ratio, ratio_text, size_over_jpeg, sweep
from bkmref.study.measure import Table

DEFAULT = ("bkm", *(f"bkm-{effort}-psnr" for effort in EFFORTS), "bkm-9-ssim", *codecs.PEERS)


def tables(
    pictures: list[Pixels], names: Sequence[str] | None = None, threads: int | None = None
) -> Iterator[Table]:
    """`pictures` are 8-bit grey or RGB. Nothing is timed, so they are spread over `threads`."""
    jpeg, *others = codecs.choose(names, DEFAULT)

    def curves(codec: codecs.Codec, yardsticks: list[list[Point]]) -> list[list[Point]]:
        def one(number: int) -> list[Point]:
            try:
                return sweep(codec, pictures[number], yardsticks[number])
            except codecs.RefusalError:
                return []

        return map_threads(one, range(len(pictures)), thread_count(threads))

    yardsticks, rows = curves(jpeg, [[]] * len(pictures)), []
    for codec in others:
        pairs = list(zip(curves(codec, yardsticks), yardsticks, strict=True))
        means = [mean_ratio(size_over_jpeg(*pair, metric) for pair in pairs) for metric in METRICS]
        rows.append([codec.label, *map(ratio_text, means)])
    title = "Size over JPEG's at equal quality (in brackets: the share of JPEG's range, if under 95%)"
    yield Table(title, ["Codec", *(f"By {metric}" for metric in METRICS)], rows)
