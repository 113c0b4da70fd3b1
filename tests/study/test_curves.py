import math

import numpy as np
import pytest
from support import picture

from bkmref.study import codecs, curves
from bkmref.study.curves import Point, Ratio

pytest.importorskip("scipy")


def line(scale, decibels, block=0):
    """Sizes that double every 5 dB."""
    return [Point(20 + db, block, round(scale * 2 ** (db / 5)), db, 1 - 10 ** (-db / 20)) for db in decibels]


JPEG = [Point(5, 0, 1, 10, 0.1), *line(1000, (30, 35, 40))]  # quality 5 is outside the comparison


@pytest.mark.parametrize("metric", curves.METRICS)
def test_the_ratio_is_taken_at_equal_quality(metric):
    assert curves.size_over_jpeg(line(600, (8, 27, 33, 48)), JPEG, metric) == pytest.approx((0.6, 1), 1e-3)


def test_a_short_curve_says_how_much_it_covers():
    assert curves.size_over_jpeg(line(2000, (20, 35)), JPEG, "PSNR") == pytest.approx((2, 0.5))
    assert curves.size_over_jpeg(line(2000, (20, 25)), JPEG, "PSNR") == (None, 0)
    mean = curves.mean_ratio([Ratio(2, 0.5), Ratio(None, 0), Ratio(8, 1)])
    assert curves.ratio_text(mean) == "4.000 (50%)"


def test_the_best_block_size_counts_at_each_quality():
    curve = line(1000, (25, 35), block=8) + line(4000, (25, 45), block=2)
    assert curves.size_over_jpeg(curve, JPEG, "PSNR") == pytest.approx((2, 1))


def test_a_better_and_smaller_file_serves_below_its_own_quality():
    curve = line(4000, (20, 38), block=8) + line(100, (40, 45), block=2)
    assert curves.log_sizes(curve, "PSNR", np.array([39.0])) == pytest.approx(math.log(100 * 2**8))


def test_exact_copies_and_worse_files_are_passed_over():
    curve = [*line(500, (25, 45)), Point(0, 0, 10**5, 20, 0.5), Point(100, 0, 10**7, math.inf, 1)]
    assert curves.size_over_jpeg(curve, JPEG, "PSNR") == pytest.approx((0.5, 1))


def test_a_sweep_goes_on_until_it_spans_jpeg():
    pytest.importorskip("PIL")
    pixels, jpeg = picture(64, 64, 1), codecs.installed()["jpeg"]
    narrow = codecs.Codec("narrow", "", jpeg.encode, jpeg.decode, (50, 60), (30, 10, 1), (95, 100))
    levels = [point.level for point in curves.sweep(narrow, pixels, curves.sweep(jpeg, pixels))]
    assert levels == [10, 30, 50, 60, 95]
