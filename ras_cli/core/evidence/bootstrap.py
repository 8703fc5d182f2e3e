"""Intervals by resampling patients, each with all of their episodes and rows.

A resample is a vector of weights over patients, so all resamples of a figure are one matrix product. Every strategy
meets the same resamples, which makes the difference of two strategies' draws a paired one.
"""

import numpy as np
from numpy.typing import NDArray

from ras_cli.core.evidence import ranking
from ras_cli.core.evidence.bound import upper_bound
from ras_cli.core.evidence.figures import Alerts, Ratio
from ras_cli.spec.evaluation import CONFIDENCE, Estimate, Estimates

RESAMPLES = 1000
MOST_UNITS = 2048
"""More patients than this are dealt at random into this many units. Those are still independent and alike, so
resampling them estimates the same spread, at a cost that does not grow with the cohort."""
MOST_EDGES = 96
"""Resamples count risks at no more levels than this many positives' risks mark off."""

Draws = NDArray[np.float64]
"""(1 + RESAMPLES,) a figure on the patients as they are, then on each resample."""


def estimates(draws: dict[str, Draws]) -> Estimates:
    """Percentile intervals of those figures that are defined."""
    found = {}
    for name, each in draws.items():
        if np.isfinite(each[0]):
            low, high = np.quantile(each[np.isfinite(each)], [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
            found[name] = Estimate(value=each[0], low=min(low, each[0]), high=max(high, each[0]))
    return found


class Bootstrap:
    def __init__(self, patient: NDArray[np.int64], seed: int) -> None:
        """`patient` numbers the patient of each history, from 0 without holes."""
        rng = np.random.default_rng(seed)
        self.patient = patient
        self._units = min(int(patient.max()) + 1, MOST_UNITS)
        self._unit = rng.permutation(patient.max() + 1)[patient] % self._units
        resamples = rng.multinomial(self._units, np.full(self._units, 1 / self._units), RESAMPLES)
        self._weights = np.vstack([np.ones(self._units), resamples])

    def patients(self, histories: NDArray) -> int:
        """How many patients own the histories at these positions, or under this mask."""
        return int(np.count_nonzero(np.bincount(self.patient[histories])))

    def ratio(self, ratio: Ratio) -> Draws:
        part, whole = (self._weights @ np.bincount(self._unit, x, self._units) for x in (ratio.part, ratio.whole))
        return ranking.quotient(part, whole)

    def areas(self, alerts: Alerts, risk: NDArray[np.floating], rows: NDArray[np.bool_]) -> dict[str, Draws]:
        """AUROC and AUPRC of a risk (rows,) over those of the rows that are labelled."""
        rows = rows & alerts.labelled
        risk, positive, unit = risk[rows], alerts.positive[rows], self._unit[alerts.owner[rows]]
        edges = np.unique(risk[positive])
        edges = edges[:: len(edges) // MOST_EDGES + 1]
        width = 2 * len(edges) + 1
        cell = (2 * unit + ~positive) * width + ranking.levels(risk, edges)
        by_unit = np.bincount(cell, minlength=self._units * 2 * width).reshape(self._units, -1)
        counts = self._weights.astype(np.float32) @ by_unit.astype(np.float32)
        coarse, exact = np.hsplit(counts.astype(np.float64), 2), ranking.counts(risk, positive)
        found = {}
        for name, area in (("auroc", ranking.auroc_of_counts), ("auprc", ranking.precision_of_counts)):
            draws = area(*coarse)
            found[name] = np.clip(draws - draws[0] + area(*exact), 0, 1)
        return found

    def figures(self, alerts: Alerts) -> dict[str, Draws]:
        ratios = {name: self.ratio(ratio) for name, ratio in alerts.ratios.items()}
        return ratios | self.areas(alerts, alerts.risk, alerts.labelled)

    def widened(self, share: Estimate, ratio: Ratio) -> Estimate:
        """Every resample of a share of 0 or 1 repeats it, so those get the exact binomial interval over patients."""
        if 0 < share.value < 1:
            return share
        reach = upper_bound(0, self.patients(ratio.whole > 0), (1 + CONFIDENCE) / 2)
        return Estimate(value=share.value, low=max(share.value - reach, 0), high=min(share.value + reach, 1))
