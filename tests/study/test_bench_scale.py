import numpy as np
from support import picture

from bkmref.study import bench_scale


def test_tables_reach_each_size_and_leave_out_this_process_s_memory():
    ballast = np.ones(400_000_000, np.uint8)
    parts, growth, memory = bench_scale.tables([picture(100, 100)], 1, (0.01, 0.04, 0.09, 0.16))
    assert [row[0] for row in parts.rows] == ["200x200, 0.04 MP"]
    assert [row[0].split(",")[0] for row in growth.rows] == ["100x100", "200x200", "300x300", "400x400"]
    assert growth.rows[0][3:] == [1, 1]
    assert all(5e6 < peak * 300 * 300 < ballast.nbytes for peak in memory.rows[0][1:])
