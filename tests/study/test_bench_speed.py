import pytest
from support import picture

import bkmref
from bkmref.study import bench_speed, codecs
from bkmref.study.codecs import Setting

pytest.importorskip("PIL")


@pytest.mark.parametrize("target", [5, 31.3, 36, 90])
def test_a_peer_is_matched_as_well_as_by_trying_every_quality(target):
    pixels, jpeg = picture(96, 96), codecs.installed()["jpeg"]
    gaps = {
        quality: abs(bkmref.psnr(pixels, jpeg.round_trip(pixels, Setting(quality))[1]) - target)
        for quality in range(1, 101)
    }
    peer = bench_speed.Peer(jpeg, pixels)
    assert gaps[peer.match(target)] < min(gaps.values()) + 0.1
    assert len(peer.files) < 15


def test_without_peers_our_speed_stands_alone(monkeypatch):
    monkeypatch.setattr(codecs, "installed", dict)
    (table,) = bench_speed.tables([picture(32, 32)], 1)
    assert [(row[1], row[2] > 0, row[4]) for row in table.rows] == [(None, True, None)] * 4
