import numpy as np
import pytest

from bkmref.kernels.reference import rans


def test_symbols_and_bits_come_back_from_interleaved_states():
    rng = np.random.default_rng(0)
    frequencies = [200, 0, 1, 55]
    start = rans.starts(frequencies)
    symbols, lanes = rng.choice([0, 2, 3], 300).tolist(), rng.integers(3, size=600).tolist()
    raw = [(int(rng.integers(1 << count)), 1, count) for count in rng.integers(17, size=300).tolist()]
    steps = [(start[s], frequencies[s], 8) for s in symbols] + raw
    decoder = rans.Decoder(rans.encode(steps, lanes, 3), 3)
    assert [decoder.symbol(start, 8, lane) for lane in lanes[:300]] == symbols
    assert [(decoder.bits(n, lane), 1, n) for (_, _, n), lane in zip(raw, lanes[300:], strict=True)] == raw
    decoder.finish()


@pytest.mark.parametrize("stream", ["000001", "0000010000", "ffff0000", "01000100", "000001000000"])
def test_bad_streams_are_refused(stream):
    with pytest.raises(rans.StreamError):
        rans.Decoder(bytes.fromhex(stream)).finish()
