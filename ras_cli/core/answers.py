"""A model of the training patients' results, which answers the orders that a record cannot.

That a record holds a result shows a clinician's worry. If an unanswered order came back blank, or as an exact repeat,
a predictor would learn from that in replay and lose it in use, where every order is answered. So such orders get a
draw that looks like any other result. The model is a Gaussian copula. Over time each column's normal score is a
slowly drifting part plus fresh noise, so two results a time t apart correlate by `steady * exp(-t / memory)`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from ras_cli.core.cohort import Cohort
from ras_cli.core.gaussian import conditional_mean
from ras_cli.spec.task import Task

_QUANTILES = 256
_FEW_LEVELS = 8
_PAIRS = 2000
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Answers:
    quantiles: NDArray[np.float32]
    """(columns, quantiles) of the results."""
    discrete: NDArray[np.bool_]
    """(columns,) categories and grades, which either stay or are drawn anew."""
    correlation: NDArray[np.float64]
    """(columns, columns) of the normal scores."""
    steady: NDArray[np.float64]
    memory: NDArray[np.float64]
    """(columns,) each."""
    restated: NDArray[np.bool_]
    """(columns,) free ones that the table fills in on nearly every row, or that hardly change, like age and sex. A
    repeat there is no news: it would only show when the clinicians chose to see the patient."""

    @staticmethod
    def fit(task: Task, train: Cohort, rng: np.random.Generator) -> "Answers":
        results = [column[~np.isnan(column)] for column in train.values.T]
        shares = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        quantiles = np.array([np.quantile(r if len(r) else [0], shares, method="inverted_cdf") for r in results])
        few = np.array([len(np.unique(r)) <= _FEW_LEVELS for r in results])
        discrete = few | [column.categories is not None for column in task.columns]
        scores = _normal_scores(quantiles, train.values)
        steady, memory = np.array([_persistence(train, column, rng) for column in scores.T]).T
        restated = np.array([column.free and _restated(train, place) for place, column in enumerate(task.columns)])
        drift = steady.copy(), memory.copy()
        return Answers(quantiles.astype(np.float32), discrete, _correlation(scores), *drift, restated)

    @cached_property
    def _factor(self) -> NDArray[np.float32]:
        return np.linalg.cholesky(self.correlation).T.astype(np.float32)

    def scores(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """(n, columns) results -> normal scores."""
        return _normal_scores(self.quantiles, values)

    def results(self, scores: NDArray[np.floating], columns: NDArray[np.integer]) -> NDArray[np.float32]:
        """Normal scores -> results, for the matching columns."""
        place = np.clip(ndtr(scores) * _QUANTILES - 0.5, 0, _QUANTILES - 1.001)
        below = place.astype(np.int64)
        share = np.where(self.discrete[columns], np.round(place - below), place - below)
        low, high = self.quantiles[columns, below], self.quantiles[columns, below + 1]
        return (low + share * (high - low)).astype(np.float32)

    def noise(self, count: int, rng: np.random.Generator) -> NDArray[np.float32]:
        """(count, columns) normal scores of new patients."""
        return rng.standard_normal((count, len(self.steady)), dtype=np.float32) @ self._factor

    def complete(self, values: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
        """(n, columns) with each gap filled by a draw given the rest of its row (Matheron's rule)."""
        gaps = np.isnan(values)
        rows = np.flatnonzero(gaps.any(axis=1))
        if len(rows) == 0:
            return values
        draw = self.noise(len(rows), rng)
        arrays = self.correlation.astype(np.float32), self.scores(values[rows]) - draw, ~gaps[rows]
        scores = draw + conditional_mean(*map(torch.from_numpy, arrays)).numpy()
        filled = values.copy()
        filled[gaps] = self.results(scores[gaps[rows]], np.nonzero(gaps)[1])
        return filled


def _normal_scores(quantiles: NDArray[np.floating], values: NDArray[np.float32]) -> NDArray[np.float32]:
    table = ndtri((np.arange(2 * _QUANTILES + 1) + 1) / (2 * _QUANTILES + 2)).astype(np.float32)
    scores = np.full(values.shape, np.nan, np.float32)
    for column, knots in enumerate(quantiles):
        rows = np.flatnonzero(~np.isnan(values[:, column]))
        seen = values[rows, column]
        scores[rows, column] = table[np.searchsorted(knots, seen) + np.searchsorted(knots, seen, "right")]
    return scores


def _correlation(scores: NDArray[np.float32]) -> NDArray[np.float64]:
    """From the rows that hold both columns, shrunk where those are few, and made positive definite."""
    known, filled = (~np.isnan(scores)).astype(np.float32), np.nan_to_num(scores)
    power = (filled**2).T @ known + 10
    pairwise = (filled.T @ filled / np.sqrt(power * power.T)).astype(np.float64)
    np.fill_diagonal(pairwise, 1)
    eigenvalues, vectors = np.linalg.eigh(pairwise)
    lifted = vectors * np.maximum(eigenvalues, 0.02) @ vectors.T
    return lifted / np.sqrt(np.outer(lifted.diagonal(), lifted.diagonal()))


def _restated(train: Cohort, column: int) -> bool:
    rows = np.flatnonzero(~np.isnan(train.values[:, column]))
    changes = np.diff(train.values[rows, column])[np.diff(train.owner[rows]) == 0] != 0
    return bool(len(rows) >= _NEARLY_ALL * len(train.time) or changes.sum() <= (1 - _NEARLY_ALL) * len(changes))


def _persistence(train: Cohort, scores: NDArray[np.float32], rng: np.random.Generator) -> tuple[float, float]:
    """The likeliest (steady, memory) on a grid, from pairs of one patient's results."""
    rows = np.flatnonzero(~np.isnan(scores))
    early, late = np.hstack([np.stack([rows[:-apart], rows[apart:]]) for apart in (1, 2, 4)])
    pairs = rng.permutation(np.flatnonzero(train.owner[early] == train.owner[late]))[:_PAIRS]
    if len(pairs) < 10 or scores[rows].std() == 0:
        return 0.9, float(train.follow_up.max()) + 1  # with nothing to go on, a result mostly stands
    early, late, scores = early[pairs], late[pairs], (scores - scores[rows].mean()) / scores[rows].std()
    lag = train.time[late] - train.time[early]
    steady = np.array([0, 0.2, 0.4, 0.55, 0.7, 0.8, 0.88, 0.94, 0.98, 0.998])
    memory = np.median(lag) * np.geomspace(0.5, 500, 10)
    rho = steady[:, None, None] * np.exp(-lag / memory[:, None])
    misfit = (np.log(1 - rho**2) + (scores[late] - rho * scores[early]) ** 2 / (1 - rho**2)).mean(axis=2)
    best = np.unravel_index(misfit.argmin(), misfit.shape)
    return steady[best[0]], memory[best[1]]
