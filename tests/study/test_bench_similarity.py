import pytest
from support import picture

from bkmref.study import bench_similarity


def test_the_tables_hold_measurements(monkeypatch):
    pytest.importorskip("PIL")
    monkeypatch.setattr(bench_similarity, "TIMED_PICTURES", 1)
    monkeypatch.setattr(bench_similarity, "find_spec", lambda name: name == "PIL")  # the peers are slow
    coding, learning, copies, search = bench_similarity.tables([picture(256, 256, seed=s) for s in range(3)])
    for table in (coding, learning):
        inside, public = (float(row[3]) for row in table.rows)
        assert 20 < inside == pytest.approx(public, abs=0.01)
    assert copies.rows[0][:2] == ["half size", 3]
    assert copies.rows[0][3] is None
    assert search.rows[0][3] == 100
