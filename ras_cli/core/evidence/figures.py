"""The figures of one strategy. One that is undefined, such as sensitivity without a positive row, is NaN.

All but the two areas under curves are a `Ratio` of sums over histories, so a figure, its value in a subgroup and its
bootstrap interval come from one definition.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ras_cli.core.cohort import UNLABELLED
from ras_cli.core.evidence.ranking import auroc, average_precision, quotient
from ras_cli.core.trace import Trace

TAIL = 0.1
"""The share of patients, those with the largest gap, behind `cvar`."""

Threshold = float | NDArray[np.float64]
"""One for all, or (histories,) where each was scored by the model of its own fold."""


@dataclass(frozen=True)
class Ratio:
    """sum(part) / sum(whole), both (histories,)."""

    part: NDArray
    whole: NDArray

    @property
    def value(self) -> float:
        return float(quotient(self.part.sum(), self.whole.sum()))


@dataclass(frozen=True)
class Timeliness:
    """A strategy's first alerts against the reference's."""

    delay: float
    """Mean absolute time between them, where the reference alerts. Never alerting counts as the end of follow-up."""
    missed: float
    """The share of those patients for whom the strategy never alerts."""
    false_alerts: float
    """The share of the other patients for whom it does."""


@dataclass(frozen=True)
class Figures(Timeliness):
    cost: float
    visits: float
    gap: float
    cvar: float
    auroc: float
    auprc: float
    f1: float
    sensitivity: float
    specificity: float
    ppv: float
    npv: float
    fresh: float
    """The share of ordered tests that the record answered with a result not given before."""


@dataclass(frozen=True)
class Alerts:
    """A trace read at an alert threshold."""

    trace: Trace
    alert: int
    """Position of the class whose probability is the risk."""
    threshold: Threshold
    reference_threshold: Threshold

    @cached_property
    def owner(self) -> NDArray[np.int64]:
        """(rows,) the history of each."""
        return np.repeat(np.arange(len(self.trace)), np.diff(self.trace.offsets))

    @cached_property
    def risk(self) -> NDArray[np.float32]:
        """(rows,)"""
        return np.ascontiguousarray(self.trace.probabilities[:, self.alert])

    @cached_property
    def labelled(self) -> NDArray[np.bool_]:
        """(rows,)"""
        return self.trace.labels != UNLABELLED

    @cached_property
    def positive(self) -> NDArray[np.bool_]:
        """(rows,)"""
        return self.trace.labels == self.alert

    @cached_property
    def raised(self) -> NDArray[np.bool_]:
        """(rows,) the risk is at or over the threshold."""
        return self._reaches(self.risk, self.threshold)

    @cached_property
    def ratios(self) -> dict[str, Ratio]:
        """Every figure but AUROC and AUPRC, by name."""
        return self._spending() | self._gaps() | self._accuracy() | self.timing()

    def timing(self) -> dict[str, Ratio]:
        """The figures of `Timeliness`."""
        first, alerted = self._first(self.raised)
        due, expected = self._first(self._reaches(self.trace.reference[:, self.alert], self.reference_threshold))
        return {
            "delay": Ratio(np.abs(first - due) * expected, expected),
            "missed": Ratio(expected & ~alerted, expected),
            "false_alerts": Ratio(alerted & ~expected, ~expected),
        }

    def count(self, rows: NDArray[np.bool_]) -> NDArray[np.int64]:
        """(rows,) -> (histories,) how many each has."""
        return np.add.reduceat(rows, self.trace.offsets[:-1], dtype=np.int64)

    def _reaches(self, risk: NDArray[np.float32], threshold: Threshold) -> NDArray[np.bool_]:
        """Compared in the precision of the risk, as `schedule` does."""
        return risk >= np.broadcast_to(threshold, len(self.trace)).astype(risk.dtype)[self.owner]

    def _first(self, raised: NDArray[np.bool_]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """(histories,) the time of the first alert, else of the last row; and whether there was one."""
        time, offsets = self.trace.time, self.trace.offsets
        first = np.minimum.reduceat(np.where(raised, time, np.inf), offsets[:-1])
        return np.minimum(first, time[offsets[1:] - 1]), np.isfinite(first)

    def _spending(self) -> dict[str, Ratio]:
        visits, histories = self.trace.visits, len(self.trace)
        fresh, ordered = (np.bincount(visits.history, t.sum(axis=1), histories) for t in (visits.fresh, visits.tests))
        return {
            "cost": Ratio(self.trace.cost, np.ones(histories)),
            "visits": Ratio(np.bincount(visits.history, minlength=histories), np.ones(histories)),
            "fresh": Ratio(fresh, ordered),
        }

    def _gaps(self) -> dict[str, Ratio]:
        """CVaR = q + E[max(gap - q, 0)] / share, with q the smallest gap in the tail, which makes it a plain mean."""
        gap = self.trace.gap
        worst = max(1, round(TAIL * len(gap)))
        edge = np.partition(gap, -worst)[-worst]
        tail = edge + np.maximum(gap - edge, 0) * len(gap) / worst
        return {"gap": Ratio(gap, np.ones(len(gap))), "cvar": Ratio(tail, np.ones(len(gap)))}

    def _accuracy(self) -> dict[str, Ratio]:
        labelled, positives = self.count(self.labelled), self.count(self.positive)
        raised, hits = self.count(self.raised & self.labelled), self.count(self.raised & self.positive)
        cleared = labelled - positives - raised + hits
        return {
            "f1": Ratio(2 * hits, positives + raised),
            "sensitivity": Ratio(hits, positives),
            "specificity": Ratio(cleared, labelled - positives),
            "ppv": Ratio(hits, raised),
            "npv": Ratio(cleared, labelled - raised),
        }


def timeliness(trace: Trace, alert: int, threshold: float) -> Timeliness:
    """Delay, missed and false alerts at any threshold, such as the RAS paper's 0.3, 0.5 and 0.7."""
    timing = Alerts(trace, alert, threshold, threshold).timing()
    return Timeliness(**{name: ratio.value for name, ratio in timing.items()})


def figures(trace: Trace, alert: int, threshold: float) -> Figures:
    """Every figure, with the strategy and the reference read at the same threshold."""
    alerts = Alerts(trace, alert, threshold, threshold)
    ranked = alerts.risk[alerts.labelled], alerts.positive[alerts.labelled]
    ratios = {name: ratio.value for name, ratio in alerts.ratios.items()}
    return Figures(auroc=auroc(*ranked), auprc=average_precision(*ranked), **ratios)
