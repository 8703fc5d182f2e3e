"""What every strategy sees, and what it answers.

A predictor's state is a tensor on its device. The bookkeeping around it is numpy, in double precision.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


@dataclass(frozen=True)
class Situation:
    """All that is known of some patients when an order is made. Times count from each one's first row."""

    state: Tensor
    """(patients, width) the predictor's."""
    probabilities: NDArray[np.float32]
    """(patients, classes) as of now."""
    now: NDArray[np.float64]
    """(patients,)"""
    last_done: NDArray[np.float64]
    """(patients, tests) when each test was last done; minus infinity if never."""
    allowed: NDArray[np.bool_]
    """(patients, tests) what may be ordered for this patient."""
    point: NDArray[np.int64]
    """(patients,) which of a strategy's variants to follow, so that one batch can try many."""

    def __len__(self) -> int:
        return len(self.now)

    def __getitem__(self, index: NDArray[np.integer]) -> "Situation":
        return Situation(*(getattr(self, part.name)[index] for part in fields(self)))

    @staticmethod
    def join(situations: Sequence["Situation"]) -> "Situation":
        arrays = (np.concatenate([getattr(s, part.name) for s in situations]) for part in fields(Situation)[1:])
        return Situation(torch.cat([s.state for s in situations]), *arrays)

    @property
    def done(self) -> NDArray[np.bool_]:
        """(patients, tests) ever done."""
        return np.isfinite(self.last_done)

    @property
    def last_visit(self) -> NDArray[np.float64]:
        """(patients,) the latest row with a test done, else the first row."""
        return self.last_done.max(axis=1, initial=0.0)


@dataclass(frozen=True)
class Order:
    """Which tests to do, after what wait. No test means stop."""

    tests: NDArray[np.bool_]
    """(patients, tests)"""
    wait: NDArray[np.float64]
    """(patients,) counted from the last visit; zero in one-visit diagnosis. Infinite: the patient is not seen."""


class Strategy(Protocol):
    """Learned policies, fixed protocols and baselines. `Rules` holds any of them to the clinic's rules."""

    def __call__(self, situation: Situation) -> Order: ...
