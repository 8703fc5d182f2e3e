"""Runs a predictor along records as they were given."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ras_cli.core.cohort import Cohort, latest_row
from ras_cli.core.predictor import Predictor
from ras_cli.core.strategy import Situation

_ROWS = 32_768
"""Rows per call of the predictor; few enough to stay in the processor's cache."""
_SHORTEST, _LONGEST = 4, 32
"""Rows of one history per call. The solver's overhead is per step, so many histories take a few steps at a time."""


def news(cohort: Cohort, restated: NDArray[np.bool_]) -> NDArray[np.float32]:
    """The cohort's values, without the repeats in those of its (columns,) that are only restated."""
    values, recorded = cohort.values.copy(), cohort.values[:, restated]
    before = latest_row(~np.isnan(recorded))[:-1]
    same = recorded[1:] == np.take_along_axis(recorded, before, axis=0)
    recorded[1:][same & (before >= cohort.offsets[cohort.owner[1:], None])] = np.nan
    values[:, restated] = recorded
    return values


def to_tensor(array: NDArray[np.generic], device: torch.device) -> Tensor:
    return torch.as_tensor(array, dtype=torch.float32, device=device)


@torch.no_grad()
def probabilities(predictor: Predictor, state: Tensor, time: NDArray[np.float64]) -> NDArray[np.float32]:
    """(n, classes) from each state at each time."""
    parts = zip(state.split(_ROWS), to_tensor(time, state.device).split(_ROWS), strict=True)
    return torch.cat([predictor.probabilities(*part) for part in parts]).cpu().numpy()


@torch.no_grad()
def _states(
    predictor: Predictor, cohort: Cohort, restated: NDArray[np.bool_]
) -> Iterator[tuple[NDArray[np.int64], NDArray[np.bool_], Tensor]]:
    """Blocks of (rows (n, length), which of them are real, the state after each), grouping like lengths."""
    values, order = news(cohort, restated), np.argsort(-cohort.lengths, kind="stable")
    while len(order):
        group, order = np.split(order, [_ROWS // _SHORTEST])
        first, lengths = cohort.offsets[group], cohort.lengths[group]
        state, start = predictor.start(len(group)), 0
        while going := int(np.count_nonzero(lengths > start)):
            places = np.arange(start, min(start + min(_ROWS // going, _LONGEST), lengths[0]))
            real = places < lengths[:going, None]
            rows = first[:going, None] + np.minimum(places, lengths[:going, None] - 1)
            block = values[rows]
            block[~real] = np.nan
            time = to_tensor(cohort.elapsed[rows], predictor.device)
            states = predictor.advance(state[:going], time, to_tensor(block, predictor.device))
            yield rows, real, states
            state, start = states[:, -1], places[-1] + 1


def risks(predictor: Predictor, cohort: Cohort, restated: NDArray[np.bool_], classes: int) -> NDArray[np.float32]:
    """(rows, classes) at each row, given the rows up to and including it."""
    result = np.empty((len(cohort.time), classes), np.float32)
    for rows, real, states in _states(predictor, cohort, restated):
        result[rows[real]] = probabilities(predictor, states[torch.as_tensor(real)], cohort.elapsed[rows[real]])
    return result


def situation(predictor: Predictor, cohort: Cohort, restated: NDArray[np.bool_]) -> Situation:
    """Where each history stands at its last row."""
    state = predictor.start(len(cohort))
    for rows, _, states in _states(predictor, cohort, restated):
        state[cohort.owner[rows[:, 0]]] = states[:, -1]
    last_done = np.maximum.reduceat(np.where(cohort.done, cohort.elapsed[:, None], -np.inf), cohort.offsets[:-1])
    now, allowed = cohort.follow_up, ~cohort.barred[cohort.offsets[1:] - 1]
    return Situation(state, probabilities(predictor, state, now), now, last_done, allowed, np.zeros(len(now), np.int64))
