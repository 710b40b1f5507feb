"""Tries a metric on made-up predictions, to learn whether and which way it measures a target."""

from collections.abc import Callable

import numpy as np

from urwald._cells import Array
from urwald._oob_metrics import Target, score, scorer_names

_TRIAL_ROWS = 256


def check_suits(metric: str, target: Target) -> None:
    """Refuse a scorer that cannot score this target."""
    rows = _trial_rows(target)
    sample = target.at(rows)
    try:
        score(metric, sample, *_fair_answers(sample), np.ones(len(rows)))
    except (AttributeError, TypeError, ValueError) as error:
        why = error if isinstance(error, ValueError) else "it is for another kind of target"
        if len(target.classes) == 1 and len(target.classes[0]) > 2:
            why = f"y has {len(target.classes[0])} classes, and {why}"
        variants = [name for name in scorer_names() if name.startswith(f"{metric}_")]
        advice = f" Its variants are {', '.join(map(repr, variants))}." if variants else ""
        raise ValueError(
            f"oob_score={metric!r} cannot score this y: {str(why).rstrip('.')}.{advice}"
        ) from error


def prefers_the_truth(measure: Callable[..., float], target: Target) -> bool | None:
    """Whether good answers get more than the same answers shuffled; None if that does not tell."""
    rows = _trial_rows(target)
    answers, codes = _fair_answers(target.at(rows))
    order, weights = np.random.default_rng(0).permutation(len(rows)), np.ones(len(rows))
    good = measure(rows, answers, codes, weights)
    bad = measure(rows, answers[order], codes[order], weights)
    return good > bad if abs(good - bad) > 1e-9 * abs(bad) else None


def _trial_rows(target: Target) -> Array:
    """A few rows, among which is every class."""
    spread = np.arange(0, len(target.y), len(target.y) // _TRIAL_ROWS + 1)
    firsts = [np.unique(y, return_index=True)[1] for y in target.y.T if target.classes]
    return np.unique(np.concatenate([spread, *firsts]))


def _fair_answers(target: Target) -> tuple[Array, Array]:
    """Predictions and classes halfway from the mean to the truth, where any metric is defined."""
    truth = target.y
    if target.classes:
        pairs = zip(truth.T, target.classes, strict=True)
        truth = np.hstack([y[:, None] == np.arange(len(labels)) for y, labels in pairs])
    answers = truth / 2 + truth.mean(axis=0) / 2
    return answers if target.classes or truth.shape[1] > 1 else answers[:, 0], target.y
