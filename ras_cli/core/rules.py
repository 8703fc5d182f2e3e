"""The one gate between any strategy and a patient: interval bounds and clinical rules, in replay as in use."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ras_cli.core.catalogue import any_shared
from ras_cli.core.pricing import Pricing
from ras_cli.core.strategy import Order, Situation, Strategy
from ras_cli.spec.task import Task, Terms, Timing


@dataclass(frozen=True)
class Ruling:
    """An order that obeys the rules. Arrays are over patients, and times count from the first row."""

    tests: NDArray[np.bool_]
    """(patients, tests); none for no visit."""
    bill: NDArray[np.float64]
    due: NDArray[np.float64]
    """Infinite for no visit."""
    latest: NDArray[np.float64]
    """How late the visit may be without breaking a clinical rule."""
    applied: dict[str, NDArray[np.bool_]]
    """By rule, where it shaped the order."""


class Rules:
    """Where rules collide for one patient, those that forbid a test win over those that demand one."""

    def __init__(self, task: Task, terms: Terms, threshold: float) -> None:
        self.task, self.pricing = task, Pricing(task, terms)
        self._threshold, self._on_alert = threshold, terms.on_alert or np.inf
        offers = [terms.tests[name] for name in task.tests]
        self._always = np.array([offer.always for offer in offers])
        self._min_gap = np.array([offer.min_gap or 0.0 for offer in offers])
        self._max_gap = np.array([offer.max_gap or np.inf for offer in offers])
        self._holds = holds = self.pricing.catalogue.holds
        self._alone = self.pricing.bill(np.eye(len(offers), dtype=bool))
        rank = np.argsort(np.argsort(self._alone, kind="stable"))
        self._replaces = holds & (~holds.T | (rank[:, None] < rank))

    @property
    def demand_tests(self) -> bool:
        """Whether never testing at all would break a rule."""
        if self.task.timing is None:
            return bool(self._always.any())
        return bool(np.isfinite([*self._max_gap, self._on_alert]).any())

    def __call__(self, strategy: Strategy, situation: Situation) -> Ruling:
        # A panel is subject to the rules of every test inside it.
        allowed = ~any_shared(~situation.allowed, self._holds.T)
        open_tests = allowed if self.task.timing else allowed & ~situation.done
        situation = replace(situation, allowed=open_tests)
        order = strategy(situation)
        if self.task.timing is None:
            ruling = self._one_visit(order, situation)
        else:
            ruling = self._over_time(order, situation, self.task.timing)
        return replace(ruling, applied={**ruling.applied, "unless": allowed.sum(axis=1) < allowed.shape[1]})

    def _cheapest(self, tests: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Only the cheapest of each row's tests."""
        return tests & (np.where(tests, self._alone, np.inf).argmin(axis=1)[:, None] == np.arange(len(self._alone)))

    def _distinct(self, tests: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Without the tests that another in the same order holds."""
        return tests & ~any_shared(tests, self._replaces)

    def _one_visit(self, order: Order, situation: Situation) -> Ruling:
        """One test at a time, never one that is done, and the `always` tests first."""
        owed = self._always & situation.allowed & np.isfinite(order.wait)[:, None]
        owes = owed.any(axis=1)
        tests = self._cheapest(self._distinct(np.where(owes[:, None], owed, order.tests & situation.allowed)))
        due = np.where(tests.any(axis=1), 0.0, np.inf)
        return Ruling(tests, self.pricing.bill(tests, situation.done), due, due, {"always": owes})

    def _over_time(self, order: Order, situation: Situation, timing: Timing) -> Ruling:
        allowed, last, tested = situation.allowed, situation.last_visit, situation.done.any(axis=1)
        opens = np.where(allowed, self._opens(situation), np.inf)
        deadlines = np.where(allowed, np.maximum(situation.last_done, 0) + self._max_gap, np.inf)
        alerting = situation.probabilities[:, self.task.target.alert] >= self._threshold
        recall = np.where(alerting, last + self._on_alert, np.inf)
        deadline = deadlines.min(axis=1)
        latest = np.minimum(deadline, recall)

        at_once = ~tested & (order.wait == 0)
        asked = last + np.where(at_once, 0, np.clip(order.wait, timing.shortest, timing.longest))
        ready = np.where(order.tests, opens, np.inf).min(axis=1)
        due = np.maximum(asked, np.minimum(np.where(np.isfinite(ready), ready, 0), last + timing.longest))
        # A test that cannot wait for the visit after this one is done now, and the visit waits for it if it can.
        pressing = deadlines < np.maximum(np.minimum(due, latest), situation.now)[:, None] + timing.shortest
        due = np.maximum(due, np.minimum(np.where(pressing, opens, 0).max(axis=1), last + timing.longest))
        due = np.maximum(np.minimum(due, latest), np.where(at_once, 0, last + timing.shortest))
        due = np.maximum(due, opens.min(axis=1))
        pressing = deadlines < np.maximum(due, situation.now)[:, None] + timing.shortest

        going = order.tests.any(axis=1) & np.isfinite(order.wait) & np.isfinite(due)
        possible = (opens <= due[:, None]) & going[:, None]
        tests = (order.tests | self._always | pressing) & possible
        empty = np.flatnonzero(going & ~tests.any(axis=1))
        tests[empty] = self._cheapest(possible[empty])
        applied = {
            "always": (tests & self._always).any(axis=1),
            "min_gap": going & ((due > asked) | (order.tests & allowed & ~possible).any(axis=1)),
            "max_gap": going & ((deadline < asked) | (tests & pressing & ~order.tests).any(axis=1)),
            "on_alert": going & (recall < asked),
        }
        latest = np.minimum(latest, np.where(tests, np.inf, deadlines - timing.shortest).min(axis=1))
        tests = self._distinct(tests)
        return Ruling(tests, self.pricing.bill(tests), np.where(going, due, np.inf), latest, applied)

    def _opens(self, situation: Situation) -> NDArray[np.float64]:
        """(patients, tests) from when `min_gap` lets each be done."""
        opens = np.zeros(situation.last_done.shape)
        for test in np.flatnonzero(self._min_gap):
            again = situation.last_done[:, [test]] + self._min_gap[test]
            opens = np.where(self._holds[:, test], np.maximum(opens, again), opens)
        return opens
