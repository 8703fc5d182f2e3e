import math

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from ras_cli.core.evidence.figures import figures, timeliness
from ras_cli.core.evidence.ranking import auroc, average_precision
from ras_cli.core.trace import tail_mean


def test_a_delay_worked_by_hand(trace_of):
    reference, strategy = zip(
        ([0.1, 0.6, 0.7, 0.8], [0.1, 0.2, 0.3, 0.9]),  # 2 late
        ([0.1, 0.2, 0.5, 0.2], [0.1, 0.5, 0.1, 0.1]),  # 1 early
        ([0.1, 0.9, 0.9, 0.9, 0.9], [0.1, 0.1, 0.1, 0.1, 0.4]),  # missed, and 3 from the end
        ([0.1, 0.1], [0.1, 0.7]),  # a false alert
        ([0.1], [0.1]),
        strict=True,
    )
    trace = trace_of(strategy, reference)
    found = timeliness(trace, alert=1, threshold=0.5)
    assert (found.delay, found.missed, found.false_alerts) == pytest.approx((6 / 3, 1 / 3, 1 / 2))
    found = timeliness(trace, alert=1, threshold=0.3)
    assert (found.delay, found.missed) == pytest.approx(((1 + 1 + 3) / 3, 0))


def test_accuracy_counts_labelled_rows_only(trace_of):
    risks, labels = [[0.9, 0.8, 0.2, 0.9], [0.6, 0.7, 0.1, 0.1]], [[1, 1, 1, -1], [0, 0, 0, -1]]
    found = figures(trace_of(risks, labels=labels), alert=1, threshold=0.5)
    assert (found.sensitivity, found.ppv, found.f1) == pytest.approx((2 / 3, 2 / 4, 4 / 7))
    assert (found.specificity, found.npv, found.auroc) == pytest.approx((1 / 3, 1 / 2, 7 / 9))


def test_cost_and_visits_are_means_over_all_patients(trace_of):
    found = figures(trace_of([[0.1]] * 3, bills=[[10, 20], [], [30]]), alert=1, threshold=0.5)
    assert (found.cost, found.visits) == (20, 1)


def test_cvar_is_the_mean_gap_of_the_worst_tenth(trace_of):
    trace = trace_of(*np.random.default_rng(0).random((2, 47, 3)))
    found = figures(trace, alert=1, threshold=0.5)
    assert (found.gap, found.cvar) == pytest.approx((trace.gap.mean(), tail_mean(trace.gap, 0.1)))


def test_figures_that_nothing_defines_are_nan(trace_of):
    found = figures(trace_of([[0.1, 0.2]]), alert=1, threshold=0.5)
    assert all(map(math.isnan, (found.auroc, found.auprc, found.sensitivity, found.ppv, found.delay, found.missed)))


@pytest.mark.parametrize("decimals", [1, 6])
def test_areas_agree_with_scikit_learn_with_and_without_ties(decimals):
    rng = np.random.default_rng(0)
    risk = rng.random(500).round(decimals)
    positive = rng.random(500) < risk**2
    assert auroc(risk, positive) == pytest.approx(roc_auc_score(positive, risk))
    assert average_precision(risk, positive) == pytest.approx(average_precision_score(positive, risk))
