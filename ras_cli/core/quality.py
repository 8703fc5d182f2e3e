"""From risks to alerts, and the one figure by which the front ranks strategies."""

import numpy as np
from numpy.typing import NDArray

from ras_cli.core.cohort import UNLABELLED
from ras_cli.core.trace import Trace, tail_mean
from ras_cli.spec.task import Target
from ras_cli.spec.training import Training


def predicted(probabilities: NDArray[np.float32], alert: int, threshold: float) -> NDArray[np.int64]:
    """(n,) the alert class from the threshold up, else the likeliest other class."""
    others = np.where(np.arange(probabilities.shape[1]) == alert, -1, probabilities)
    return np.where(probabilities[:, alert] >= threshold, alert, others.argmax(axis=1))


def alert_threshold(risk: NDArray[np.floating], positive: NDArray[np.bool_ | np.floating], target: Target) -> float:
    """The study's own threshold; else the highest that reaches its sensitivity; else the one with the best F1."""
    if target.threshold is not None:
        return target.threshold
    levels, position = np.unique(risk, return_inverse=True)
    alerts = np.bincount(position)[::-1].cumsum()[::-1]
    found = np.bincount(position, positive)[::-1].cumsum()[::-1]
    if target.sensitivity is None:
        best = int((found / (alerts + found[0])).argmax())
    else:
        best = int(np.flatnonzero(found >= target.sensitivity * found[0] - 1e-9)[-1])
    # Halfway to the next lower risk, so that rounding decides nobody's alert.
    return float((levels[best] + (levels[best - 1] if best else 0)) / 2)


def labelled_risk(
    probabilities: NDArray[np.float32], labels: NDArray[np.int8], alert: int
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """The risk at each labelled row, and whether the row is of the alert class."""
    rows = labels != UNLABELLED
    return probabilities[rows, alert], labels[rows] == alert


def diagnosis_quality(trace: Trace, target: Target) -> tuple[float, float]:
    """(threshold, F1 at it), or precision in place of F1 where the study sets a sensitivity.

    A few dozen cases put the best F1 at a noisy threshold, and rank strategies by luck. So the threshold is the one
    with the best expected F1, and each patient counts as ill half by their label and half by their record's risk.
    """
    risk, positive = labelled_risk(trace.probabilities, trace.labels, target.alert)
    threshold = alert_threshold(risk, risk if target.sensitivity is None else positive, target)
    alerts, ill = risk >= threshold, (positive + labelled_risk(trace.reference, trace.labels, target.alert)[0]) / 2
    if target.sensitivity is None:
        return threshold, float(2 * ill[alerts].sum() / (alerts.sum() + ill.sum()))
    return threshold, float(ill[alerts].sum() / max(1, alerts.sum()))


def follow_up_quality(trace: Trace, training: Training) -> float:
    """Minus the gap, with the worst-served patients weighted up as in training."""
    share = training.objective.tail_share
    return -float((1 - share) * trace.gap.mean() + share * tail_mean(trace.gap, training.alpha))
