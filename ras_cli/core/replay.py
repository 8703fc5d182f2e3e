"""Follows recorded patients under a strategy, showing it only what it pays for.

Follow-up starts at the first row, with the free columns known, and ends at the last. All episodes of a batch move
together from one event to their next: a visit, or a row with news of a free column.
"""

from collections.abc import Iterator
from copy import copy
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray

from ras_cli.core import follow
from ras_cli.core.answers import Answers
from ras_cli.core.catalogue import any_shared
from ras_cli.core.cohort import Cohort, latest_row
from ras_cli.core.laboratory import Laboratory, Records
from ras_cli.core.predictor import Predictor
from ras_cli.core.rollout import Rollout, Steps
from ras_cli.core.rules import Rules, Ruling
from ras_cli.core.strategy import Situation, Strategy
from ras_cli.core.threads import side_by_side
from ras_cli.core.trace import Trace, Visits
from ras_cli.spec.task import Timing

_BATCH_CELLS = 2**24
"""Floats of predictor state that one batch may log."""
_ROWS_TOGETHER = 2_000_000
"""Rows of finished traces that may be held at a time."""


class Replay:
    """One cohort, ready to be replayed under any strategy."""

    def __init__(
        self,
        cohort: Cohort,
        predictor: Predictor,
        answers: Answers,
        rules: Rules,
        seed: int = 0,
        timing: Timing | None = None,
    ) -> None:
        """`timing` is the study's, where the rules allow wider waits than it does."""
        self.cohort, self.predictor, self.rules, self.task = cohort, predictor, rules, rules.task
        self.answers, self.catalogue, self.seed = answers, rules.pricing.catalogue, seed
        self._records = Records(cohort, answers, np.random.default_rng(seed))
        timing, free = timing or self.task.timing, self.catalogue.free
        self._interpolate = timing is not None and timing.replay == "interpolated"
        self._slip = 0.0 if timing is None or self._interpolate else timing.shortest / 2
        self._rounding = 0.0 if timing is None else timing.shortest * 1e-9
        self._news = follow.news(cohort, answers.restated)
        known = ~np.isnan(self._news)
        rebarred = (cohort.barred != np.roll(cohort.barred, 1, axis=0)).any(axis=1)
        self._next_news = np.append(self._next_time(known[:, free].any(axis=1) | rebarred)[1:], np.inf)
        self._next_news[cohort.offsets[1:] - 1] = np.inf
        self._next_result = self._next_time(known[:, ~free].sum(axis=1) > 0)
        self._clock = cohort.owner + 1j * cohort.elapsed  # complex numbers sort by history and then by time

    def _next_time(self, marked: NDArray[np.bool_]) -> NDArray[np.float64]:
        """(rows,) the time of the history's first marked row at or after each; infinite if there is none."""
        cohort = self.cohort
        row = len(marked) - 1 - latest_row(marked[::-1, None])[::-1, 0]
        return np.where(row < cohort.offsets[1:][cohort.owner], np.append(cohort.elapsed, np.inf)[row], np.inf)

    def using(self, predictor: Predictor) -> "Replay":
        """The same records and rules under another predictor."""
        other = copy(self)
        other.predictor = predictor
        vars(other).pop("reference", None)
        return other

    @cached_property
    def reference(self) -> NDArray[np.float32]:
        """(rows, classes) the predictor on the records as given."""
        return follow.risks(self.predictor, self.cohort, self.answers.restated, len(self.task.target.classes))

    def recorded(self) -> Trace:
        """Care as it was given, billed as the cheapest tests that cover it."""
        cohort, pricing = self.cohort, self.rules.pricing
        rows = np.flatnonzero(cohort.done.any(axis=1))
        history, time, tests = cohort.owner[rows], cohort.elapsed[rows], pricing.cheapest_cover(cohort.done[rows])
        wait = np.where(np.diff(history, prepend=-1) == 0, np.diff(time, prepend=0), time)
        risk = self.reference[np.maximum(rows - 1, cohort.offsets[history]), self.task.target.alert]
        visits = Visits(history, time, wait, risk, tests, tests, pricing.bill(tests))
        return Trace(cohort.offsets, cohort.elapsed, cohort.labels, self.reference, self.reference, visits)

    def traces(self, strategy: Strategy, variants: int) -> Iterator[Trace]:
        """The whole cohort under each variant of a strategy in turn."""
        count, together = len(self.cohort), max(1, _ROWS_TOGETHER // len(self.cohort.time))
        for first in range(0, variants, together):
            points = np.arange(first, min(first + together, variants))
            yield from self._together(strategy, np.tile(np.arange(count), len(points)), points.repeat(count))

    def _together(self, strategy: Strategy, histories: NDArray[np.int64], points: NDArray[np.int64]) -> Iterator[Trace]:
        """A batch lasts as long as its longest episode, so those of like length go together, whatever their variant."""
        steps = self.cohort.lengths[histories] * (1 if self.task.timing else len(self.task.tests))
        order = np.argsort(-steps, kind="stable")
        number = np.cumsum(steps[order]) * self.predictor.start(1).shape[1] // _BATCH_CELLS
        batches = np.split(order, np.flatnonzero(np.diff(number)) + 1)

        def replay(batch: NDArray[np.int64]) -> Trace:
            return self.run(strategy, histories[batch], points[batch], np.random.default_rng(self.seed)).trace

        trace = Trace.joined(list(side_by_side(replay, batches, torch.get_num_threads())))
        return map(trace.take, np.argsort(order).reshape(-1, len(self.cohort)))

    @torch.no_grad()
    def run(
        self,
        strategy: Strategy,
        histories: NDArray[np.int64],
        points: NDArray[np.int64],
        rng: np.random.Generator,
        given: NDArray[np.int64] | None = None,
    ) -> Rollout:
        """One episode for each of `histories`, under the matching variant of the strategy.

        An episode follows its record for the first `given` rows, as a patient who is new to `schedule` has.
        """
        cohort, predictor, catalogue = self.cohort, self.predictor, self.catalogue
        laboratory = Laboratory(self._records, histories, self._interpolate, int(rng.integers(2**31)))
        episode, row, now = np.arange(len(histories)), cohort.offsets[histories], np.zeros(len(histories))
        hidden_from = row if given is None else row + given
        last_done = np.full((len(histories), len(catalogue.names)), -np.inf)
        values = np.full((len(histories), len(catalogue.free)), np.nan, np.float32)
        before = predictor.start(len(histories))
        rounds, states = [], []
        while len(episode):
            on_row = cohort.elapsed[row] == now
            shown = row < hidden_from[episode]
            visible = on_row[:, None] & (catalogue.free | shown[:, None])
            values = np.where(visible & np.isnan(values), self._news[row], values)
            if shown.any():
                last_done = np.where(cohort.done[row] & shown[:, None], now[:, None], last_done)
                laboratory.show(episode[shown], row[shown])
            time, block = (follow.to_tensor(array[:, None], predictor.device) for array in (now, values))
            state = predictor.advance(before, time, block)[:, 0]
            probabilities = follow.probabilities(predictor, state, now)
            situation = Situation(state, probabilities, now, last_done, ~cohort.barred[row], points[episode])
            ruling = self.rules(strategy, situation)

            heeded = row + 1 >= hidden_from[episode]
            history, visit, news = histories[episode], self._arrival(ruling, row, now), self._next_news[row]
            visit[~heeded], news[~heeded] = np.inf, cohort.elapsed[row[~heeded] + 1]
            until = np.minimum(visit, news)
            going, visited = np.isfinite(until), np.isfinite(visit) & (visit <= news)
            until = np.where(going, until, cohort.follow_up[history])
            next_row = np.searchsorted(self._clock, history + 1j * until, "right") - 1
            asked = catalogue.columns(ruling.tests) & visited[:, None]
            results, fresh = laboratory.answer(episode, next_row, until, asked)
            bill, fresh = ruling.bill * visited, any_shared(fresh, catalogue.measures.T) & ruling.tests
            seen = episode, row, now, values, probabilities, situation.last_visit
            rounds.append(Steps(*seen, heeded, ruling.tests, ruling.due, until, visited, bill, fresh))
            states.append(state)

            # Results at the time of the last step join its row, which is read again: a table has one row for both.
            joins = until == now
            values = np.where(joins[:, None] & ~np.isnan(values), values, results)
            last_done = np.where(catalogue.done(~np.isnan(values)), until[:, None], last_done)[going]
            before = torch.where(torch.as_tensor(joins, device=state.device)[:, None], before, state)[going]
            episode, row, now, values = episode[going], next_row[going], until[going], values[going]
        return Rollout(cohort, histories, rounds, states, predictor, self.task.target.alert, lambda: self.reference)

    def _arrival(self, ruling: Ruling, row: NDArray[np.int64], now: NDArray[np.float64]) -> NDArray[np.float64]:
        """When each ordered visit takes place; infinite if not within follow-up.

        A visit already due is done now. One due shortly before a recorded result slips to it, or else the luck of
        falling just before or just after the records would decide between strategies.
        """
        cohort, history = self.cohort, self.cohort.owner[row]
        due = np.maximum(ruling.due, now)
        within = due <= cohort.follow_up[history] + self._rounding
        due = np.where(within, due, 0)
        ahead = np.searchsorted(self._clock, history + 1j * (due - self._rounding))
        due = np.where(cohort.elapsed[ahead] <= due + self._rounding, cohort.elapsed[ahead], due)
        recorded = self._next_result[ahead]
        slips = recorded <= np.minimum(due + self._slip, ruling.latest)
        return np.where(within, np.where(slips, recorded, due), np.inf)
