"""What both methods' learned policies offer, and what they learn from."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ras_cli.core.predictor import Predictor, Weights
from ras_cli.core.replay import Replay
from ras_cli.core.strategy import Strategy
from ras_cli.spec.front import Point
from ras_cli.spec.training import Training


class Policy(Protocol):
    """One network for the whole front, told by a level between 0 and 1 how much quality is worth."""

    @property
    def predictor(self) -> Predictor | None:
        """Its own tuned copy of the predictor, if it has one."""

    def at(self, levels: NDArray[np.float64]) -> Strategy:
        """The deterministic strategy whose variant i is at `levels[i]`."""

    def export(self) -> Weights: ...


@dataclass(frozen=True)
class Lesson:
    train: Replay
    validation: Replay
    fixed: list[Point]
    """`none` and then the best fixed protocols by cost, which show the range of prices that is worth learning."""
    training: Training
