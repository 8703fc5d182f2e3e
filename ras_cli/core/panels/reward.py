"""The shaped reward TN + lambda * TP + rho * cost, whose solutions hold the whole cost-F1 front.

With the threshold t = 1 / (1 + lambda), t * (TN + lambda * TP) is alert * (ill - t) plus a constant. So a patient's
worth is alert * (ill - t), and a level sets the price of money in those units.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ras_cli.core.pricing import Pricing


def worth(
    risk: NDArray[np.floating], ill: NDArray[np.floating], threshold: NDArray[np.floating] | float
) -> NDArray[np.float64]:
    """Of deciding now, for each patient. `ill` is the label, or its expectation."""
    return np.where(risk >= threshold, ill - threshold, 0.0)


@dataclass(frozen=True)
class Exchange:
    """What money is worth at each level, scaled to the cohort so that nobody tunes rho."""

    gain: float
    """The mean worth that all tests add."""
    dearest: float
    cheapest: float
    """The bills that are worth that gain at levels 1 and 0."""

    @staticmethod
    def of(gain: float, pricing: Pricing) -> "Exchange":
        tests = len(pricing.prices)
        everything = pricing.bill(np.ones((1, tests), bool))[0] or 1.0
        least = max(pricing.bill(np.eye(tests, dtype=bool)).min(), everything / 100)
        return Exchange(max(gain, 1e-4), 30 * everything, least / 4)

    def rate(self, levels: NDArray[np.float64]) -> NDArray[np.float64]:
        """The worth of one unit of money: minus rho, times the threshold."""
        return self.gain / (self.cheapest * (self.dearest / self.cheapest) ** levels)

    def unit(self, levels: NDArray[np.float64]) -> NDArray[np.float64]:
        """A size for rewards between that of a bill and that of a diagnosis, so that every level learns alike."""
        return np.sqrt(self.gain * self.rate(levels) * 4 * self.cheapest)
