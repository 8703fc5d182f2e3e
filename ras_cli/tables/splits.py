"""Dividing patients into groups."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ras_cli.core.cohort import UNLABELLED, Cohort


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
