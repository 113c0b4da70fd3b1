import shutil

import pytest
from support import picture

import bkmref
from bkmref.study import bench_clustering


def test_tables_pass_over_missing_peers_and_counts(monkeypatch):
    monkeypatch.setattr(bench_clustering, "find_spec", lambda name: None)
    monkeypatch.setattr(shutil, "which", lambda name: None)
    (table,) = bench_clustering.tables([picture(60, 60, 1)], counts=(500, 10**6), clusters=(4,))
    ((points, clusters, _, ours, *peers),) = table.rows
    assert (points, clusters, set(peers)) == (500, 4, {None})
    assert ours > 0


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
@pytest.mark.parametrize("clusters", [8, 50])
def test_hartigan_wong_reaches_the_objective_of_r(clusters):
    points, start = bench_clustering.sample(
        bench_clustering.residual_blocks([picture(300, 300)], 4000), 4000, clusters
    )
    objective = bench_clustering.run_r(points, start, 100)[1]
    assert bkmref.kmeans(points, len(start), start=start).objective == pytest.approx(objective, rel=0.005)
