"""Which point of the front to follow."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ras_cli.core.cohort import Cohort
from ras_cli.core.front import choose
from ras_cli.spec.errors import UsageError
from ras_cli.spec.front import Budget, Point
from ras_cli.spec.manifest import Choice
from ras_cli.spec.task import Task
from ras_cli.store.generation import Generation

if TYPE_CHECKING:
    from ras_cli.core.model import Model

_IN_A_YEAR = {"year": 1, "month": 12, "week": 365.25 / 7, "day": 365.25, "hour": 365.25 * 24}


@dataclass(frozen=True)
class Goal:
    """What the user asks of the choice: a budget, a bound on missed alerts, or neither."""

    budget: str | float | None = None
    """As typed: `300` per patient, or `400/year`."""
    max_missed: float | None = None

    def __post_init__(self) -> None:
        if self.budget is not None and self.max_missed is not None:
            raise UsageError("--budget and --max-missed each choose the strategy. Give one of them.")
        if self.max_missed is not None and not 0 < self.max_missed < 1:
            raise UsageError("--max-missed is a share between 0 and 1, such as 0.05.")
        if self.budget is not None:
            _split(self.budget)

    def __bool__(self) -> bool:
        return self.budget is not None or self.max_missed is not None

    @staticmethod
    def of(choice: Choice) -> Goal:
        return Goal(choice.budget, choice.max_missed)

    def met_by(self, point: Point) -> Choice:
        budget = None if self.budget is None else str(self.budget)
        return Choice(point=point.name, budget=budget, max_missed=self.max_missed)

    def limit(self, task: Task) -> Budget | None:
        """The budget on the cohort's clock."""
        if self.budget is None:
            return None
        amount, period = _split(self.budget)
        if not period:
            return Budget(amount=amount)
        per_patient = f"a budget per patient, such as --budget {amount:g}"
        if task.timing is None:
            raise UsageError(f"One-visit diagnosis has no follow-up to spend per {period}. Give {per_patient}.")
        if task.timing.year is None:
            raise UsageError(f"The study has no time_unit, so a {period} has no length. Set it, or give {per_patient}.")
        return Budget(amount=amount, per=task.timing.year / _IN_A_YEAR[period])

    def choose(self, model: Model, cohort: Cohort) -> Point:
        """The point that meets the goal. Only a bound on missed alerts reads the cohort, and never its test split."""
        if self.max_missed is None:
            return choose(model.front, self.limit(model.fitted.task))
        from ras_cli.core.evidence.certify import certified

        return certified(model, cohort, self.max_missed)

    def choose_stored(self, generation: Generation, device: str = "cpu") -> Point:
        """The same on a stored front, which a budget can search without loading the model or the cohort."""
        if self.max_missed is None:
            return choose(generation.policy.front, self.limit(generation.task))
        return self.choose(generation.model(device), generation.cohort())

    def point(self, generation: Generation, device: str = "cpu") -> Point:
        """The point to follow: with no goal, the one chosen in training."""
        return self.choose_stored(generation, device) if self else generation.chosen


def _split(budget: str | float) -> tuple[float, str]:
    """`400/year` -> the amount and the period, which is empty for a budget per patient."""
    text, slash, period = (part.strip() for part in str(budget).lower().partition("/"))
    try:
        amount = float(text)
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf or (slash and period not in _IN_A_YEAR):
        periods = ", ".join(f"/{name}" for name in _IN_A_YEAR)
        raise UsageError(
            f"--budget {budget} is not a budget. Give an amount per patient, alone or with one of {periods}."
        )
    return amount, period
