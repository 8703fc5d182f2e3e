"""Columns that predict the outcome too well to be honest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ras_cli.core.cohort import UNLABELLED, Cohort
from ras_cli.spec.task import Column, Task
from ras_cli.tables.splits import training_rows

_MOST_ROWS = 50_000
_FEWEST = 10
"""Patients on either side of a class, below which a clean divide may be chance."""
_LIKELY = {"free": 0.9, "namesake": 0.8, "test": 0.998}


@dataclass(frozen=True)
class Leak:
    column: str
    auroc: float
    certain: bool
    """It is the outcome under another name, or a free column that never errs."""


def find_leaks(cohort: Cohort, task: Task, outcome: str) -> list[Leak]:
    """Among training patients."""
    rows = training_rows(cohort, _MOST_ROWS)
    rows = rows[cohort.labels[rows] != UNLABELLED]
    leaks = []
    for column, values in zip(task.columns, cohort.values[rows].T, strict=True):
        known = rows[~np.isnan(values)]
        positive = cohort.labels[known] == task.target.alert
        if min(len(np.unique(cohort.owner[known[side]])) for side in (positive, ~positive)) < _FEWEST:
            continue
        distinct, level = np.unique(values[~np.isnan(values)], return_inverse=True)
        auroc = _auroc(column, level, positive)
        namesake = column.name != outcome and column.name.lower().startswith(outcome.lower())
        if auroc >= _LIKELY["namesake" if namesake else "free" if column.free else "test"] and column.name != outcome:
            copy = column.free or len(distinct) <= len(task.target.classes)
            leaks.append(Leak(column.name, auroc, auroc == 1 and copy))
    return leaks


def _auroc(column: Column, level: NDArray[np.int64], positive: NDArray[np.bool_]) -> float:
    """Of the column alone, in its better direction; categories are ranked by how often they are positive."""
    counts = np.bincount(level)
    ill = np.bincount(level, positive)
    order = np.argsort(ill / counts) if column.categories else np.arange(len(counts))
    ill, well = ill[order], (counts - ill)[order]
    area = float(ill @ (np.cumsum(well) - well / 2) / (ill.sum() * well.sum()))
    return max(area, 1 - area)
