"""The cheapest strategy certified to miss at most a given share of alerts.

Fixed-sequence testing, as in Learn then Test: training patients put the strategies in order, safest first, and
validation patients then test them one after another, each by its exact bound, until one fails. To certify any
strategy that truly misses more, the first such strategy in the order must pass, which has at most the bound's own 5 %
chance however many there are. The test split is never read, so it is left for the bound that `evaluate` reports.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ras_cli.core.cohort import Cohort, Split
from ras_cli.core.evidence.bound import Misses
from ras_cli.core.evidence.groups import patient_numbers
from ras_cli.core.evidence.runs import replayed
from ras_cli.spec.errors import InvalidInput, Problem
from ras_cli.spec.front import Point

if TYPE_CHECKING:
    from ras_cli.core.model import Fitted, Model

ORDERING_ROWS = 60_000
"""Of the training patients, enough to put the strategies in order."""

T = TypeVar("T")


def last_certified(sequence: Iterable[tuple[T, Misses]], limit: float) -> T | None:
    """The last of the sequence before the first whose bound is over the limit."""
    passed = [item for item, _ in takewhile(lambda tried: tried[1].bound <= limit, sequence)]
    return passed[-1] if passed else None


def certified(model: Model, cohort: Cohort, max_missed: float) -> Point:
    order = safest_first(model, cohort.part(Split.TRAIN).sample(ORDERING_ROWS, np.random.default_rng(0)))
    validation = cohort.part(Split.VALIDATION)
    tried = list(zip(order, _misses(model, order, validation), strict=True))
    if point := last_certified(tried, max_missed):
        return point
    raise _refusal(tried[0][1], max_missed, cohort)


def check_feasible(fitted: Fitted, cohort: Cohort, max_missed: float) -> None:
    """Refuse, before a policy is trained, a limit that these patients could not certify even with nothing missed."""
    validation = cohort.part(Split.VALIDATION)
    alerts = fitted.predict(validation)[:, fitted.task.target.alert] >= fitted.threshold
    flawless = Misses(0, len(set(validation.patients[validation.owner[alerts]])))
    if flawless.bound > max_missed:
        raise _refusal(flawless, max_missed, cohort)


def safest_first(model: Model, training: Cohort) -> list[Point]:
    """By missed alerts and then by gap. A point dearer than an earlier one could only end the sequence, so it goes."""
    points = [point for point in model.front.points if point.eligible]
    runs = replayed(model, [(None, point) for point in points], training, seed=0)
    harm = [(run.alerts.ratios["missed"].part.sum(), run.alerts.ratios["gap"].value) for run in runs]
    order: list[Point] = []
    for _, point in sorted(zip(harm, points, strict=True), key=lambda pair: pair[0]):
        if not order or point.cost < order[-1].cost:
            order.append(point)
    return order


def _misses(model: Model, points: list[Point], cohort: Cohort) -> Iterator[Misses]:
    patient = patient_numbers(cohort)
    for run in replayed(model, [(None, point) for point in points], cohort, seed=0):
        yield Misses.of(run.alerts.timing()["missed"], patient)


def _refusal(safest: Misses, limit: float, cohort: Cohort) -> InvalidInput:
    needed = safest.alerts_needed(limit)
    if not safest.missed:
        case = "with none missed"
    elif safest.share < limit:
        case = f"with the {safest.share:.1%} that the safest strategy misses"
    else:
        case = f"the safest strategy misses {safest.share:.0%} of them; even with no further miss"
    more = math.ceil(len(set(cohort.patients)) * (needed / max(safest.alerts, 1) - 1))
    cause = (
        f"no strategy can be certified to miss at most {limit * 100:g}% of alerts: {safest.alerts:,} validation "
        f"patients have an alert, and {case} it takes {needed:,}, or about {more:,} more patients in the cohort"
    )
    looser = f"use --max-missed {math.ceil(safest.bound * 100) / 100:g} or more, " if safest.bound <= 0.99 else ""
    return InvalidInput(Problem(cause, f"Add patients, {looser}or choose by --budget"))
