import pytest
from support import picture

from bkmref import kernels
from bkmref.study import bench_interfaces


def test_every_interface_is_timed_both_ways(monkeypatch):
    pytest.importorskip("PIL")
    pytest.importorskip("numcodecs")
    monkeypatch.setattr(bench_interfaces, "SECONDS", 1e-9)
    (table,) = bench_interfaces.tables([picture(16, 24)], [kernels.variant()])
    assert [row[:2] for row in table.rows] == [["24x16", "encode"], ["24x16", "decode"]]
    assert all(len(row) == len(table.columns) and min(row[2:]) > 0 for row in table.rows)
