import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from files import succeed, write_pnm


def stripes(angle, side, seed):
    y, x = np.mgrid[:side, :side]
    noise = np.random.default_rng(seed).normal(0, 8, x.shape)
    return (128 + 70 * np.sin(0.9 * (x * np.cos(angle) + y * np.sin(angle))) + noise).astype(np.uint8)


def test_the_experiments_count_right_and_wrong_answers(folder):
    for person, pose in np.ndindex(3, 8):
        write_pnm(f"data/att/{person}/{pose}.pam", stripes(person, 32, 8 * person + pose))
    for number, angle in enumerate([0, 1, 2, 2]):  # the last two cannot be told apart
        write_pnm(f"data/brodatz/{number}.pam", stripes(angle, 384, number))
    results = json.loads(
        succeed("experiments", "data", "--recipe", "fast", "--json", "--plot", "recall.svg").out
    )
    ours = results["fast"]
    assert (
        ours["face_recognition"]
        == ours["face_clustering"]
        == results["correlation"]["face_clustering"]
        == [100, 0]
    )
    assert 60 < ours["texture_classification"][0] < 90
    assert 60 < ours["recall_at_8"][0] == ours["recall_curve"][7] < 90
    assert ours["recall_curve"][16] == 100
    words = {node.text for node in ElementTree.parse(Path("recall.svg")).iter()}
    assert {"fast", "fast, re-ranked", "SSNR, published"} <= words
