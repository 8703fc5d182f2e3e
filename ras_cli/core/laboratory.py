"""Answers the orders of a replay from patients' records."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from ras_cli.core.answers import Answers
from ras_cli.core.cohort import Cohort, latest_row

_DRAWS, _STRIDE = 16_381, 7919
"""The size of the pool of noise, and how far apart histories start in it. Both are prime."""


class Records:
    """A cohort's results, completed so that every column has one from the first row on."""

    def __init__(self, cohort: Cohort, answers: Answers, rng: np.random.Generator) -> None:
        self.cohort, self.answers = cohort, answers
        first = cohort.offsets[:-1]
        self.values = cohort.values.copy()
        self.values[first] = answers.complete(cohort.values[first], rng)
        self.latest = latest_row(~np.isnan(self.values))
        self.noise = answers.noise(_DRAWS, rng)

    @cached_property
    def scores(self) -> NDArray[np.float32]:
        return self.answers.scores(self.values)

    @cached_property
    def following(self) -> NDArray[np.int32]:
        """(rows, columns) the next row with a result of the same history, else the latest."""
        last = len(self.values) - 1
        ahead = np.roll(last - latest_row(~np.isnan(self.values[::-1]))[::-1], -1, axis=0)
        ends = self.cohort.offsets[1:][self.cohort.owner]
        return np.where((ahead > self.latest) & (ahead < ends[:, None]), ahead, self.latest)


class Laboratory:
    """Answers for a batch of episodes, remembering what each has been told.

    An episode's luck depends on its history and on `luck` alone. So its answers are the same whatever is replayed
    beside it, and strategies are compared on like draws.
    """

    def __init__(self, records: Records, histories: NDArray[np.int64], interpolate: bool, luck: int) -> None:
        self._records, self._interpolate = records, interpolate
        self._told = np.full((len(histories), records.values.shape[1]), -1, np.int32)
        self._cursor = luck + histories * _STRIDE
        self._drift = records.noise[self._cursor % _DRAWS]
        self._drifted = np.zeros(self._drift.shape)

    def show(self, episodes: NDArray[np.int64], rows: NDArray[np.int64]) -> None:
        """Note that these episodes were given all that was recorded up to these rows."""
        self._told[episodes] = self._records.latest[rows]

    def answer(
        self, episodes: NDArray[np.int64], rows: NDArray[np.int64], time: NDArray[np.float64], asked: NDArray[np.bool_]
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """The (n, columns) asked for at `time`, whose latest recorded rows are `rows`; and which were fresh.

        A recorded result is given once, as it is. Asked for again, it has moved as results of its age do.
        """
        records = self._records
        position, column = np.nonzero(asked)
        episode, time = episodes[position], time[position]
        source = records.latest[rows[position], column]
        result = records.values[source, column]
        repeat = self._told[episode, column] == source
        self._told[episode, column] = source
        if self._interpolate:
            result = self._between(source, records.following[rows[position], column], column, time)
        elif repeat.any():
            result[repeat] = self._moved(episode[repeat], source[repeat], column[repeat], time[repeat])
        values, fresh = np.full(asked.shape, np.nan, np.float32), np.zeros_like(asked)
        values[position, column] = result
        fresh[position, column] = ~repeat & ~np.isnan(records.cohort.values[source, column])
        return values, fresh

    def _between(
        self, source: NDArray[np.int32], target: NDArray[np.int32], column: NDArray[np.int64], time: NDArray[np.float64]
    ) -> NDArray[np.float32]:
        values, elapsed = self._records.values, self._records.cohort.elapsed
        moves = (target > source) & ~self._records.answers.discrete[column]
        share = np.divide(time - elapsed[source], elapsed[target] - elapsed[source], np.zeros(len(time)), where=moves)
        return (values[source, column] + share * (values[target, column] - values[source, column])).astype(np.float32)

    def _moved(
        self,
        episode: NDArray[np.int64],
        source: NDArray[np.int32],
        column: NDArray[np.int64],
        time: NDArray[np.float64],
    ) -> NDArray[np.float32]:
        """score = rho * recorded + drift + noise, where the drift carries over from one repeat to the next."""
        records, answers = self._records, self._records.answers
        steady, memory = answers.steady[column], answers.memory[column]
        self._cursor[episode] += 3
        step, noise, coin = (records.noise[(self._cursor[episode] - back) % _DRAWS, column] for back in range(3))
        kept = np.exp((self._drifted[episode, column] - time) / memory)
        drift = kept * self._drift[episode, column] + np.sqrt(1 - kept**2) * step
        self._drift[episode, column], self._drifted[episode, column] = drift, time
        rho = steady * np.exp(np.minimum(records.cohort.elapsed[source] - time, 0) / memory)
        new = np.sqrt(steady - rho**2) * drift + np.sqrt(1 - steady) * noise
        discrete = answers.discrete[column]
        score = np.where(discrete, new / np.sqrt(1 - rho**2), rho * records.scores[source, column] + new)
        stays = discrete & (ndtr(coin) < rho)
        return np.where(stays, records.values[source, column], answers.results(score, column))
