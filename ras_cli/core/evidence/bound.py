"""An upper bound on the share of alerts that a strategy misses, exact for any number of patients."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from ras_cli.core.evidence.figures import Ratio
from ras_cli.spec.evaluation import CONFIDENCE


def upper_bound(events: float, trials: int, confidence: float = CONFIDENCE) -> float:
    """Clopper and Pearson's: the largest p at which P(Binomial(trials, p) <= events) >= 1 - confidence."""
    return float(betaincinv(events + 1, trials - events, confidence)) if events < trials else 1.0


@dataclass(frozen=True)
class Misses:
    """Patients for whom the reference alerts, and those of them for whom a strategy does not."""

    missed: int
    alerts: int

    @staticmethod
    def of(missed: Ratio, patient: NDArray[np.int64], counted: NDArray[np.bool_] | bool = True) -> "Misses":
        """One patient's episodes are not independent, so each patient is one trial, failed by any missed episode."""
        return Misses(*(len(np.unique(patient[histories & counted])) for histories in (missed.part, missed.whole)))

    @property
    def share(self) -> float:
        return self.missed / max(self.alerts, 1)

    @property
    def bound(self) -> float:
        return upper_bound(self.missed, self.alerts)

    def alerts_needed(self, limit: float) -> int:
        """How many alerts bring the bound within the limit, if the same share of them is missed.

        Where that share is itself over the limit no number does, and this is the least it takes with no further miss.
        """

        def enough(alerts: int) -> bool:
            return upper_bound(self.share * alerts if self.share < limit else self.missed, alerts) <= limit

        return bisect_left(range(2**40), True, key=enough)
