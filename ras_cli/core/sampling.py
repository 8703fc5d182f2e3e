"""Importance sampling: the few patients who carry most of the signal are drawn more often, and count for less."""

import numpy as np
from numpy.typing import NDArray


def draw(
    stakes: NDArray[np.number], count: int, rng: np.random.Generator
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Positions drawn half evenly and half by their stakes, and the weights that undo that bias.

    The draw is systematic, so each position comes up as nearly as possible as often as it should.
    """
    ease = 0.5 + 0.5 * (stakes + 1e-12) / (stakes.mean() + 1e-12)
    order = rng.permutation(len(stakes))
    marks = (np.arange(count) + rng.random()) / count * len(stakes)
    drawn = rng.permutation(order[np.searchsorted(np.cumsum(ease[order])[:-1], marks)])
    return drawn, 1 / ease[drawn]
