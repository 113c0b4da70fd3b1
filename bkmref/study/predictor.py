"""Thompson's predictor: boosted trees that give MS-SSIM from a picture's statistics, codec and rate."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bkmref.arguments import check_number, check_pixels
from bkmref.errors import ArgumentError, optional_module
from bkmref.output import AnyPath
from bkmref.study import codecs
from bkmref.study.curves import Floats, frontier
from bkmref.study.features import Statistics, statistics_of
from bkmref.study.store import Subject

FILE = "predictor.json"
FEWEST_PICTURES = 3
FOLDS = 5
TREES = 300
PARAMETERS = {"max_depth": 5, "eta": 0.06, "min_child_weight": 4, "colsample_bynode": 0.7, "nthread": 1}
MOST_DECIBELS = 40  # MS-SSIM 0.9999; beyond it the scale tells only of rounding
RATE, ESTIMATE, CODEC = "rate", "spectral estimate at that rate", "codec"


class Errors(NamedTuple):
    """Mean absolute errors on held-out pictures: of MS-SSIM in dB, and of MS-SSIM itself."""

    decibels: float
    ms_ssim: float


@dataclass(frozen=True)
class Training:
    """`model` is what `predict` reads. `importance` is each input's share of the trees' gain."""

    model: bytes
    errors: Errors
    baseline: Errors
    importance: dict[str, float]
    pictures: int
    files: int


def train(subjects: Sequence[Subject], statistics: Mapping[str, Statistics]) -> Training | None:
    """`statistics` is by digest. None if there are too few different pictures to hold any out."""
    subjects = [s for s in {s.digest: s for s in subjects}.values() if frontier(s.curve("jpeg"), "MS-SSIM")]
    if len(subjects) < FEWEST_PICTURES:
        return None
    names = sorted({name for subject in subjects for name in subject.sweeps})
    pieces, targets, folds = [], [], []
    spans: dict[str, tuple[float, float]] = {}
    for number, subject in enumerate(sorted(subjects, key=lambda subject: subject.digest)):
        for name in names:
            if points := frontier(subject.curve(name), "MS-SSIM"):
                rates = np.array([subject.rate(point) for point in points])
                pieces.append(_inputs(statistics[subject.digest], names, name, rates))
                targets += [min(point.decibels("MS-SSIM"), MOST_DECIBELS) for point in points]
                folds += [number % FOLDS] * len(points)
                low, high = spans.get(name, (np.inf, 0))
                spans[name] = min(low, rates[0]), max(high, rates[-1])
    inputs = {key: np.concatenate([piece[key] for piece in pieces]) for key in pieces[0]}
    blind = {key: column for key, column in inputs.items() if key == RATE or key.startswith(CODEC)}
    truth = np.array(targets)
    booster = _fit(inputs, truth)
    booster.set_attr(bkmref=json.dumps({"codecs": names, "rates": spans}))
    importance = dict.fromkeys((key.partition(":")[0] for key in inputs), 0.0)
    gains = booster.get_score(importance_type="total_gain")
    for key, gain in gains.items():
        importance[key.partition(":")[0]] += gain / sum(gains.values())
    errors = (_held_out_errors(columns, truth, np.array(folds)) for columns in (inputs, blind))
    return Training(
        bytes(booster.save_raw("json")), next(errors), next(errors), importance, len(subjects), len(truth)
    )


def predict(study: AnyPath, pixels: ArrayLike, rates: Sequence[float]) -> dict[str, list[float | None]]:
    """For each codec of the study in the folder `study`, the MS-SSIM at each rate, in bits a pixel.

    Nothing is encoded. A rate outside those that the study saw from a codec gets None.
    """
    asked = np.array([check_number("a rate", rate, 1e-6, 64) for rate in rates])
    checked = check_pixels(pixels)
    booster, known = _load(Path(study) / FILE)
    statistics, answers = statistics_of(codecs.comparable(checked)[0]), {}
    for name, (low, high) in known["rates"].items():
        values = _ms_ssim(booster.predict(_matrix(_inputs(statistics, known["codecs"], name, asked))))
        answers[name] = [
            float(value) if low <= rate <= high else None for rate, value in zip(asked, values, strict=True)
        ]
    return answers


def _load(path: Path) -> tuple[Any, dict[str, Any]]:
    if not path.is_file():
        raise ArgumentError(f"there is no {path}; a study of {FEWEST_PICTURES} or more pictures makes it")
    try:
        data = path.read_bytes()
        known = json.loads(json.loads(data)["learner"]["attributes"]["bkmref"])
        return _xgboost().Booster({"nthread": 1}, model_file=bytearray(data)), known
    except (ValueError, KeyError, TypeError):
        raise ArgumentError(f"{path} is damaged; run the study again") from None


def _inputs(statistics: Statistics, names: Sequence[str], name: str, rates: Floats) -> dict[str, Floats]:
    fixed = statistics.values | {f"{CODEC}: {other}": float(other == name) for other in names}
    columns = {key: np.full(len(rates), value) for key, value in fixed.items()}
    return {RATE: rates, ESTIMATE: statistics.estimate(rates), **columns}


def _fit(inputs: Mapping[str, Floats], truth: Floats) -> Any:
    """The answer rises with both inputs that rise with the rate, and so with the rate."""
    rising = tuple(int(key in (RATE, ESTIMATE)) for key in inputs)
    return _xgboost().train(PARAMETERS | {"monotone_constraints": rising}, _matrix(inputs, truth), TREES)


def _held_out_errors(inputs: Mapping[str, Floats], truth: Floats, folds: Floats) -> Errors:
    """All files of one picture are in one fold."""
    guesses = np.empty_like(truth)
    for fold in np.unique(folds):
        held = folds == fold
        booster = _fit({key: column[~held] for key, column in inputs.items()}, truth[~held])
        guesses[held] = booster.predict(_matrix({key: column[held] for key, column in inputs.items()}))
    return Errors(float(abs(guesses - truth).mean()), float(abs(_ms_ssim(guesses) - _ms_ssim(truth)).mean()))


def _matrix(inputs: Mapping[str, Floats], truth: Floats | None = None) -> Any:
    return _xgboost().DMatrix(np.column_stack([*inputs.values()]), truth, feature_names=[*inputs], nthread=1)


def _ms_ssim(decibels: Floats) -> Floats:
    return 1 - 10 ** (-decibels.astype(np.float64).clip(min=0) / 10)


def _xgboost() -> Any:
    return optional_module("xgboost", "study", "the predictor")
