"""Training histories for the predictor: full and thinned ones (RAS, equation 8), both made by replay.

Orders are drawn at random, blind to the patient, so the clinicians' own pattern of orders is never learned.
"""

from copy import copy
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from ras_cli.core.answers import Answers
from ras_cli.core.cohort import Cohort, offsets_of, spans
from ras_cli.core.follow import to_tensor
from ras_cli.core.replay import Replay
from ras_cli.core.rules import Rules
from ras_cli.core.sensing.predictor import CdePredictor, State
from ras_cli.core.strategy import Order, Situation
from ras_cli.spec.task import Offer, Task, Terms, Timing

WINDOW = 12
"""Gradients reach back over this many rows. A longer history goes on from the state that the replay reached."""
_FULL, _UNTESTED = 0.3, 0.1
"""Shares of histories with every test at short intervals, and with none."""


def unruled_replay(task: Task, cohort: Cohort, predictor: CdePredictor, answers: Answers, seed: int) -> Replay:
    """A replay with no prices or rules, whose waits span the gaps in the records as well as the study's bounds."""
    assert task.timing
    timing, gaps = task.timing, np.diff(cohort.elapsed[cohort.done.any(axis=1)])
    usual = np.median(gaps[gaps > 0]) if (gaps > 0).any() else timing.shortest
    bounds = {"shortest": 0.8 * min(timing.shortest, usual), "longest": 1.5 * max(timing.longest, usual)}
    wider = task.model_copy(update={"timing": timing.model_copy(update=bounds)})
    rules = Rules(wider, Terms(tests={name: Offer(cost=0) for name in task.tests}), threshold=1)
    return Replay(replace(cohort, barred=np.zeros_like(cohort.barred)), predictor, answers, rules, seed, timing)


class Thinning:
    """The strategy whose variants each order tests at their own random rates and pace."""

    def __init__(self, variants: int, tests: int, timing: Timing, rng: np.random.Generator) -> None:
        kind = rng.random(variants)
        full, self._untested = kind < _FULL, kind > 1 - _UNTESTED
        used = rng.random((variants, tests)) < rng.random((variants, 1))
        used[np.arange(variants), rng.integers(tests, size=variants)] = True
        self._rates = np.where(full[:, None], 1, used * np.minimum(1, 1.5 * rng.random((variants, tests))))
        self._pace = rng.random(variants) ** np.where(full, 4, 1.5)
        self._timing, self._rng = timing, rng

    def __call__(self, situation: Situation) -> Order:
        rng, rates, timing = self._rng, self._rates[situation.point], self._timing
        odds = rates / rng.random(rates.shape)
        tests = (odds > 1) | (odds == odds.max(axis=1, keepdims=True))
        wait = timing.shortest * (timing.longest / timing.shortest) ** self._pace[situation.point]
        wait *= np.exp(0.15 * rng.standard_normal(len(wait)))
        wait = np.ceil(wait / timing.tick - 0.5).clip(min=1) * timing.tick if timing.tick else wait
        wait[(situation.now == 0) & ~situation.done.any(axis=1) & (rng.random(len(wait)) < 0.85)] = 0
        return Order(tests, np.where(self._untested[situation.point], np.inf, wait))


class Histories:
    """A cohort replayed under random orders, cut into windows."""

    def __init__(self, replay: Replay, rng: np.random.Generator) -> None:
        assert replay.task.timing
        self.cohort, everyone = replay.cohort, np.arange(len(replay.cohort))
        thinning = Thinning(len(everyone), len(replay.task.tests), replay.task.timing, rng)
        rollout = replay.run(thinning, everyone, everyone, rng)
        steps, device = rollout.steps, replay.predictor.device
        kept = np.flatnonzero(rollout.last | (steps.until > steps.now))  # a row that results joined is read once
        episode = steps.episode[kept]
        place = (np.arange(len(kept)) - np.searchsorted(episode, episode)) % WINDOW
        opens = np.flatnonzero(place == 0)
        window = np.cumsum(place == 0) - 1
        self.episode = episode[opens]
        """(windows,) the history of each."""
        continues = np.diff(self.episode, prepend=-1) == 0
        self._start = rollout.states(kept[opens - 1]) * to_tensor(continues[:, None], device)
        time = np.zeros((len(opens), WINDOW), np.float32)
        values = np.full((len(opens), WINDOW, steps.values.shape[1]), np.nan, np.float32)
        time[window, place], values[window, place] = steps.now[kept], steps.values[kept]
        self._time, self._values = to_tensor(np.maximum.accumulate(time, axis=1), device), to_tensor(values, device)
        self._lengths = np.bincount(window)

        source = np.searchsorted(kept, rollout.read_from)
        self.rows, self.window, self._place = rollout.rows, window[source], place[source]
        """The cohort's rows, and the window that each is read from."""
        self._offsets = offsets_of(np.bincount(self.window, minlength=len(opens)))

    def __len__(self) -> int:
        return len(self.episode)

    def shuffled(self, columns: NDArray[np.bool_], rng: np.random.Generator) -> "Histories":
        """The same orders, with the results of each of these (columns,) dealt out among them at random."""
        other, values = copy(self), self._values.cpu().numpy().copy()
        for results in (values[..., column] for column in np.flatnonzero(columns)):
            results[~np.isnan(results)] = rng.permutation(results[~np.isnan(results)])
        other._values = to_tensor(values, self._values.device)
        return other

    def states(
        self, predictor: CdePredictor, windows: NDArray[np.int64]
    ) -> tuple[State, NDArray[np.int64], NDArray[np.int64]]:
        """For each recorded row in these windows: the predictor's state, the row, and its position in `windows`."""
        length, counts = self._lengths[windows].max(), self._offsets[windows + 1] - self._offsets[windows]
        picked = torch.as_tensor(windows, device=predictor.device)
        start, time, values = (part.index_select(0, picked) for part in (self._start, self._time, self._values))
        states = predictor.states(start, time[:, :length], values[:, :length])
        reads, owner = spans(self._offsets[windows], counts), np.arange(len(windows)).repeat(counts)
        source = torch.as_tensor(self._place[reads] * len(windows) + owner, device=predictor.device)
        return State(*(part.flatten(0, 1).index_select(0, source) for part in states)), self.rows[reads], owner
