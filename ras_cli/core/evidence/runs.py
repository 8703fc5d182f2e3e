"""A model's strategies replayed on patients, and the same replays pooled over folds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mode
from typing import TYPE_CHECKING

import numpy as np

from ras_cli.core.cohort import Cohort
from ras_cli.core.evidence.figures import Alerts
from ras_cli.core.front import choose
from ras_cli.core.trace import Trace
from ras_cli.spec.evaluation import Role
from ras_cli.spec.front import Budget, Front, Kind, Point

if TYPE_CHECKING:
    from ras_cli.core.model import Model

POOLED_NAMES: dict[Role | None, str] = {"chosen": "chosen in each fold", "fixed": "best fixed in each fold"}


@dataclass(frozen=True)
class Run:
    name: str
    kind: Kind
    role: Role | None
    alerts: Alerts


def of_kind(front: Front, kind: Kind) -> Point:
    """The one point of `recorded`, `full` or `none`."""
    return next(point for point in front.points if point.kind == kind)


def best_fixed(front: Front, chosen: Point, budget: Budget | None) -> Point | None:
    """The best searched protocol within the budget, or else the chosen point's cost; failing that the cheapest."""
    protocols = tuple(point for point in front.points if point.kind == "fixed" and point.eligible)
    if chosen in protocols:
        return chosen
    if not protocols:
        return None
    allowance = budget.amount * (front.follow_up / budget.per if budget.per else 1) if budget else chosen.cost
    cheapest = min(point.cost for point in protocols)
    return choose(front.model_copy(update={"points": protocols}), Budget(amount=max(allowance, cheapest)))


def roles(front: Front, chosen: Point, budget: Budget | None) -> list[tuple[Role, Point]]:
    """The points that the chosen one is compared with, and itself last. One point may have two roles."""
    found: list[tuple[Role, Point]] = [("recorded", of_kind(front, "recorded"))]
    if fixed := best_fixed(front, chosen, budget):
        found.append(("fixed", fixed))
    found += [("own", point) for point in front.points if point.kind == "fixed" and not point.eligible]
    return [*found, ("full", of_kind(front, "full")), ("none", of_kind(front, "none")), ("chosen", chosen)]


def replayed(model: Model, points: Sequence[tuple[Role | None, Point]], cohort: Cohort, seed: int) -> Iterator[Run]:
    """One at a time. The reference alerts at recorded care's threshold, so all have the same alerts to find."""
    alert, reference = model.fitted.task.target.alert, of_kind(model.front, "recorded").threshold
    traces = model.traces([point for _, point in points], cohort, seed)
    for (role, point), trace in zip(points, traces, strict=True):
        yield Run(point.name, point.kind, role, Alerts(trace, alert, point.threshold, reference))


def pooled(folds: Sequence[Sequence[Run]]) -> Iterator[Run]:
    """Each role's runs, fold after fold, as one. Every patient keeps the threshold of their own fold."""
    alike: dict[tuple[Role | None, str], list[Run]] = {}
    for run in (run for fold in folds for run in fold):
        alike.setdefault((run.role, POOLED_NAMES.get(run.role, run.name)), []).append(run)
    for (role, name), runs in alike.items():
        if len(runs) == len(folds):
            parts = [run.alerts for run in runs]
            sizes = [len(part.trace) for part in parts]
            thresholds = np.repeat([(part.threshold, part.reference_threshold) for part in parts], sizes, axis=0)
            alerts = Alerts(Trace.joined([part.trace for part in parts]), parts[0].alert, *thresholds.T)
            yield Run(name, mode(run.kind for run in runs), role, alerts)
