"""How each history ends, and the label of each row."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ras_cli.core.cohort import UNLABELLED
from ras_cli.spec.clock import DAY, Clock
from ras_cli.spec.study import Ending, Outcome, Study
from ras_cli.tables.assembly.grid import Grid, lenient
from ras_cli.tables.assembly.histories import Histories

Lookup = Callable[[str], NDArray[np.float64] | None]
"""(rows,) a field by its key, if it was read."""


@dataclass(frozen=True)
class Course:
    """Arrays over histories. What did not happen is infinitely late."""

    event: NDArray[np.float64]
    exit: NDArray[np.float64]
    followed: NDArray[np.float64]
    """Until when an event or a change would have been seen."""
    undated: NDArray[np.bool_]
    """The event happened, and the record does not say when."""

    @property
    def end(self) -> NDArray[np.float64]:
        return np.minimum(self.event, self.exit)

    @staticmethod
    def of(
        histories: Histories, time: NDArray[np.float64], field: Lookup, study: Study, clock: Clock, as_of: float
    ) -> "Course":
        last = histories.greatest(time)

        def late(times: NDArray[np.float64]) -> NDArray[np.float64]:
            """What is known only by its date comes after everything else of that day."""
            with np.errstate(invalid="ignore"):
                return times + (DAY - 1) * (times % DAY == 0) if clock.kind == "timestamp" else times

        def when(ending: Ending | None, key: str, flagged: bool) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
            flag, at = field(key), field(f"{key}_at") if ending and ending.at else time
            if ending is None or (flag if flagged else at) is None or not (flagged or ending.at):
                return np.full(len(last), np.inf), np.zeros(len(last), bool)
            at = np.full(len(time), np.nan) if at is None else at
            happened = np.isfinite(at) if flag is None else flag == 1
            times = histories.least(np.where(happened, at, np.nan))
            undated = np.isnan(times) & (np.bincount(histories.owner, happened, len(last)) > 0)
            times = np.where(undated, last, times)
            return np.where(times <= as_of, times, np.inf), undated

        outcome = study.outcome
        event, undated = when(outcome, "event", bool(outcome.event))
        exit, _ = when(study.exit, "exit", bool(study.exit and study.exit.column))
        exit = late(exit) if study.exit and study.exit.at else exit
        event = np.where(event <= exit, np.minimum(late(event) if outcome.at else event, exit), np.inf)
        followed = last
        for key in ("event_at", "until"):
            if (times := field(key)) is not None:
                followed = np.fmax(followed, late(histories.greatest(times)))
        return Course(event, exit, np.where(np.isfinite(exit), exit, followed), undated)


def labels(
    outcome: Outcome, grid: Grid, values: NDArray[np.float32], course: Course | None, span: float
) -> NDArray[np.int8]:
    """(rows,) from the outcome column's values, or from the course alone for an event. `span` is `within`."""
    if course is None or outcome.kind == "state":
        classes = np.searchsorted(np.array(outcome.cuts, np.float32), values, side="right") if outcome.cuts else values
        return np.where(np.isfinite(values), classes, UNLABELLED).astype(np.int8)
    if outcome.kind == "event":
        positive, possible = course.event[grid.owner] - grid.time <= lenient(span), ~course.undated[grid.owner]
    else:
        positive, possible = _changes(outcome, grid, values, span)
    negative = lenient(1) * (course.followed[grid.owner] - grid.time) >= span
    return np.where(possible & (positive | negative), positive, UNLABELLED).astype(np.int8)


def _changes(
    outcome: Outcome, grid: Grid, values: NDArray[np.float32], span: float
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """(rows,) whether a later value within the span shows the change, and whether there is a value to change from."""
    sign = 1 if outcome.rises or outcome.reaches is not None else -1
    signed = np.where(np.isfinite(values), sign * values, np.nan)
    after, beyond = np.arange(1, len(grid) + 1), grid.beyond(span)
    highest = np.fmax.reduceat(np.append(signed, np.float32(np.nan)), np.column_stack([after, beyond]).ravel())[::2]
    if step := outcome.rises or outcome.falls:
        goal = grid.carried(signed) + step
    else:
        goal = np.full(len(grid), sign * (outcome.reaches or outcome.falls_to or 0.0))
    rounding = 3e-7 * np.maximum(np.abs(goal), step or 0)  # 1.4 - 1.1 falls short of 0.3 in floats
    return (beyond > after) & (highest >= goal - rounding), np.isfinite(goal)
