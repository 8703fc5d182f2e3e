"""The synthetic process of the RAS paper (section 5), with the settings of its released generator."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ras_cli.samples.sample import Sample

TIMES = np.linspace(0, 2, 20)
COLUMNS = ["x1", "x2", "x3", "x4"]
NOISE = np.array([0.01, 0.1, 0.1, 0.1])

COSTS = """\
# x1 decides the outcome, x2 is a cheap and noisy sign of it, and x3 and x4 tell nothing.
x1: 1.0
x2: 0.1
x3: 1.0
x4: 1.0
"""
STUDY = """\
id: patient
time: time
outcome: {column: outcome, alert: 1, threshold: 0.5}
interval: {min: 0.2, max: 1.0}
"""


@dataclass(frozen=True)
class Patients:
    """Patients who can be measured at any time. Each is well until an onset, and one in ten then declines fast."""

    rate: NDArray[np.float64]
    onset: NDArray[np.float64]
    phase: NDArray[np.float64]

    @staticmethod
    def draw(count: int, rng: np.random.Generator) -> "Patients":
        fast = rng.permutation(count) < count // 10
        return Patients(rng.normal(np.where(fast, 0.7, 0.3), 0.1), rng.exponential(1, count), rng.normal(0, 1, count))

    def measure(
        self, patient: NDArray[np.int64], time: NDArray[np.float64], rng: np.random.Generator
    ) -> NDArray[np.float64]:
        """(n, 4) results of these patients at these times."""
        course = self.rate[patient] * np.maximum(time - self.onset[patient], 0)
        wave = 3 * time + self.phase[patient]
        exact = np.column_stack([np.minimum(1, np.expm1(course) - course), course, np.sin(wave), np.cos(wave)])
        return exact + NOISE * rng.standard_normal(exact.shape)

    def records(self, rng: np.random.Generator) -> pd.DataFrame:
        """Every test and an outcome at each of `TIMES`."""
        patient, time = np.arange(len(self.rate)).repeat(len(TIMES)), np.tile(TIMES, len(self.rate))
        table = pd.DataFrame(self.measure(patient, time, rng).round(4), columns=COLUMNS)
        outcome = rng.random(len(table)) < probability(table["x1"].to_numpy())
        return pd.DataFrame({"patient": patient + 1, "time": time.round(6), **table, "outcome": outcome.astype(int)})


def probability(x1: NDArray[np.float64]) -> NDArray[np.float64]:
    """The true chance of the outcome."""
    return np.exp(-3 * (1 - x1) ** 2)


def generate(seed: int = 0, patients: int = 2000) -> Sample:
    rng = np.random.default_rng(seed)
    return Sample("paper", Patients.draw(patients, rng).records(rng), COSTS, STUDY)
