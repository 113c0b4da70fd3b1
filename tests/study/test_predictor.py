import numpy as np
import pytest
from support import picture

from bkmref.study import codecs, curves, predictor
from bkmref.study.features import statistics_of
from bkmref.study.store import Subject, Sweep

pytest.importorskip("PIL")
pytest.importorskip("xgboost")


def grainy(seed):
    rng = np.random.default_rng(seed)
    grain = rng.normal(0, rng.uniform(0, 25), (64, 64))
    return (picture(64, 64, 1, seed=seed) + grain).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def study():
    jpeg, subjects, statistics = codecs.installed()["jpeg"], [], {}
    for seed in range(30):
        curve = curves.sweep(jpeg, grainy(seed))
        subjects.append(Subject("", 64, 64, str(seed), "", {"jpeg": Sweep(curve, curve[0], "")}))
        statistics[str(seed)] = statistics_of(grainy(seed))
    return subjects, statistics


def test_it_beats_the_baseline_and_rises_with_the_rate(study, tmp_path):
    training = predictor.train(*study)
    assert training.errors.decibels < 0.7 * training.baseline.decibels
    assert sum(training.importance.values()) == pytest.approx(1)
    (tmp_path / predictor.FILE).write_bytes(training.model)
    for seed in (100, 101):
        answers = predictor.predict(tmp_path, grainy(seed), np.linspace(0.6, 2.5, 200).tolist())["jpeg"]
        assert answers == sorted(answers) and answers[0] < answers[-1]


def test_no_picture_is_on_both_sides_of_the_validation(study):
    """Each picture gets an offset that only having seen it could reveal, and comes twice."""
    subjects, statistics = study
    offsets, spoiled = np.random.default_rng(0).choice([10, 20], len(subjects)), []
    for subject, offset in zip(subjects, offsets, strict=True):
        points = enumerate(subject.curve("jpeg"))
        curve = [point._replace(ms_ssim=1 - 10 ** -((offset + n / 100) / 10)) for n, point in points]
        spoiled += [Subject("", 64, 64, subject.digest, "", {"jpeg": Sweep(curve, curve[0], "")})] * 2
    training = predictor.train(spoiled, statistics)
    assert training.pictures == len(subjects) and training.errors.decibels > 3
