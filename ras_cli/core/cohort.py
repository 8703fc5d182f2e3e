"""Patients' rows as ragged arrays. Every file format, and every chunk being scored, becomes a `Cohort`."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

UNLABELLED = -1


class Split(IntEnum):
    TRAIN = 0
    VALIDATION = 1
    TEST = 2


def offsets_of(lengths: NDArray[np.integer]) -> NDArray[np.int64]:
    """Where each run of these lengths starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def spans(starts: NDArray[np.integer], lengths: NDArray[np.integer]) -> NDArray[np.int64]:
    """The ranges `start .. start + length`, one after another."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def latest_row(marked: NDArray[np.bool_]) -> NDArray[np.int32]:
    """For each cell of (rows, columns), the last marked row at or above it; -1 if there is none."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked), dtype=np.int32)[:, None], np.int32(-1)))


@dataclass(frozen=True)
class Cohort:
    """Histories, each a run of rows in strictly rising time. One-visit diagnosis has one row each, at time 0.

    A history is a patient, or one episode of a patient. Columns and tests are in the order of the `Task`.
    """

    patients: NDArray[np.object_]
    """(histories,) ids as typed."""
    offsets: NDArray[np.int64]
    """(histories + 1,) history i is rows `offsets[i]:offsets[i + 1]`, and is never empty."""
    time: NDArray[np.float64]
    """(rows,)"""
    values: NDArray[np.float32]
    """(rows, columns) results that become known at this row, NaN elsewhere."""
    done: NDArray[np.bool_]
    """(rows, tests) tests done at this row, whether or not they have a result yet."""
    barred: NDArray[np.bool_]
    """(rows, tests) tests that an `unless` rule forbids, as last known at this row."""
    labels: NDArray[np.int8]
    """(rows,) class of the outcome, or UNLABELLED."""
    split: NDArray[np.int8]
    """(histories,) a `Split`; TEST for patients who are only being scored."""
    ended: NDArray[np.bool_]
    """(histories,) the record shows the event or an exit."""
    episodes: NDArray[np.object_] | None = None
    """(histories,) ids as typed, where stays are followed one by one."""
    subgroups: dict[str, NDArray[np.object_]] = field(default_factory=dict)
    """By column name, (histories,) text."""

    def __len__(self) -> int:
        return len(self.patients)

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        """(histories,) number of rows."""
        return np.diff(self.offsets)

    @cached_property
    def owner(self) -> NDArray[np.int64]:
        """(rows,) the history that each row belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def elapsed(self) -> NDArray[np.float64]:
        """(rows,) time since the history's first row."""
        return self.time - np.repeat(self.time[self.offsets[:-1]], self.lengths)

    @cached_property
    def follow_up(self) -> NDArray[np.float64]:
        """(histories,) time from the first row to the last."""
        return self.elapsed[self.offsets[1:] - 1]

    def take(self, histories: NDArray[np.integer], lengths: NDArray[np.integer] | None = None) -> "Cohort":
        """These histories in this order, cut to their first `lengths` rows if given."""
        lengths = self.lengths[histories] if lengths is None else lengths
        rows = spans(self.offsets[histories], lengths)
        return Cohort(
            patients=self.patients[histories],
            offsets=offsets_of(lengths),
            time=self.time[rows],
            values=self.values[rows],
            done=self.done[rows],
            barred=self.barred[rows],
            labels=self.labels[rows],
            split=self.split[histories],
            ended=self.ended[histories],
            episodes=None if self.episodes is None else self.episodes[histories],
            subgroups={name: groups[histories] for name, groups in self.subgroups.items()},
        )

    def part(self, split: Split) -> "Cohort":
        """The histories of one split."""
        return self.take(np.flatnonzero(self.split == split))

    def sample(self, rows: int, rng: np.random.Generator) -> "Cohort":
        """Random histories, no more than it takes to reach this many rows."""
        if len(self.time) <= rows:
            return self
        order = rng.permutation(len(self))
        return self.take(np.sort(order[: np.searchsorted(np.cumsum(self.lengths[order]), rows) + 1]))
