import time

from bkmref.study.measure import Table, best_time


def test_markdown_rounds_numbers_and_keeps_text_as_text():
    table = Table("Sizes", ["name", "ratio", "ms"], [["<b>|a\nb", 0.5, 1234.5], ["c", None, 7]])
    assert table.markdown().splitlines() == [
        "### Sizes",
        "",
        "| name | ratio | ms |",
        "|---|---|---|",
        r"| \<b\>\|a b | 0.500 | 1234 |",
        "| c | - | 7 |",
    ]


def test_best_time_is_the_shortest(monkeypatch):
    monkeypatch.setattr(time, "perf_counter", iter([0, 5, 10, 12, 20, 23]).__next__)
    assert best_time(lambda: None, 3) == 2
