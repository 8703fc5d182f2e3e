import numpy as np
import pytest

from ras_cli.core.evidence import details, groups
from ras_cli.core.evidence.bootstrap import Bootstrap
from ras_cli.core.evidence.figures import Alerts
from ras_cli.core.evidence.runs import Run, pooled


@pytest.fixture
def honest(trace_of):
    """3,000 patients whose labels are drawn from their risks."""
    rng = np.random.default_rng(0)
    risks = rng.random((3000, 1)) ** 2
    return Alerts(trace_of(risks, labels=rng.random((3000, 1)) < risks), 1, 0.5, 0.5), Bootstrap(np.arange(3000), 0)


def test_net_benefit_worked_by_hand():
    risk, positive = np.array([0.9, 0.5, 0.3, 0.1, 0.1]), np.array([1, 0, 1, 1, 0], bool)
    assert details.net_benefit(risk, positive, 0.2) == pytest.approx((2 - 1 * 0.2 / 0.8) / 5)


def test_true_risks_lie_on_the_diagonal(honest):
    bins = details.calibration(*honest)
    assert len(bins) == 10
    assert [each.observed.value for each in bins] == pytest.approx([each.predicted for each in bins], abs=0.1)


def test_a_small_group_is_neither_shown_nor_named_nor_left_to_subtraction(honest):
    alerts, bootstrap = honest
    values = np.array(["rare"] * 9 + ["few"] * 12 + ["common"] * 2979, dtype=object)
    found = groups.subgroups(alerts, alerts, values, bootstrap)
    assert {name: group.patients for name, group in found.groups.items()} == {"common": 2975, "few": 10}
    assert found.hidden == 1
    assert "auroc" in found.groups["common"].figures
    assert not {"auroc", "sensitivity", "missed"} & found.groups["few"].figures.keys()


def test_many_episodes_of_few_patients_are_still_a_small_group(honest):
    values = np.array(["frequent"] * 100 + ["others"] * 2900, dtype=object)
    patient = np.r_[np.arange(100) % 3, np.arange(3, 2903)]
    assert list(groups.subgroups(honest[0], honest[0], values, Bootstrap(patient, 0)).groups) == ["others"]


def test_a_model_that_only_watches_the_clock_is_found_out_within_periods(trace_of):
    rng = np.random.default_rng(0)
    risks = np.tile(np.linspace(0.01, 0.6, 40), (600, 1))
    alerts = Alerts(trace_of(risks, labels=rng.random(risks.shape) < risks), 1, 0.5, 0.5)
    bootstrap = Bootstrap(np.arange(600), 0)
    periods = groups.periods(alerts, alerts, alerts.trace.time, bootstrap)
    rates = [period.figures["rate"].value for period in periods]
    assert bootstrap.figures(alerts)["auroc"][0] > 0.7
    assert rates == sorted(rates)
    assert all(period.figures["chosen"].value < 0.56 for period in periods[1:])


def test_pooled_patients_keep_the_threshold_and_bills_of_their_own_fold(trace_of):
    first = Alerts(trace_of([[0.3], [0.1]], labels=[[1], [0]], bills=[[5], []]), 1, 0.2, 0.2)
    second = Alerts(trace_of([[0.3, 0.8]], labels=[[0, 1]], bills=[[7, 9]]), 1, 0.6, 0.6)
    (run,) = pooled([[Run("policy 3", "policy", "chosen", first)], [Run("policy 5", "policy", "chosen", second)]])
    assert run.alerts.ratios["f1"].value == 1
    assert run.alerts.trace.cost.tolist() == [5, 0, 16]
