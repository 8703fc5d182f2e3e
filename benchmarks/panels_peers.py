"""The baselines of the SM-DDPO slides that bring a model of their own. All settings are chosen on validation F1."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from lightgbm import LGBMClassifier
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.neural_network import MLPClassifier
from torch import Tensor
from xgboost import XGBClassifier

from ras_cli.core.cohort import Cohort, Split
from ras_cli.core.networks import perceptron, seeded
from ras_cli.core.pricing import Pricing
from ras_cli.core.quality import alert_threshold
from ras_cli.core.scaling import Scaler
from ras_cli.spec.task import Task

CLASSIFIERS: dict[str, Callable[[], Iterator[Any]]] = {
    "Logistic regression": lambda: (LogisticRegression(C=c, max_iter=1000) for c in (0.01, 0.1, 1, 100)),
    "Random forest": lambda: (RandomForestClassifier(200, min_samples_leaf=n, random_state=0) for n in (1, 5)),
    "XGBoost": lambda: (XGBClassifier(n_estimators=200, learning_rate=0.05, max_depth=d, n_jobs=1) for d in (3, 6)),
    "LightGBM": lambda: (
        LGBMClassifier(n_estimators=200, learning_rate=0.04, num_leaves=n, n_jobs=1, verbose=-1) for n in (8, 31)
    ),
    "3-layer network": lambda: (
        MLPClassifier((64, 64), alpha=a, learning_rate_init=0.003, early_stopping=True, random_state=0)
        for a in (0.001, 0.1)
    ),
}


@dataclass(frozen=True)
class Fold:
    """A cohort as the peers read it."""

    task: Task
    pricing: Pricing
    cohort: Cohort
    scaler: Scaler

    def part(self, split: Split) -> tuple[Tensor, NDArray[np.bool_]]:
        """(patients, inputs) scaled values with gaps at the mean, and who is ill."""
        patients = self.cohort.part(split)
        return self.scaler(torch.from_numpy(patients.values)).nan_to_num(), patients.labels == self.task.target.alert

    def visible(self, tests: NDArray[np.bool_]) -> Tensor:
        """(n, tests) -> (n, inputs) that are free or measured."""
        catalogue = self.pricing.catalogue
        return torch.from_numpy(catalogue.columns(tests) | catalogue.free)[:, self.scaler.source]


def classify(name: str, fold: Fold, tests: NDArray[np.bool_]) -> pd.DataFrame:
    """Risk, alert and cost for each test patient, from one kind of classifier on a fixed (tests,) set."""
    inputs = fold.visible(tests[None])[0]
    train, validation, test = ((x[:, inputs].numpy(), ill) for x, ill in map(fold.part, Split))
    tried = []
    for model in CLASSIFIERS[name]():
        risk = model.fit(*train).predict_proba(validation[0])[:, 1]
        threshold = alert_threshold(risk, validation[1], fold.task.target)
        tried.append((f1_score(validation[1], risk >= threshold), threshold, model))
    _, threshold, model = max(tried, key=lambda trial: trial[0])
    risk = model.predict_proba(test[0])[:, 1]
    return pd.DataFrame({"risk": risk, "alert": risk >= threshold, "cost": fold.pricing.bill(tests[None])[0]})


class Cwcf:
    """Classification with costly features (Janisch, Pevny and Lisy, 2019), with a panel as one feature.

    Duelling double Q-learning on zero-filled values and their mask. A test costs `kappa` times its share of the whole
    bill, and a wrong diagnosis 1. Every action's target is worked out on random states, in place of Retrace on
    explored ones.
    """

    def __init__(self, fold: Fold, kappa: float, rng: np.random.Generator) -> None:
        self.fold, self.tests = fold, len(fold.task.tests)
        self.kappa = kappa / fold.pricing.bill(np.ones((1, self.tests), bool))[0]
        with seeded(0):
            self.network = perceptron(2 * fold.scaler.width, 128, 128, self.tests + 3)
        target, optimiser = copy.deepcopy(self.network), torch.optim.Adam(self.network.parameters(), 5e-4, fused=True)
        values, ill = fold.part(Split.TRAIN)
        for _ in range(1500):
            rows = rng.integers(len(ill), size=128)
            bought = rng.random((len(rows), self.tests)) < rng.random((len(rows), 1))
            wanted = self._targets(target, values[rows], ill[rows], bought)
            q = self._q(self.network, values[rows], bought)
            optimiser.zero_grad()
            (q - wanted)[q.isfinite()].square().mean().backward()
            optimiser.step()
            for slow, fast in zip(target.parameters(), self.network.parameters(), strict=True):
                slow.data.lerp_(fast.data, 0.01)

    def _q(self, network: torch.nn.Module, values: Tensor, bought: NDArray[np.bool_]) -> Tensor:
        """(n, tests + 2) of buying each test, and of saying well or ill."""
        visible = self.fold.visible(bought)
        value, advantage = network(torch.cat([values * visible, visible], dim=1)).split([1, self.tests + 2], dim=1)
        closed = torch.from_numpy(np.pad(bought, ((0, 0), (0, 2))))
        return (value + advantage - advantage.mean(1, keepdim=True)).masked_fill(closed, -torch.inf)

    @torch.no_grad()
    def _targets(
        self, target: torch.nn.Module, values: Tensor, ill: NDArray[np.bool_], bought: NDArray[np.bool_]
    ) -> Tensor:
        each, before = np.tile(np.eye(self.tests, dtype=bool), (len(ill), 1)), bought.repeat(self.tests, axis=0)
        after = values.repeat_interleave(self.tests, dim=0), before | each
        later = self._q(target, *after).gather(1, self._q(self.network, *after).argmax(1, keepdim=True)).clamp(max=0)
        buying = later[:, 0].numpy() - self.kappa * self.fold.pricing.bill(each, before)
        return torch.tensor(np.column_stack([buying.reshape(len(ill), -1), -1.0 * ill, -1.0 * ~ill])).float()

    @torch.no_grad()
    def follow(self, split: Split) -> pd.DataFrame:
        values, _ = self.fold.part(split)
        bought = np.zeros((len(values), self.tests), bool)
        for _ in range(self.tests + 1):
            q = self._q(self.network, values, bought).numpy()
            bought |= q.argmax(axis=1)[:, None] == np.arange(self.tests)
        risk = (1 + q[:, -1] - q[:, -2]) / 2
        return pd.DataFrame({"risk": risk, "alert": risk > 0.5, "cost": self.fold.pricing.bill(bought)})


def cwcf(fold: Fold, rng: np.random.Generator) -> pd.DataFrame:
    """Risk, alert and cost for each test patient."""
    learners, (_, ill) = [Cwcf(fold, kappa, rng) for kappa in (0.003, 0.03)], fold.part(Split.VALIDATION)
    return max(learners, key=lambda each: f1_score(ill, each.follow(Split.VALIDATION)["alert"])).follow(Split.TEST)
