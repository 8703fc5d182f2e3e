"""Intervals, prices and clinical rules on the cohort's clock. Rules that contradict each other are refused."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ras_cli.core.cohort import Cohort, Split
from ras_cli.spec.clock import SECONDS, Clock
from ras_cli.spec.errors import InvalidInput, Problem
from ras_cli.spec.task import Offer, Protocol, Terms, Timing
from ras_cli.tables.written import Written

_FAR_BEYOND = 5
"""Times the longest interval: a gap in follow-up that no schedule would leave."""


def resolve_terms(written: Written, cohort: Cohort, clock: Clock | None) -> tuple[Timing | None, Terms]:
    costs = written.costs
    offers = {name: Offer(cost=t.cost, fee=t.fee, code=t.code, always=t.always) for name, t in costs.tests.items()}
    protocols = {name: Protocol(tests=protocol.tests) for name, protocol in written.study.protocols.items()}
    terms = Terms(tests=offers, currency=costs.currency, visit=costs.visit, fees=costs.fees, protocols=protocols)
    if clock is None:
        return None, terms
    if len(cohort) == len(cohort.time):
        remedy = "For one-visit diagnosis, write `time: null` in the study"
        raise InvalidInput(written.study_file.problem(("time",), "no patient has rows at two times", remedy))
    waits = _Waits.of(written, cohort, clock)
    if problems := list(waits.contradictions()):
        raise InvalidInput(*problems)
    timing = waits.timing()
    _check_gaps(written, cohort, timing, clock)
    return timing, waits.add_to(terms, timing)


@dataclass(frozen=True)
class _Waits:
    """Every duration that binds a schedule, as written: not yet rounded to the clock's tick."""

    written: Written
    clock: Clock
    shortest: float
    longest: float
    on_alert: float | None
    min_gaps: dict[str, float]
    max_gaps: dict[str, float]
    everies: dict[str, float]

    @staticmethod
    def of(written: Written, cohort: Cohort, clock: Clock) -> "_Waits":
        """Bounds that the study leaves open come from the records, and make room for every rule."""
        interval, tests = written.study.interval, written.costs.tests
        min_gaps = {name: clock.length(test.min_gap) for name, test in tests.items() if test.min_gap}
        max_gaps = {name: clock.length(test.max_gap) for name, test in tests.items() if test.max_gap}
        everies = {name: clock.length(p.every) for name, p in written.study.protocols.items() if p.every}
        shortest, longest, on_alert = (clock.length(text) if text else None for _, text in interval)
        if shortest is None:
            ceilings = filter(None, (longest, on_alert, *max_gaps.values(), *everies.values()))
            floors = (gap for name, gap in min_gaps.items() if tests[name].always)
            shortest = max([min([_median_gap(cohort), *ceilings]), *floors])
        longest = longest or max([3 * shortest, *everies.values()])
        return _Waits(written, clock, shortest, longest, on_alert, min_gaps, max_gaps, everies)

    def contradictions(self) -> Iterator[Problem]:
        in_study, in_costs = self.written.study_file.problem, self.written.costs_file.problem
        shortest = f"interval.min ({self.clock.describe(self.shortest)})"
        if self.longest < self.shortest:
            yield in_study(("interval", "max"), f"interval.max is below {shortest}", "Change one of them")
        if self.on_alert and self.on_alert < self.shortest:
            yield in_study(("interval", "on_alert"), f"interval.on_alert is below {shortest}", "Change one of them")
        for name, every in self.everies.items():
            if not self.shortest <= every <= self.longest:
                yield in_study(("protocols", name), f"protocol {name} lies outside the interval", "Widen `interval`")
        measures = {name: set(columns) for name, columns in self.written.costs.measures.items()}
        for name, test in self.written.costs.tests.items():
            if self.max_gaps.get(name, math.inf) < self.shortest:
                yield in_costs(
                    ("tests", name, "max_gap"), f"max_gap of {name} is below {shortest}", "Change one of them"
                )
            for inner, gap in (
                (inner, gap) for inner, gap in self.min_gaps.items() if measures[inner] <= measures[name]
            ):
                if gap > self.max_gaps.get(name, math.inf):
                    cause = f"max_gap of {name} is below min_gap of {inner}"
                    yield in_costs(("tests", name, "max_gap"), cause, "Change one of them")
                if test.always and gap > self.shortest:
                    cause = f"{name} is done at every visit, but min_gap of {inner} is above {shortest}"
                    yield in_costs(("tests", name, "always"), cause, "Raise interval.min, or drop one of the rules")

    def timing(self) -> Timing:
        """The bounds are drawn in to whole ticks. Numeric times give up their tick where none lies between them."""
        clock, tick = self.clock, self.clock.tick
        shortest, longest = _ticked(self.shortest, tick, math.ceil), _ticked(self.longest, tick, math.floor)
        if shortest > longest and clock.kind == "number":
            shortest, longest, tick = self.shortest, self.longest, None
        elif longest == 0:
            cause = f"the times are {clock.kind}s, so interval.max must be at least {clock.describe(tick or 0)}"
            raise InvalidInput(self.written.study_file.problem(("interval", "max"), cause, "Raise it"))
        year = SECONDS["years"] / clock.seconds if clock.seconds else None
        replay = self.written.study.replay
        return Timing(shortest=shortest, longest=max(shortest, longest), tick=tick, year=year, replay=replay)

    def add_to(self, terms: Terms, timing: Timing) -> Terms:
        """Rounded so that rules which agree as written still do."""

        def at_most(wait: float | None, floor: float = 0) -> float | None:
            return wait and max(_ticked(wait, timing.tick, math.floor), timing.shortest, floor)

        offers = {}
        for name, offer in terms.tests.items():
            least = _ticked(self.min_gaps.get(name, 0), timing.tick, math.ceil)
            gaps = {"min_gap": least or None, "max_gap": at_most(self.max_gaps.get(name), least)}
            offers[name] = offer.model_copy(update=gaps)
        protocols = {
            name: Protocol(tests=protocol.tests, every=at_most(self.everies[name]))
            for name, protocol in terms.protocols.items()
        }
        return terms.model_copy(update={"tests": offers, "protocols": protocols, "on_alert": at_most(self.on_alert)})


def _ticked(wait: float, tick: float | None, rounding: Callable[[float], int]) -> float:
    return rounding(round(wait / tick, 6)) * tick if tick else wait


def _median_gap(cohort: Cohort) -> float:
    """Between the visits of patients outside the test split; failing that, between any rows."""
    known = (cohort.split != Split.TEST)[cohort.owner]
    gaps = _gaps(cohort, known & cohort.done.any(axis=1))
    return float(f"{np.median(gaps if len(gaps) else _gaps(cohort, slice(None))):.9g}")


def _gaps(cohort: Cohort, rows: NDArray[np.bool_] | slice) -> NDArray[np.float64]:
    return np.diff(cohort.time[rows])[np.diff(cohort.owner[rows]) == 0]


def _check_gaps(written: Written, cohort: Cohort, timing: Timing, clock: Clock) -> None:
    gaps = _gaps(cohort, slice(None))
    if (share := gaps[gaps > _FAR_BEYOND * timing.longest].sum() / gaps.sum()) > 0.5:
        cause = f"{share:.0%} of follow-up lies in gaps far beyond interval.max ({clock.describe(timing.longest)})"
        remedy = "If patients have separate stays, name the column of stays as `episode:`; else raise `interval.max`"
        raise InvalidInput(written.study_file.problem(("interval", "max"), cause, remedy))
