"""The shared mathematics, against answers known in advance."""

import numpy as np
import pytest
import torch

from ras_cli.core import ppo, sampling
from ras_cli.core.gaussian import conditional_mean
from ras_cli.core.scaling import Scaler
from ras_cli.core.sensing.exploration import Decisions
from ras_cli.core.sensing.policy import SensingPolicy
from ras_cli.spec.task import Column


def test_gaussian_conditional_mean():
    covariance, values = torch.tensor([[4.0, 1.0], [1.0, 1.0]]), torch.tensor([[2.0, torch.nan], [torch.nan, 2.0]])
    assert conditional_mean(covariance, values, ~values.isnan()).tolist() == [[2, 0.5], [2, 2]]


def test_advantages_stay_within_their_episode():
    reward, value, last = np.array([1.0, 2, 4, 8]), np.array([0.0, 1, 0, 3]), np.array([False, False, True, True])
    assert ppo.advantages(reward, value, last, discount=0.5, decay=1).tolist() == [1 + 1 + 1, 2 + 2 - 1, 4, 8 - 3]


def test_uneven_draws_are_unbiased_once_weighted():
    stakes = np.array([0, 0, 0, 0, 1, 19.0])
    drawn, weights = sampling.draw(stakes, 6000, np.random.default_rng(0))
    assert (drawn == 5).mean() > 0.5
    assert np.bincount(drawn, weights) == pytest.approx(np.full(6, 1000), abs=3)


def test_scaling_tames_skew_and_outliers_and_spreads_categories():
    rng = np.random.default_rng(0)
    values = np.column_stack([np.exp(rng.normal(size=5000)), rng.integers(3, size=5000)]).astype(np.float32)
    scaler = Scaler([Column(name="lab", free=False), Column(name="site", free=True, categories=("a", "b", "c"))])
    scaled = scaler.fit(values)(torch.tensor([[1, 0], [np.e, 2], [1e30, np.nan]]))
    assert scaled[:2, 0].tolist() == pytest.approx([0, 1], abs=0.05)
    assert scaled[2, 0] < 12
    assert scaled[:2, 1:].argmax(dim=1).tolist() == [0, 2]
    assert scaled[2, 1:].isnan().all()


def test_the_chances_of_all_orders_sum_to_one(make):
    task = make.task({"a": "a", "b": "b"}, shortest=1, longest=3, tick=1)
    policy: SensingPolicy = make.untrained(task, make.ragged(task, 0), 0)[1]
    orders = [(tests, slot) for tests in ([0, 1], [1, 0], [1, 1]) for slot in (2, 3)]
    tests, slots = (torch.tensor(part) for part in zip(*orders, strict=True))
    decisions = Decisions(
        observed=torch.zeros(6, policy.inputs),
        allowed=torch.ones(6, 2, dtype=torch.bool),
        tests=tests.float(),
        open_waits=torch.tensor([[0.0, 0, 1, 1]] * 6),
        fitting_waits=torch.eye(4)[slots],
        visited=torch.ones(6),
    )
    assert decisions.judge(policy).log_probability.exp().sum() == pytest.approx(1, abs=1e-5)
