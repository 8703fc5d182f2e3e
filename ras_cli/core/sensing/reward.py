"""Scores a rollout: the risk-averse objective, and what the critic may know in hindsight."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ras_cli.core.replay import Replay
from ras_cli.core.rollout import Rollout
from ras_cli.core.sensing.tradeoff import Tradeoff
from ras_cli.core.trace import jensen_shannon
from ras_cli.spec.training import Training

HINDSIGHT = 9
_BANDS = 5
_BY_ROW = 0.6


@dataclass(frozen=True)
class Draw:
    """The patients of one round, in order of level. Each is replayed `copies` times."""

    histories: NDArray[np.int64]
    weights: NDArray[np.float64]
    """Undo the uneven drawing of patients."""
    levels: NDArray[np.float64]
    copies: int

    @property
    def bands(self) -> NDArray[np.int64]:
        """Groups of like level."""
        return (self.levels * _BANDS).astype(np.int64)


@dataclass(frozen=True)
class Scores:
    """Over the steps of a rollout."""

    reward: NDArray[np.float64]
    thrift: NDArray[np.float64]
    """The reward lost by a unit of money."""
    hindsight: NDArray[np.float64]
    """(steps, HINDSIGHT) from the full record. The policy never sees it."""


def score(replay: Replay, rollout: Rollout, draw: Draw, tradeoff: Tradeoff, training: Training) -> Scores:
    """Minus cost + lambda * error, where the error is (1 - share) * its mean + share * its mean over the tail (CVaR).

    The paper trains on the tail of the deficiency alone (equation 3). That tail is mostly the patients who cost most,
    and everyone else is left to chance.
    """
    steps, trace, objective = rollout.steps, rollout.trace, training.objective
    patient = steps.episode // draw.copies
    by_row = trace.divergence if objective.error == "gap" else trace.surprise
    # Rows crowd where the clinic most needed to know, as at the first visit, which time alone underrates.
    weight = (1 - _BY_ROW) * trace.duration + _BY_ROW * trace.duration.mean()
    error = np.bincount(rollout.read_from, by_row * weight, len(patient))
    worth, unit = tradeoff.worth(draw.levels), tradeoff.unit(draw.levels)
    both = objective.tail_of == "deficiency"
    tail = _tail(np.bincount(patient, error + both * steps.bill / worth[patient]), draw, training.alpha)
    emphasis = 1 - objective.tail_share + objective.tail_share * tail / training.alpha
    thrift, care = ((emphasis if both else 1) / unit)[patient], (emphasis * worth / unit)[patient]
    hindsight = np.column_stack([tail[patient], *_ahead(replay, rollout, care)])
    return Scores(-thrift * steps.bill - care * error, thrift, np.minimum(hindsight, 8))


def _tail(badness: NDArray[np.number], draw: Draw, alpha: float) -> NDArray[np.bool_]:
    """The worst `alpha` of the patients at like levels, found anew each round."""
    tail = np.zeros(len(badness), bool)
    for band in np.unique(draw.bands):
        members = np.flatnonzero(draw.bands == band)
        worst = members[np.argsort(-badness[members])]
        weights = draw.weights[worst]
        tail[worst] = np.cumsum(weights) - weights / 2 <= alpha * weights.sum()
    return tail


def _ahead(replay: Replay, rollout: Rollout, care: NDArray[np.float64]) -> list[NDArray[np.floating]]:
    """The follow-up that is left, how far the reference will move from today's belief, and how unsure it will be."""
    cohort, steps = replay.cohort, rollout.steps
    end = cohort.offsets[1:][cohort.owner[steps.row]] - 1
    left = cohort.elapsed[end] - steps.now
    soon = np.minimum(steps.row + max(1, int(cohort.lengths.mean() / 6)), end)
    references = [replay.reference[rows] for rows in (steps.row, soon, (steps.row + end + 1) // 2, end)]
    risks = [reference[:, replay.task.target.alert] for reference in references[1:]]
    return [
        left / (cohort.follow_up.mean() or 1),
        *(np.sqrt(jensen_shannon(steps.probabilities, reference) * care * left) for reference in references),
        *(3 * np.sqrt(risk * (1 - risk)) for risk in risks),
    ]
