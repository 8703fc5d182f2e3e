"""The rows of a cohort, one per history and time, and how results come to stand in them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ras_cli.tables.cells.numbers import DONE


@dataclass(frozen=True)
class Grid:
    """Distinct pairs of history and time, sorted."""

    owner: NDArray[np.int64]
    time: NDArray[np.float64]

    @staticmethod
    def of(owner: NDArray[np.int64], time: NDArray[np.float64]) -> tuple["Grid", NDArray[np.int64]]:
        """The grid of these pairs, and the row of each."""
        order = _order(owner, time)
        if order is not None:
            owner, time = owner[order], time[order]
        new = np.ones(len(owner), bool)
        new[1:] = (owner[1:] != owner[:-1]) | (time[1:] != time[:-1])
        rows = np.cumsum(new) - 1
        if order is not None:
            rows[order] = rows.copy()
        return Grid(owner[new], time[new]), rows

    def __len__(self) -> int:
        return len(self.time)

    @cached_property
    def first(self) -> NDArray[np.bool_]:
        """(rows,) true at the start of each history."""
        return np.diff(self.owner, prepend=-1) != 0

    def beyond(self, span: float) -> NDArray[np.int64]:
        """(rows,) the first row that is more than `span` later, or of the next history."""
        keys = self.owner + 1j * self.time  # complex numbers sort by their real part, and then by the other
        return np.searchsorted(keys, keys + 1j * lenient(span), side="right")

    def carried(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """(rows,) the latest value of the history so far."""
        return values[_latest(np.isfinite(values) | self.first)]

    def visits(self, span: float) -> NDArray[np.float64]:
        """(rows,) when each one's visit starts: a visit is a row and all within `span` after it."""
        starts = self.first | (np.diff(self.time, prepend=0) > lenient(span))
        beyond, front = self.beyond(span), np.flatnonzero(starts)
        starts = np.append(starts, True)
        while len(front):
            front = beyond[front]
            front = front[~starts[front]]
            starts[front] = True
        return self.time[_latest(starts[:-1])]


def lenient(span: Any) -> Any:
    """A little longer, so that an equal span is within it whatever its rounding."""
    return span * (1 + 1e-9)


def _latest(marked: NDArray[np.bool_]) -> NDArray[np.int64]:
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), 0))


def _order(owner: NDArray[np.int64], time: NDArray[np.float64]) -> NDArray[np.int64] | None:
    """None if they are in order already."""
    step = np.diff(owner)
    descents = np.count_nonzero((step < 0) | ((step == 0) & (time[1:] < time[:-1])))
    if not descents:
        return None
    if descents < len(owner) / 50:  # a few sorted runs, which a stable sort only has to merge
        return np.argsort(owner + 1j * time, kind="stable")
    by_time = np.argsort(time)
    narrow = owner.astype(np.min_scalar_type(owner.max()))  # 16 bits or fewer sort in linear time
    return by_time[np.argsort(narrow[by_time], kind="stable")]


def place(target: NDArray[np.float32], cells: NDArray[np.int64], values: NDArray[np.float32]) -> NDArray[np.int64]:
    """Write values, none of them NaN, to their cells of a flat array, and return the cells where they differed.

    Such a cell gets the median of its distinct results, so that neither their order nor a repeated export matters.
    """
    target[cells] = values
    clashes = target[cells] != values
    if not clashes.any():
        return np.empty(0, np.int64)
    involved = np.isin(cells, cells[clashes]) & (values != DONE)
    distinct, _ = Grid.of(cells[involved], values[involved].astype(np.float64))
    starts = np.flatnonzero(distinct.first)
    counts = np.diff(starts, append=len(distinct))
    target[distinct.owner[starts]] = (
        distinct.time[starts + (counts - 1) // 2] + distinct.time[starts + counts // 2]
    ) / 2
    return distinct.owner[starts[counts > 1]]
