"""Users' values as inputs that suit a network."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ras_cli.spec.task import Column

SOFT_LIMIT = 7.0
"""Scores beyond about this many standard deviations grow only logarithmically."""


def _skew(values: NDArray[np.float64]) -> float:
    return float(abs(np.mean((values - values.mean()) ** 3)) / max(values.std() ** 3, 1e-300))


class Scaler(nn.Module):
    """Standardises each number, on a log scale where that is more symmetric, and spreads categories over indicators.

    (..., columns) -> (..., width), NaN wherever the column is.
    """

    source: Tensor
    """(width,) the column behind each input."""
    level: Tensor
    floor: Tensor
    centre: Tensor
    spread: Tensor

    def __init__(self, columns: Sequence[Column]) -> None:
        super().__init__()
        inputs: list[tuple[int, float]] = []
        for position, column in enumerate(columns):
            count = len(column.categories or ())
            inputs += [(position, level) for level in range(count == 2, count)] or [(position, -1)]
        self.width = len(inputs)
        self.register_buffer("source", torch.tensor([position for position, _ in inputs]), persistent=False)
        self.register_buffer("level", torch.tensor([float(level) for _, level in inputs]), persistent=False)
        self.register_buffer("floor", torch.zeros(self.width))  # of a logged input, with its sign; else zero
        self.register_buffer("centre", torch.zeros(self.width))
        self.register_buffer("spread", torch.ones(self.width))

    def fit(self, values: NDArray[np.float32]) -> "Scaler":
        """Learn from training rows, (rows, columns)."""
        for position, (source, level) in enumerate(zip(self.source.tolist(), self.level.tolist(), strict=True)):
            seen = values[~np.isnan(values[:, source]), source].astype(np.float64)
            if level >= 0:
                seen = 1.0 * (seen == level)
            if len(seen) == 0:
                continue
            if len(np.unique(seen)) <= 2:  # a rare flag is not blown up
                self.centre[position], self.spread[position] = seen.mean(), np.ptp(seen) / 2 or 1.0
                continue
            sign = np.sign(seen.mean())
            if sign and np.mean(sign * seen < 0) < 0.02:
                floor = sign * np.quantile(np.abs(seen[seen != 0]), 0.02) / 2
                logged = np.log(np.maximum(seen / floor, 1))
                if _skew(logged) < _skew(seen) / 2:
                    self.floor[position], seen = floor, logged
            # Stray typing errors must not flatten everything else.
            inner = np.clip(seen, *np.quantile(seen, [0.002, 0.998]))
            self.centre[position], self.spread[position] = inner.mean(), inner.std() or seen.std() or 1.0
        return self

    def forward(self, values: Tensor) -> Tensor:
        raw = values.index_select(-1, self.source)
        missing = raw.isnan()
        raw = raw.nan_to_num()  # transcendental functions are slow on NaN
        plain = torch.where(self.level >= 0, (raw == self.level).float(), raw)
        scaled = torch.where(self.floor != 0, (raw / self.floor.where(self.floor != 0, 1)).clamp(min=1).log(), plain)
        score = (scaled - self.centre) / self.spread
        size = score.abs()
        soft = size.clamp(max=SOFT_LIMIT) + (size - SOFT_LIMIT).clamp(min=0).log1p()
        return soft.copysign(score).masked_fill(missing, torch.nan)
