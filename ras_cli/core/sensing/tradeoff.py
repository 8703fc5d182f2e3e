"""What each level means in money: the paper's lambda, read off the front of fixed protocols so that nobody tunes it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ras_cli.spec.front import Point

_NEARLY_ALL = 0.998
"""The top level should pay for this share of what the best protocol gains."""
_NEARLY_BEST = 0.05


class Tradeoff:
    """Deficiency is cost + lambda * gap (RAS, equation 1), with lambda rising geometrically from level 0 to level 1."""

    def __init__(self, none: Point, fixed: Sequence[Point]) -> None:
        self._costs, self._gaps = np.array([p.cost for p in fixed]), -np.array([p.quality for p in fixed])
        costs, gaps = self._costs, self._gaps
        gain = max(-none.quality - gaps[-1], -0.05 * none.quality, 1e-12)
        enough = int(np.argmax(gaps <= gaps[-1] + (1 - _NEARLY_ALL) * gain))
        half = min(int(np.searchsorted(costs, costs[enough] / 2)), enough - 1)
        slope = (costs[enough] - costs[half]) / (gaps[half] - gaps[enough]) if enough else 0
        self._low = max(costs[0], costs[enough] / 1000, 1e-9) / gain  # all that can be gained is worth the cheapest
        self._high = max(4 * slope, 30 * self._low)

    def worth(self, levels: NDArray[np.float64]) -> NDArray[np.float64]:
        """Lambda: what a unit less of gap is worth."""
        return self._low * (self._high / self._low) ** levels

    def _deficiency(self, levels: NDArray[np.float64]) -> NDArray[np.float64]:
        return self._costs + self.worth(levels)[:, None] * self._gaps + 1e-12

    def unit(self, levels: NDArray[np.float64]) -> NDArray[np.float64]:
        """The best protocol's deficiency. Rewards in this unit are of one size at every level, in every currency."""
        return self._deficiency(levels).min(axis=1)

    def favourites(self, levels: NDArray[np.float64]) -> NDArray[np.float64]:
        """(levels, protocols) weights that sum to 1 over the protocols that are best or nearly so."""
        weights = np.exp((1 - self._deficiency(levels) / self.unit(levels)[:, None]) / _NEARLY_BEST)
        return weights / weights.sum(axis=1, keepdims=True)
