"""Which tests measure which columns, apart from what they cost."""

import numpy as np
from numpy.typing import NDArray

from ras_cli.spec.task import Task


def any_shared(rows: NDArray[np.bool_], table: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The boolean product (n, a) x (a, b), by way of floats because numpy's own is many times slower."""
    return rows.astype(np.float32) @ table.astype(np.float32) > 0


class Catalogue:
    """The tests of a `Task` as masks."""

    def __init__(self, task: Task) -> None:
        self.names = tuple(task.tests)
        self.free = np.array([column.free for column in task.columns], dtype=bool)
        """(columns,)"""
        self.measures = np.array([[c.name in measured for c in task.columns] for measured in task.tests.values()])
        """(tests, columns)"""
        self.holds = ~any_shared(~self.measures, self.measures.T)
        """(tests, tests) whether test i measures all that test j does."""
        smaller = self.holds & ~self.holds.T
        own = self.measures & ~any_shared(smaller, self.measures)
        self._own = np.where(own.any(axis=1, keepdims=True), own, self.measures).astype(np.float32)

    def mask(self, names: tuple[str, ...]) -> NDArray[np.bool_]:
        """(tests,) true for the tests named."""
        return np.isin(self.names, names)

    def named(self, tests: NDArray[np.bool_]) -> tuple[str, ...]:
        """The names in a mask of shape (tests,)."""
        return tuple(self.names[test] for test in np.flatnonzero(tests))

    def columns(self, tests: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """(n, tests) -> (n, columns) that they measure."""
        return any_shared(tests, self.measures)

    def done(self, attempted: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """(n, columns) with a result or a failure -> (n, tests) with at least half of their own columns among them.

        A test's own columns are those that no smaller test inside it measures.
        """
        return 2 * (attempted.astype(np.float32) @ self._own.T) >= self._own.sum(axis=1)
