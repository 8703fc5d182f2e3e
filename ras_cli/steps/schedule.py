"""Each patient's next visit and tests."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ras_cli.core.cohort import Cohort, offsets_of
from ras_cli.core.progress import Progress, silent
from ras_cli.spec.front import Point
from ras_cli.steps.choice import Goal
from ras_cli.steps.machine import check_device
from ras_cli.steps.scoring import Scoring, id_columns, risk_columns, words
from ras_cli.store.generation import Generation
from ras_cli.tables.times import parse_moment, to_arrow

if TYPE_CHECKING:
    from ras_cli.core.model import Advice

Moment = str | float | date


def schedule(
    generation: Generation,
    scoring: Scoring,
    goal: Goal,
    *,
    as_of: Moment | None = None,
    until: Moment | None = None,
    explain: bool = False,
    device: str = "cpu",
    progress: Progress = silent,
) -> Iterator[pa.Table]:
    """Tables of `ScheduleRow`, or of `DiagnosisRow` in one-visit diagnosis."""
    reading, point = generation.reading, goal.point(generation)
    if not scoring.scheduler:
        check_device(device)
    cutoff = None if as_of is None else parse_moment(as_of, reading, "--as-of")
    due_by = None if until is None else parse_moment(until, reading, "--until")
    today = reading.clock.today() if reading.clock and cutoff is None else cutoff
    return scoring.tables(Adviser(generation, point, today, due_by, explain, device), reading, cutoff, progress)


@dataclass(frozen=True)
class Adviser:
    """The `Scorer` of a schedule."""

    generation: Generation
    point: Point
    today: float | None
    until: float | None
    explain: bool
    device: str

    def __call__(self, cohort: Cohort) -> pa.Table:
        model, task = self.generation.model(self.device), self.generation.task
        advice = model.advise(self.point, cohort)
        tests = advice.tests & ~cohort.ended[:, None]
        counts = tests.sum(axis=1)
        visit = counts > 0
        columns = {
            **id_columns(cohort, np.arange(len(cohort))),
            **self._when(cohort, advice, visit),
            "tests": pa.ListArray.from_arrays(
                offsets_of(counts).astype(np.int32), words(list(task.tests), tests.nonzero()[1])
            ),
            "cost": np.where(visit, advice.cost, 0).round(9),  # 0.1 + 0.2 is billed as 0.3
            **risk_columns(advice.probabilities, task.target, self.point.threshold),
        }
        if self.explain:
            from ras_cli.core.evidence.reasons import reasons

            columns["reason"] = pa.array(reasons(model, cohort, advice, self.generation.reading.profiles), pa.string())
        table = pa.table(columns)
        return table if self.until is None else table.filter(visit & (advice.next_visit <= self.until))

    def _when(self, cohort: Cohort, advice: Advice, visit: NDArray[np.bool_]) -> dict[str, pa.Array]:
        clock = self.generation.reading.clock
        if clock is None:
            return {"status": words(["decided", "test"], visit.astype(np.int8))}
        now = cohort.time[cohort.offsets[1:] - 1].clip(min=-np.inf if self.today is None else self.today)
        status = np.select([cohort.ended, ~visit, advice.next_visit < now], [0, 1, 2], 3)
        return {
            "status": words(["ended", "untested", "overdue", "planned"], status),
            "last_visit": to_arrow(advice.last_visit, clock),
            "next_visit": to_arrow(np.where(visit, advice.next_visit, np.nan), clock),
        }
