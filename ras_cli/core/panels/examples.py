"""Patients with some of their tests hidden, on which the imputer and the classifier learn."""

from dataclasses import dataclass, fields

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ras_cli.core.answers import Answers
from ras_cli.core.catalogue import Catalogue
from ras_cli.core.cohort import UNLABELLED, Cohort
from ras_cli.core.follow import to_tensor
from ras_cli.core.scaling import Scaler

_COPIES = 8
_MOST_CELLS = 12_000_000
_PATCHY = 0.1
"""The share of examples that also lose stray columns, as patients do in use."""


@dataclass(frozen=True)
class Examples:
    known: Tensor
    """(examples, width) scaled values, NaN where hidden. What is hidden owes nothing to the record's own gaps."""
    recorded: Tensor
    """(examples, width) the patient's whole record, scaled, NaN in its gaps."""
    labels: Tensor
    """(examples,)"""

    def __len__(self) -> int:
        return len(self.labels)

    def __add__(self, other: "Examples") -> "Examples":
        return Examples(*(torch.cat([getattr(self, part.name), getattr(other, part.name)]) for part in fields(self)))


@dataclass(frozen=True)
class Masking:
    """Makes examples in which the presence of a result says nothing about the outcome.

    Clinicians test the patients they worry about, so the record's gaps are filled by draws before anything is hidden.
    """

    catalogue: Catalogue
    scaler: Scaler
    answers: Answers
    rng: np.random.Generator

    def at_random(self, cohort: Cohort) -> Examples:
        """Copies of each labelled patient, each with the columns of a random set of tests."""
        labelled = np.flatnonzero(cohort.labels != UNLABELLED)
        rows = np.resize(self.rng.permutation(labelled), min(_COPIES * len(labelled), _MOST_CELLS // self.scaler.width))
        rate = self.rng.random((len(rows), 1))
        bought = self.catalogue.columns(self.rng.random((len(rows), len(self.catalogue.names))) < rate)
        return self.of(cohort, rows, np.where(bought, self.answers.complete(cohort.values[rows], self.rng), np.nan))

    def of(self, cohort: Cohort, rows: NDArray[np.integer], results: NDArray[np.floating]) -> Examples:
        """The cohort's rows with these (rows, columns) test results, and another patient's gaps in what is free."""
        rng, free, recorded = self.rng, self.catalogue.free, cohort.values[rows]
        values = np.where(free, recorded, results)
        lacking = np.flatnonzero(np.isnan(recorded[:, free]).any(axis=1))
        values[lacking] = np.where(free, self.answers.complete(recorded[lacking], rng), values[lacking])
        values[np.isnan(rng.permutation(recorded)) & free] = np.nan
        values[(rng.random((len(rows), 1)) < _PATCHY) & (rng.random(values.shape, np.float32) < 0.2)] = np.nan
        device = self.scaler.centre.device
        known, whole = (self.scaler(to_tensor(array, device)) for array in (values, recorded))
        return Examples(known, whole, torch.as_tensor(cohort.labels[rows], dtype=torch.int64, device=device))
