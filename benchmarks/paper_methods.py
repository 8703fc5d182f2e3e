"""The rows of the RAS paper's tables: `ras` and its baselines, all on one predictor and within one budget."""

from dataclasses import dataclass, replace

import numpy as np

from benchmarks.asac import Asac
from ras_cli.core.cohort import Cohort, Split
from ras_cli.core.evidence.runs import best_fixed, of_kind
from ras_cli.core.front import choose
from ras_cli.core.model import Fitted, Model
from ras_cli.core.replay import Replay
from ras_cli.core.rollout import Rollout
from ras_cli.core.rules import Rules
from ras_cli.core.strategy import Strategy
from ras_cli.spec.front import Budget, Point
from ras_cli.spec.training import Objective, Training
from ras_cli.tables.ingest import Ingested


@dataclass(frozen=True)
class Method:
    model: Model
    strategy: Strategy
    """The best on validation patients within the budget."""
    front: tuple[Point, ...] = ()

    def on(self, cohort: Cohort, replay: str = "recorded") -> Rollout:
        fitted, everyone = self.model.fitted, np.arange(len(cohort))
        rules, timing = Rules(fitted.task, self.model.terms, fitted.threshold), fitted.task.timing
        replayed = Replay(
            cohort, fitted.predictor, fitted.answers, rules, 0, timing.model_copy(update={"replay": replay})
        )
        return replayed.run(self.strategy, everyone, np.zeros_like(everyone), np.random.default_rng(0))


def methods(ingested: Ingested, budget: float, seed: int) -> dict[str, Method]:
    cohort, task, limit = ingested.cohort, ingested.task, Budget(amount=budget)
    fitted = Fitted.fit(task, cohort, Training(seed=seed))

    def learned(fitted: Fitted = fitted, **settings: object) -> Method:
        model = Model.fit(fitted, ingested.terms, cohort, Training(seed=seed, **settings))
        policies = tuple(point for point in model.front.points if point.kind == "policy")
        affordable = Budget(amount=max(budget, policies[0].cost))
        return Method(
            model, model.strategy([choose(model.front.model_copy(update={"points": policies}), affordable)]), policies
        )

    ours = learned()
    model, points = ours.model, ours.model.front.points
    protocol = best_fixed(model.front, choose(model.front, limit), limit)
    constant = task.timing.model_copy(update=dict.fromkeys(("shortest", "longest"), protocol.protocol.every))
    return {
        "FO": Method(model, model.strategy([of_kind(model.front, "full")])),
        "ASAC": _asac(model, cohort, budget, seed),
        "AS": learned(replace(fitted, task=task.model_copy(update={"timing": constant})), alpha=1),
        "NLL": learned(alpha=1, objective=Objective(error="nll")),
        "Best fixed protocol": Method(model, model.strategy([protocol]), tuple(p for p in points if p.kind == "fixed")),
        "Risk-neutral": learned(alpha=1),
        "Pure tail": learned(objective=Objective(tail_of="deficiency", tail_share=1)),
        "ras": ours,
    }


def _asac(model: Model, cohort: Cohort, budget: float, seed: int) -> Method:
    """Of three weights on cost, the one with the least gap on validation within the budget, or else the cheapest."""
    train = model.fitted.replay(model.terms, cohort.part(Split.TRAIN), seed)
    gain = -4 * of_kind(model.front, "none").quality  # a small divergence is a quarter of the likelihood lost
    tried = [Method(model, Asac(train, share * gain / budget, seed)) for share in (0.01, 0.03, 0.1)]

    def rank(method: Method) -> tuple[float, float]:
        trace = method.on(cohort.part(Split.VALIDATION)).trace
        return max(trace.cost.mean(), budget), trace.gap.mean()

    return min(tried, key=rank)
