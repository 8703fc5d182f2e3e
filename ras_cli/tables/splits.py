"""Dividing patients into groups, and sampling their rows."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ras_cli.core.cohort import UNLABELLED, Cohort, Split


def assign(cohort: Cohort, shares: Sequence[float], seed: int) -> NDArray[np.int8]:
    """(histories,) a group for each, the same for all of a patient's and in any order of patients.

    Patients are stratified by the rarest class that they ever have. Each group gets one patient of a stratum before
    any gets two, so that a rare outcome reaches them all.
    """
    patient = pc.rank(pa.array(cohort.patients, pa.string()), tiebreaker="dense").to_numpy().astype(np.int64) - 1
    stratum = np.full(patient.max(initial=-1) + 1, UNLABELLED)
    for label in np.argsort(-np.bincount(cohort.labels[cohort.labels != UNLABELLED]), kind="stable"):
        stratum[patient[cohort.owner[cohort.labels == label]]] = label
    rng, groups = np.random.default_rng(seed), np.empty(len(stratum), np.int8)
    for label in np.unique(stratum):
        members = rng.permutation(np.flatnonzero(stratum == label))
        turns = np.arange(len(members))[:, None] / np.asarray(shares, dtype=float)
        groups[members] = np.argsort(turns, axis=None, kind="stable")[: len(members)] % len(shares)
    return groups[patient]


def some_rows(count: int, most: int) -> NDArray[np.int64]:
    """Up to `most` positions below `count`, rising. They are random, since a stride may fall in step with visits."""
    return np.arange(count) if count <= most else np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def training_rows(cohort: Cohort, most: int) -> NDArray[np.int64]:
    rows = np.flatnonzero(np.repeat(cohort.split == Split.TRAIN, cohort.lengths))
    return rows[some_rows(len(rows), most)]
