import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from ras_cli.core.evidence.bootstrap import MOST_UNITS, Bootstrap, estimates
from ras_cli.core.evidence.figures import Alerts, Ratio


def interval(bootstrap, values):
    return estimates({"mean": bootstrap.ratio(Ratio(values, np.ones(len(values))))})["mean"]


@pytest.mark.parametrize("patients", [400, 5 * MOST_UNITS + 7])
def test_the_interval_of_a_mean_is_the_textbook_one(patients):
    values = np.random.default_rng(0).normal(size=patients)
    found = interval(Bootstrap(np.arange(patients), seed=0), values)
    assert found.value == pytest.approx(values.mean())
    assert found.high - found.low == pytest.approx(2 * 1.96 * values.std() / np.sqrt(patients), rel=0.1)


def test_repeating_a_patients_episodes_does_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(size=100)
    once = interval(Bootstrap(np.arange(100), seed=0), values)
    often = interval(Bootstrap(np.arange(100).repeat(5), seed=0), values.repeat(5))
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


def test_differences_are_paired():
    values, bootstrap = np.random.default_rng(0).normal(size=100), Bootstrap(np.arange(100), seed=0)
    dear, cheap = (bootstrap.ratio(Ratio(values + shift, np.ones(100))) for shift in (0.01, 0))
    found = estimates({"difference": dear - cheap})["difference"]
    assert (found.low, found.high) == pytest.approx((0.01, 0.01))


def test_intervals_of_the_areas_match_resampling_patients_one_by_one(trace_of):
    rng = np.random.default_rng(0)
    risks = (rng.random((300, 1)) * 0.8 + rng.random((300, 6)) * 0.2).astype(np.float32)
    labels = rng.random((300, 1)) < risks
    found = estimates(Bootstrap(np.arange(300), seed=0).figures(Alerts(trace_of(risks, labels=labels), 1, 0.5, 0.5)))
    resamples = rng.integers(300, size=(300, 300))
    for name, score in (("auroc", roc_auc_score), ("auprc", average_precision_score)):
        slow = np.quantile([score(labels[r].ravel(), risks[r].ravel()) for r in resamples], [0.025, 0.975])
        assert found[name].value == pytest.approx(score(labels.ravel(), risks.ravel()))
        assert (found[name].low, found[name].high) == pytest.approx(slow, abs=0.015)


def test_a_share_of_zero_is_not_claimed_to_be_certain():
    bootstrap, never = Bootstrap(np.arange(20), seed=0), Ratio(np.zeros(20), np.ones(20))
    found = bootstrap.widened(interval(bootstrap, never.part), never)
    assert (found.low, found.high) == pytest.approx((0, 1 - 0.025 ** (1 / 20)))
