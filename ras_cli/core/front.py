"""Choosing a point of the stored front."""

from collections.abc import Iterable

from ras_cli.spec.errors import UsageError
from ras_cli.spec.front import Budget, Front, Point

KEPT = 0.95
"""With no budget, the share of what testing adds that the choice keeps."""


def undominated(points: Iterable[Point]) -> list[Point]:
    """By cost, the points that beat everything cheaper. A learned policy must beat a simpler strategy, not tie."""
    kept: list[Point] = []
    for point in sorted(points, key=lambda p: (p.cost, -p.quality, p.kind == "policy")):
        if not kept or point.quality > kept[-1].quality:
            kept.append(point)
    return kept


def candidates(front: Front) -> list[Point]:
    """The points worth choosing, by cost."""
    return undominated(point for point in front.points if point.eligible)


def choose(front: Front, budget: Budget | None = None) -> Point:
    """The best point within the budget or, without one, the cheapest that keeps most of what testing adds."""
    points = candidates(front)
    if budget is None:
        none, full = (next(p.quality for p in front.points if p.kind == kind) for kind in ("none", "full"))
        return next((p for p in points if p.quality >= none + KEPT * (full - none)), points[-1])
    periods = 1 if budget.per is None else front.follow_up / budget.per
    affordable = [point for point in points if point.cost <= budget.amount * periods * (1 + 1e-9)]
    if not affordable:
        raise UsageError(
            f"The clinical rules alone cost {points[0].cost / periods:.4g}, which is over the budget of "
            f"{budget.amount:g}. Raise --budget, or relax the rules."
        )
    return affordable[-1]
