"""Measures strategies on a replay, and so draws up the front."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.optimize import isotonic_regression

from ras_cli.core.fixed import NO_TESTS, Fixed, search, waits
from ras_cli.core.front import undominated
from ras_cli.core.policy import Policy
from ras_cli.core.quality import diagnosis_quality, follow_up_quality
from ras_cli.core.replay import Replay
from ras_cli.core.trace import Trace
from ras_cli.spec.front import Kind, Point
from ras_cli.spec.task import Protocol, Terms
from ras_cli.spec.training import Training

_LEVELS = 17
_HOLE = 1.12
"""Neighbours on the front whose costs differ by more than this factor get another point between them."""
_FILLINGS = 3
_ALIKE = 1.05
"""Of neighbours that are closer than this, one is enough."""


class Survey:
    def __init__(self, replay: Replay, threshold: float, training: Training) -> None:
        self.replay, self._threshold, self._training = replay, threshold, training

    def point(self, trace: Trace, kind: Kind, name: str, **details: Any) -> Point:
        if self.replay.task.timing:
            threshold, quality = self._threshold, follow_up_quality(trace, self._training)
        else:
            threshold, quality = diagnosis_quality(trace, self.replay.task.target)
        return Point(name=name, kind=kind, threshold=threshold, cost=trace.cost.mean(), quality=quality, **details)

    def protocols(self, protocols: Sequence[Protocol]) -> list[Point]:
        if not protocols:
            return []
        traces = self.replay.traces(Fixed(self.replay.catalogue, protocols), len(protocols))
        return [self.point(t, "fixed", self._describe(p), protocol=p) for t, p in zip(traces, protocols, strict=True)]

    def _describe(self, protocol: Protocol) -> str:
        tests, timing = " + ".join(protocol.tests), self.replay.task.timing
        if timing is None or protocol.every is None:
            return tests
        if timing.year is None:
            return f"{tests} every {protocol.every:g}"
        days = protocol.every / timing.year * 365.25
        units = [(days / 30.4375, "months"), (days, "days"), (days * 24, "hours")]
        count, unit = next(((count, unit) for count, unit in units if count >= 3), units[-1])
        return f"{tests} every {count:.3g} {unit}"

    def landmarks(self, terms: Terms) -> list[Point]:
        """`none`, `full`, recorded care and the clinic's own protocols, in that order."""
        replay, timing = self.replay, self.replay.task.timing
        everything = replay.rules.pricing.cheapest_cover(np.ones((1, len(replay.task.tests)), bool))[0]
        full = Protocol(tests=replay.catalogue.named(everything), every=waits(timing, 2)[0] if timing else None)
        none, every_test, *own = self.protocols([NO_TESTS, full, *terms.protocols.values()])
        return [
            none.model_copy(update={"name": "none", "kind": "none", "eligible": not replay.rules.demand_tests}),
            every_test.model_copy(update={"name": "full", "kind": "full"}),
            self.point(replay.recorded(), "recorded", "recorded", eligible=False),
            *(p.model_copy(update={"name": n, "eligible": False}) for n, p in zip(terms.protocols, own, strict=True)),
        ]

    def search(self) -> list[Protocol]:
        """The best fixed protocols."""
        found = search(self.replay.catalogue, self.replay.task.timing, self.protocols([NO_TESTS])[0], self.protocols)
        return [point.protocol for point in found if point.protocol]

    def sweep(self, policy: Policy, rivals: Sequence[Point]) -> list[Point]:
        """The learned front: even levels first, then more where the cost jumps, so that any budget is nearly used."""
        points: dict[float, Point] = {}
        levels = np.linspace(0, 1, _LEVELS)
        for _ in range(1 + _FILLINGS):
            for level, trace in zip(levels, self.replay.traces(policy.at(levels), len(levels)), strict=True):
                points[level] = self.point(trace, "policy", "", level=level)
            jumps = [
                ((low + high) / 2, points[high].cost / max(points[low].cost, points[1].cost / 100, 1e-9))
                for low, high in pairwise(sorted(points))
            ]
            widest = sorted(jumps, key=lambda jump: -jump[1])[: _LEVELS // 2]
            levels = np.array([level for level, ratio in widest if ratio > _HOLE])
        best = smoothed(list(points.values()), rivals)
        return [point.model_copy(update={"name": f"policy {number}"}) for number, point in enumerate(best, 1)]


def smoothed(points: Sequence[Point], rivals: Sequence[Point]) -> list[Point]:
    """The front of one policy, with its quality made to rise with its cost.

    Neighbouring levels differ by less than the luck of a few validation patients, and one lucky point would push the
    next several off the front. So each run of points that isotonic regression pools starts at its mean, and rises
    towards the next run's. No point passes the best of its run, or a rival that it did not beat.
    """
    points = sorted(points, key=lambda point: point.cost)
    cost, measured = np.array([(point.cost, point.quality) for point in points]).T
    fit = isotonic_regression(measured)
    starts, bars = fit.blocks[:-1], np.sort([*(rival.quality for rival in rivals), np.inf])
    quality = np.minimum.reduce(
        [
            np.interp(cost, cost[starts], fit.x[starts]),
            np.maximum.reduceat(measured, starts).repeat(np.diff(fit.blocks)),
            np.nextafter(bars[np.searchsorted(bars, measured)], -np.inf),
        ]
    )
    rising = undominated(p.model_copy(update={"quality": q}) for p, q in zip(points, quality.tolist(), strict=True))
    kept = [rising.pop()]
    for point in reversed(rising):
        if point.cost * _ALIKE < kept[-1].cost:
            kept.append(point)
    return kept[::-1]
