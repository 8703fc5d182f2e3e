"""What every outcome predictor offers."""

from typing import Protocol

import torch
from torch import Tensor

Weights = dict[str, Tensor]
"""A trained module in the only form that is stored."""


class Predictor(Protocol):
    """Starts a state, advances it by rows, and gives the risk at a time after them.

    A state is one row of floats per patient, which only its predictor reads. Times count from the first row.
    """

    @property
    def device(self) -> torch.device: ...

    @property
    def heeded(self) -> Tensor:
        """(columns,) false for those whose results change nothing."""

    def start(self, patients: int) -> Tensor:
        """(patients, width) before anything is known."""

    def advance(self, state: Tensor, time: Tensor, values: Tensor) -> Tensor:
        """(patients, width), (patients, rows), (patients, rows, columns) -> the state after each row.

        Values are in the users' units, NaN where there is no result. A row without any leaves the state as it was.
        """

    def probabilities(self, state: Tensor, time: Tensor) -> Tensor:
        """(patients, width), (patients,) -> (patients, classes)."""

    def export(self) -> Weights: ...
