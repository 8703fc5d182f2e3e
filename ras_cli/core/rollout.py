"""The full log of a replay, which training reads and from which a `Trace` is drawn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ras_cli.core import follow
from ras_cli.core.cohort import Cohort, offsets_of, spans
from ras_cli.core.predictor import Predictor
from ras_cli.core.trace import Trace, Visits


@dataclass(frozen=True)
class Steps:
    """Moments at which a strategy gave an order, and what came of it. Times count from the first row."""

    episode: NDArray[np.int64]
    row: NDArray[np.int64]
    """The cohort's latest row."""
    now: NDArray[np.float64]
    values: NDArray[np.float32]
    """(steps, columns) all that became known at this time."""
    probabilities: NDArray[np.float32]
    last_visit: NDArray[np.float64]
    heeded: NDArray[np.bool_]
    """False while the episode still follows the record as given."""
    tests: NDArray[np.bool_]
    due: NDArray[np.float64]
    until: NDArray[np.float64]
    """The time of the next step, or the end of follow-up."""
    visited: NDArray[np.bool_]
    """The order was carried out, at `until`. Otherwise news or the end of follow-up came first."""
    bill: NDArray[np.float64]
    fresh: NDArray[np.bool_]


class Rollout:
    """Steps by episode and then in order. An episode is one history under one variant of a strategy."""

    def __init__(
        self,
        cohort: Cohort,
        histories: NDArray[np.int64],
        rounds: Sequence[Steps],
        states: Sequence[Tensor],
        predictor: Predictor,
        alert: int,
        reference: Callable[[], NDArray[np.float32]],
    ) -> None:
        self._cohort, self._predictor, self._alert, self._reference = cohort, predictor, alert, reference
        self._states = torch.cat(list(states))
        self.order = np.argsort(np.concatenate([steps.episode for steps in rounds]), kind="stable")
        """Puts what a strategy noted call by call, once concatenated, in the order of `steps`."""
        parts = (np.concatenate([getattr(steps, part.name) for steps in rounds]) for part in fields(Steps))
        self.steps = Steps(*(part[self.order] for part in parts))
        self.histories = histories
        self.rows = spans(cohort.offsets[histories], cohort.lengths[histories])
        """The cohort's rows, episode after episode."""
        self.offsets = offsets_of(cohort.lengths[histories])

    def states(self, steps: NDArray[np.integer]) -> Tensor:
        """The predictor's state at these steps."""
        return self._states.index_select(0, torch.as_tensor(self.order[steps], device=self._states.device))

    @cached_property
    def last(self) -> NDArray[np.bool_]:
        """(steps,) the last of its episode."""
        return np.diff(self.steps.episode, append=-1) != 0

    @cached_property
    def read_from(self) -> NDArray[np.int64]:
        """For each of `rows`, the last step at or before it."""
        steps, cohort = self.steps, self._cohort
        shift = self.offsets[:-1] - cohort.offsets[self.histories]
        first_read = shift[steps.episode] + steps.row + (steps.now > cohort.elapsed[steps.row])
        return np.cumsum(np.bincount(first_read, minlength=len(self.rows))) - 1

    @property
    def trace(self) -> Trace:
        steps, time = self.steps, self._cohort.elapsed[self.rows]
        probabilities = steps.probabilities[self.read_from]
        later = np.flatnonzero(time > steps.now[self.read_from])
        if len(later):
            states = self.states(self.read_from[later])
            probabilities[later] = follow.probabilities(self._predictor, states, time[later])
        made = np.flatnonzero(steps.visited)
        visits = Visits(
            history=steps.episode[made],
            time=steps.until[made],
            wait=steps.due[made] - steps.last_visit[made],
            risk=steps.probabilities[made, self._alert],
            tests=steps.tests[made],
            fresh=steps.fresh[made],
            bill=steps.bill[made],
        )
        labels, reference = self._cohort.labels[self.rows], self._reference()[self.rows]
        return Trace(self.offsets, time, labels, probabilities, reference, visits)
