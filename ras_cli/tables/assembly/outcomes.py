"""How each history ends, and the label of each row."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ras_cli.core.cohort import UNLABELLED
from ras_cli.spec.clock import DAY, Clock
from ras_cli.spec.reading import Reading
from ras_cli.spec.study import Outcome, Study
from ras_cli.tables.assembly.grid import Grid, lenient
from ras_cli.tables.assembly.records import Records
from ras_cli.tables.assembly.sheet import Sheet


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
    def of(records: Records, study: Study, clock: Clock | None, as_of: float) -> "Course":
        def late(times: NDArray[np.float64], key: str) -> NDArray[np.float64]:
            """What a column gives only by its date comes after everything else of that day."""
            if not (clock and clock.kind == "timestamp" and (key in records.fields or key in records.facts)):
                return times
            return np.where(np.floor(times / DAY) * DAY == times, times + DAY - 1, times)

        outcome, last = study.outcome, records.greatest(records.time)
        event = _when(records, "event", outcome.event, outcome.at)
        exit = _when(records, "exit", *((study.exit.column, study.exit.at) if study.exit else (None, None)))
        undated = np.isnan(event)
        event, exit = (np.where(np.isnan(times), last, times) for times in (event, exit))
        event, exit = (np.where(times <= as_of, times, np.inf) for times in (event, exit))
        exit = late(exit, "exit_at")
        event = np.where(event <= exit, np.minimum(late(event, "event_at"), exit), np.inf)
        followed = last
        for key in ("event_at", "until"):
            if (times := records.field(key)) is not None:
                followed = np.fmax(followed, late(records.greatest(times), key))
        return Course(event, exit, np.where(np.isfinite(exit), exit, followed), undated)


def _when(records: Records, key: str, column: str | None, at: str | None) -> NDArray[np.float64]:
    """(histories,) the time of an event or an exit: infinite if it did not happen, and NaN if it has no time."""
    times, flags = records.field(f"{key}_at") if at else records.time, records.field(key)
    if flags is None and (column or not at or times is None):
        return np.full(len(records), np.inf)
    times = np.full(len(records.time), np.nan) if times is None else times
    happened = np.isfinite(times) if flags is None else flags == 1
    return np.where(records.any(happened), records.least(np.where(happened, times, np.nan)), np.inf)


def labels(sheet: Sheet, course: Course, reading: Reading) -> NDArray[np.int8]:
    """(rows,) Looking ahead, a row is negative only if follow-up lasts that long."""
    outcome, grid = reading.study.outcome, sheet.grid
    if not (reading.clock and outcome.within):
        values = sheet[str(outcome.column)]
        classes = np.searchsorted(np.array(outcome.cuts, np.float32), values, side="right") if outcome.cuts else values
        return np.where(np.isfinite(values), classes, UNLABELLED).astype(np.int8)
    span = reading.clock.length(outcome.within)
    if outcome.column:
        positive, possible = _changes(outcome, grid, sheet[outcome.column], span)
    else:
        positive, possible = course.event[grid.owner] - grid.time <= lenient(span), ~course.undated[grid.owner]
    negative = lenient(course.followed[grid.owner] - grid.time) >= span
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
