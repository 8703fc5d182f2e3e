"""One field's cells as times: numbers as given, or seconds since 1970."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ras_cli.spec.clock import DAY, Clock
from ras_cli.spec.errors import InvalidInput
from ras_cli.spec.study import DateOrder
from ras_cli.tables.cells.dates import EXCEL_DAYS, INVALID, misfits, read_moments
from ras_cli.tables.cells.numbers import read_numbers
from ras_cli.tables.cells.text import text
from ras_cli.tables.files.table import Table
from ras_cli.tables.reading.plan import Field, Plan
from ras_cli.tables.reading.values import Cells

_NEVER = 2.2e11
"""The year 9000. Databases write 9999-12-31 for "not yet"."""
_LARGEST = 1e15


@dataclass
class TimeReader:
    plan: Plan
    guesses: dict[str, str]

    def read(self, key: str, cells: Cells, table: Table) -> NDArray[np.float64]:
        about = self.plan.fields[key]
        if self.plan.clock is None:
            self.plan.clock = self._first_clock(about, cells)
        if self.plan.clock.kind == "number":
            times, expected = _numeric(cells), "a number, as the other times are"
        else:
            times = self._calendar(key, cells, table, self.plan.clock)
            expected = "a valid date with a four-digit year" + (f", {about.order}" if about.order else "")
        cells.faults.add(cells.rows[times == INVALID], about.column, f"the time is not {expected}", "Correct it")
        if key == "time" and self.plan.learning:
            self.plan.clock = _widened(self.plan.clock, times[np.isfinite(times)])
        return times

    def _first_clock(self, about: Field, cells: Cells) -> Clock:
        """The narrowest clock of the right sort. Later times may widen it."""
        unit, workbook = self.plan.study.time_unit, cells.faults.batch.parts[0].workbook
        sample = cells.array.drop_null()[:2000]
        numbers = np.empty(0) if pa.types.is_temporal(sample.type) else read_numbers(sample, cells.mark).values
        numbers = numbers[np.isfinite(numbers)]
        moments = read_moments(sample, about.order or "day-first")
        dated = np.isfinite(moments.seconds)
        if about.order == "excel" or 2 * len(numbers) <= len(sample) or dated.mean() > 0.9:
            zoned = bool(dated.any() and moments.zoned[dated][0])
            return Clock(kind="timestamp" if zoned else "date", unit=unit, zoned=zoned)
        if unit in (None, "years", "months") and EXCEL_DAYS[0] <= numbers.min() and numbers.max() < EXCEL_DAYS[1]:
            if workbook:
                self.guesses["dates"] = f"{about.column} holds Excel's day numbers"
                return Clock(kind="date", unit=unit)
            remedy = "Set `dates: excel` in the study if they are dates, or else `time_unit: days` or their real unit"
            raise InvalidInput(cells.faults.problem(0, about.column, "the times look like Excel's day numbers", remedy))
        return Clock(kind="number", unit=unit, whole=True)

    def _calendar(self, key: str, cells: Cells, table: Table, clock: Clock) -> NDArray[np.float64]:
        about, array = self.plan.fields[key], cells.array
        if key == "birth" and not pa.types.is_temporal(array.type):
            array = pc.replace_substring_regex(text(array), r"^(\d{4})$", r"\1-07-01")
        about.order = about.order or self._order(about, cells, table)
        moments = read_moments(array, about.order or ("excel" if cells.faults.batch.parts[0].workbook else None))
        seconds = np.where((moments.seconds > _NEVER) & (moments.seconds != INVALID), np.nan, moments.seconds)
        if len(mixed := np.flatnonzero((moments.zoned != clock.zoned) & np.isfinite(seconds))):
            timed = (clock.kind == "timestamp") & (moments.zoned[mixed] | (seconds[mixed] % DAY != 0))
            mixed = mixed[(key == "time") | timed]  # another column may hold bare dates, such as those of death
            cause = "times with and without a UTC offset are mixed"
            remedy = f"Give every time {'an' if clock.zoned else 'without an'} offset, as the first one ingested was"
            cells.faults.add(cells.rows[mixed], about.column, cause, remedy)
        return seconds

    def _order(self, about: Field, cells: Cells, table: Table) -> DateOrder | None:
        """Whether day or month comes first, from as much of the column as it takes to tell."""
        if (first := misfits(cells.array)) is None:
            return None
        failures = Counter(first)
        batches = table.batches([about.column])
        while failures["day-first"] == failures["month-first"]:
            if (batch := next(batches, None)) is None:
                row = cells.rows[np.argmax(read_moments(cells.array, None).seconds == INVALID)]
                setting = "Set `dates: day-first` or `dates: month-first` in the study and ingest, or write"
                cause = "the dates could be day-first or month-first"
                raise InvalidInput(cells.faults.problem(row, about.column, cause, f"{setting} dates as YYYY-MM-DD"))
            failures.update(misfits(batch.cells[about.column]) or {})
        order = min(failures, key=failures.__getitem__)
        self.guesses[f"dates of {about.column}"] = f"the dates of {about.column} are {order}"
        return order


def _numeric(cells: Cells) -> NDArray[np.float64]:
    if pa.types.is_temporal(cells.array.type):
        return np.where(cells.array.is_null().to_numpy(zero_copy_only=False), np.nan, INVALID)
    numbers = read_numbers(cells.array, cells.mark, np.float64)
    inexact = False if numbers.said is None else numbers.said != 0
    return np.where(inexact | (np.abs(numbers.values) > _LARGEST), INVALID, numbers.values)


def _widened(clock: Clock, times: NDArray[np.float64]) -> Clock:
    """Dates are timestamps once one has a time of day, and numbers are not whole once one has a fraction."""
    if clock.kind == "date" and (np.floor(times / DAY) * DAY != times).any():
        return clock.model_copy(update={"kind": "timestamp"})
    if clock.whole and (np.floor(times) != times).any():
        return clock.model_copy(update={"whole": False})
    return clock
