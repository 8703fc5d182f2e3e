"""Fixed protocols, the same tests for everyone at one interval, and the search for the best of them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ras_cli.core.catalogue import Catalogue, any_shared
from ras_cli.core.front import undominated
from ras_cli.core.strategy import Order, Situation
from ras_cli.spec.front import Point
from ras_cli.spec.task import Protocol, Timing

NO_TESTS = Protocol(tests=())
_INTERVALS = 7
_ADDITIONS = 3
"""How many of the most promising tests the search tries to add to a protocol."""
_TRIALS = 250


class Fixed:
    """The strategy whose variant i is `protocols[i]`, starting at once."""

    def __init__(self, catalogue: Catalogue, protocols: Sequence[Protocol]) -> None:
        self._tests = np.array([catalogue.mask(protocol.tests) for protocol in protocols])
        self._every = np.array([protocol.every or 0.0 for protocol in protocols])

    def __call__(self, situation: Situation) -> Order:
        tests = self._tests[situation.point]
        wait = np.where(situation.done.any(axis=1), self._every[situation.point], 0)
        return Order(tests, np.where(tests.any(axis=1), wait, np.inf))


def waits(timing: Timing, count: int) -> NDArray[np.float64]:
    """Up to `count` waits from the shortest to the longest, in even ratios and whole ticks."""
    grid = np.geomspace(timing.shortest, timing.longest, count)
    if timing.tick is None:
        return np.unique(np.clip([float(f"{wait:.3g}") for wait in grid], timing.shortest, timing.longest))
    first, last = np.ceil(timing.shortest / timing.tick - 1e-6), np.floor(timing.longest / timing.tick + 1e-6)
    return np.unique(np.clip(np.round(grid / timing.tick), first, last)) * timing.tick


def search(
    catalogue: Catalogue, timing: Timing | None, none: Point, score: Callable[[list[Protocol]], list[Point]]
) -> list[Point]:
    """The front of fixed protocols, by Pareto local search.

    Single tests are ranked by gain for their cost. From the best few of them, and from runs of the best, each protocol
    on the front is varied by one test or one interval until nothing new is found. This never needs 2^tests trials.
    """
    intervals: list[float | None] = [None] if timing is None else waits(timing, _INTERVALS).tolist()
    middle = intervals[len(intervals) // 2]
    tried = {point.protocol: point for point in score([Protocol(tests=(t,), every=middle) for t in catalogue.names])}
    worth = [(point.quality - none.quality) / (point.cost + 1e-9) for point in tried.values()]
    ranked = [catalogue.names[test] for test in np.argsort(worth)[::-1]]
    additions = _ADDITIONS if timing else len(ranked)  # one visit is cheap to replay

    def tidy(tests: Sequence[str], every: float | None) -> Protocol:
        mask = catalogue.mask(tuple(tests))
        inside = any_shared(mask[None], catalogue.holds & ~catalogue.holds.T)[0]
        return Protocol(tests=catalogue.named(mask & ~inside), every=every)

    def neighbours(protocol: Protocol) -> Iterator[Protocol]:
        tests, place = protocol.tests, intervals.index(protocol.every)
        yield from (tidy(tests, every) for every in intervals[max(0, place - 1) : place + 2])
        yield from (tidy([*tests, test], protocol.every) for test in [t for t in ranked if t not in tests][:additions])
        yield from (tidy([t for t in tests if t != test], protocol.every) for test in tests if len(tests) > 1)

    sizes = np.unique(np.geomspace(1, len(ranked), 6).round().astype(int))
    proposed = [tidy(ranked[:size], every) for size, every in product(sizes, intervals[::2] + intervals[-1:])]
    while True:
        proposed += [
            near for point in undominated(tried.values()) if point.protocol for near in neighbours(point.protocol)
        ]
        new = [protocol for protocol in dict.fromkeys(proposed) if protocol not in tried]
        new = new[: max(0, _TRIALS + len(ranked) - len(tried))]
        if not new:
            return undominated(tried.values())
        tried |= zip(new, score(new), strict=True)
