"""What a visit costs."""

import numpy as np
from numpy.typing import NDArray

from ras_cli.core.catalogue import Catalogue, any_shared
from ras_cli.spec.task import Task, Terms


class Pricing:
    """A bill is the tests' own prices plus each charge that any of them brings: the visit, and the fees."""

    def __init__(self, task: Task, terms: Terms) -> None:
        self.catalogue = Catalogue(task)
        offers = [terms.tests[name] for name in task.tests]
        self.prices = np.array([offer.cost for offer in offers])
        """(tests,)"""
        self._charges = np.array([terms.visit, *terms.fees.values()])
        self._brings = np.array([[True, *(offer.fee == fee for fee in terms.fees)] for offer in offers])

    def bill(self, tests: NDArray[np.bool_], earlier: NDArray[np.bool_] | None = None) -> NDArray[np.float64]:
        """(n, tests) -> (n,). Charges that the `earlier` tests of the same visit brought are not made again."""
        charged = any_shared(tests, self._brings)
        if earlier is not None:
            charged &= ~any_shared(earlier, self._brings)
        return tests @ self.prices + charged @ self._charges

    def cheapest_cover(self, tests: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """For each row of (n, tests), the set with the lowest bill that measures all the same columns."""
        measures = self.catalogue.measures
        if (measures.sum(axis=0) <= 1).all():
            return tests
        patterns, position = np.unique(tests, axis=0, return_inverse=True)
        covers = [self._cover(needed) for needed in self.catalogue.columns(patterns)]
        return np.array(covers, dtype=bool).reshape(patterns.shape)[position.ravel()]

    def _cover(self, needed: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Weighted set cover as an integer programme, over one variable per test and one per charge."""
        from scipy.optimize import LinearConstraint, milp

        tests, charges = self._brings.shape
        covering = np.hstack([self.catalogue.measures.T[needed], np.zeros((needed.sum(), charges))])
        paying = np.hstack([-1.0 * self._brings.T, tests * np.eye(charges)])
        weights = np.concatenate([self.prices, self._charges])
        constraint = LinearConstraint(np.vstack([covering, paying]), np.r_[np.ones(len(covering)), np.zeros(charges)])
        tie_break = 1e-4  # keeps needless tests out of the cover even when they cost nothing
        solution = milp(weights + tie_break, constraints=constraint, integrality=1, bounds=(0, 1))
        return solution.x[:tests] > 0.5
