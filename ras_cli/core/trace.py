"""What a strategy did on a cohort. Rewards, figures, the front and the report read nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ras_cli.core.cohort import UNLABELLED, offsets_of, spans

_ROUNDING = 3e-7
"""A smaller divergence may be rounding alone, and must not pay for a test."""


def jensen_shannon(p: NDArray[np.floating], q: NDArray[np.floating]) -> NDArray[np.floating]:
    """JS(p, q) = H((p + q) / 2) - (H(p) + H(q)) / 2 in nats, for (rows, classes) -> (rows,)."""

    def plogp(x: NDArray[np.floating]) -> NDArray[np.floating]:
        return x * np.log(np.maximum(x, 1e-30))

    divergence = np.einsum("rk->r", (plogp(p) + plogp(q)) / 2 - plogp((p + q) / 2))
    return np.where(divergence > _ROUNDING, divergence, 0)


def tail_mean(values: NDArray[np.floating], share: float) -> float:
    """The mean of the largest `share` of the values, and of at least one (CVaR)."""
    return float(np.sort(values)[-max(1, round(share * len(values))) :].mean())


@dataclass(frozen=True)
class Visits:
    """The visits that were made, by history and then in order. In one-visit diagnosis each order is an entry."""

    history: NDArray[np.int64]
    time: NDArray[np.float64]
    """Since the history's first row."""
    wait: NDArray[np.float64]
    """As ordered, from the visit before; `time` may have slipped from it to a recorded visit."""
    risk: NDArray[np.float32]
    """When the order was made."""
    tests: NDArray[np.bool_]
    """(visits, tests)"""
    fresh: NDArray[np.bool_]
    """(visits, tests) answered by a recorded result that the strategy had not yet been given."""
    bill: NDArray[np.float64]


@dataclass(frozen=True)
class Trace:
    """One strategy on each history of a cohort, with its risk read at every recorded row."""

    offsets: NDArray[np.int64]
    """(histories + 1,) as in the cohort."""
    time: NDArray[np.float64]
    """(rows,) since the history's first row."""
    labels: NDArray[np.int8]
    """(rows,)"""
    probabilities: NDArray[np.float32]
    """(rows, classes) from what the strategy had bought by then."""
    reference: NDArray[np.float32]
    """(rows, classes) from the record as given."""
    visits: Visits

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @staticmethod
    def joined(traces: Sequence["Trace"]) -> "Trace":
        """The histories of each, one after another."""
        starts = offsets_of(np.array([len(trace) for trace in traces]))
        visits = [replace(t.visits, history=t.visits.history + start) for t, start in zip(traces, starts, strict=False)]
        return Trace(
            offsets_of(np.concatenate([np.diff(trace.offsets) for trace in traces])),
            np.concatenate([trace.time for trace in traces]),
            np.concatenate([trace.labels for trace in traces]),
            np.concatenate([trace.probabilities for trace in traces]),
            np.concatenate([trace.reference for trace in traces]),
            Visits(*(np.concatenate([getattr(each, part.name) for each in visits]) for part in fields(Visits))),
        )

    def take(self, histories: NDArray[np.integer]) -> "Trace":
        """These histories in this order."""
        lengths = self.offsets[histories + 1] - self.offsets[histories]
        first, stop = np.searchsorted(self.visits.history, [histories, histories + 1])
        rows, made = spans(self.offsets[histories], lengths), spans(first, stop - first)
        visits = Visits(*(getattr(self.visits, part.name).take(made, axis=0) for part in fields(Visits)))
        return Trace(
            offsets_of(lengths),
            self.time[rows],
            self.labels[rows],
            self.probabilities.take(rows, axis=0),
            self.reference.take(rows, axis=0),
            replace(visits, history=np.arange(len(histories)).repeat(stop - first)),
        )

    @cached_property
    def cost(self) -> NDArray[np.float64]:
        """(histories,) total spend."""
        return np.bincount(self.visits.history, self.visits.bill, len(self)).astype(np.float64)

    @cached_property
    def duration(self) -> NDArray[np.float64]:
        """(rows,) the time that each row stands for, by the trapezoid rule; 1 where nobody has a second row."""
        if len(self.time) == len(self):
            return np.ones(len(self))
        half = np.diff(self.time, prepend=0.0) / 2
        half[self.offsets[:-1]] = 0
        return half + np.roll(half, -1)

    @cached_property
    def divergence(self) -> NDArray[np.floating]:
        """(rows,) from the reference."""
        return jensen_shannon(self.probabilities, self.reference)

    @cached_property
    def surprise(self) -> NDArray[np.floating]:
        """(rows,) the label's negative log-likelihood, which the paper's baselines minimise; zero without a label."""
        chance = self.probabilities[np.arange(len(self.labels)), self.labels]
        return -np.log(chance + 1e-6) * (self.labels != UNLABELLED)

    @cached_property
    def gap(self) -> NDArray[np.float64]:
        """(histories,) the divergence from the reference, integrated over follow-up (RAS, equation 5)."""
        return np.add.reduceat(self.divergence * self.duration, self.offsets[:-1])
