"""Every series laid out on a cohort's rows, from a wide table or from a long one."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from ras_cli.spec.reading import Reading
from ras_cli.tables.assembly.grid import Grid, place
from ras_cli.tables.assembly.records import Records
from ras_cli.tables.cells.numbers import DONE
from ras_cli.tables.reading.plan import series

Kept = NDArray[np.int64] | slice
"""The rows of the records that are used."""


class Sheet:
    """The series are the task's columns, and then those that only a rule or the outcome reads."""

    def __init__(self, grid: Grid, reading: Reading, counts: Counter[str]) -> None:
        outcome, columns = reading.study.outcome, reading.task.columns
        names = [*(column.name for column in columns), *reading.unless.values(), *filter(None, [outcome.column])]
        self.grid, self._counts = grid, counts
        self.index = {name: position for position, name in enumerate(dict.fromkeys(names))}
        self.values = np.full((len(self.index), len(grid)), np.nan, np.float32)
        """(series, rows) as they become known."""
        self.sought = np.zeros(self.values.shape, bool)
        """(series, rows) where a test was done for them, with a result or without."""
        self._categorical = [position for position, column in enumerate(columns) if column.categories]
        if outcome.column and outcome.kind == "state" and not outcome.cuts:
            self._categorical.append(self.index[outcome.column])

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        return self.values[self.index[name]]

    def fill(self, name: str, values: NDArray[np.floating], rows: Kept = slice(None)) -> None:
        """One value for each of these rows, which are distinct."""
        self[name][rows] = values
        self.sought[self.index[name]] = ~np.isnan(self[name])

    def merge(self, index: NDArray[np.int64] | int, rows: NDArray[np.int64], values: NDArray[np.float32]) -> None:
        """Values that may share a cell. Numbers that differ give their median; categories have none to give."""
        clashes = place(self.values.ravel(), index * len(self.grid) + rows, values)
        if len(clashes):
            undecided = clashes[np.isin(clashes // len(self.grid), self._categorical)]
            self.values.ravel()[undecided] = DONE
            self._counts["differing numbers at one time, taken as their median"] += len(clashes) - len(undecided)
            self._counts["differing categories at one time, taken as unknown"] += len(undecided)

    def add_columns(self, records: Records, kept: Kept, rows: NDArray[np.int64]) -> None:
        """The series that are columns of the main table, or facts, which stand on every row as in a wide table."""
        distinct = np.bincount(rows).max(initial=0) <= 1
        in_order = distinct and len(rows) == len(self.grid) and (rows[1:] > rows[:-1]).all()
        for name, index in self.index.items():
            if (facts := records.facts.get(series(name))) is not None:
                self.fill(name, facts[self.grid.owner])
            elif (values := records.fields.get(series(name))) is None:
                continue
            elif distinct:
                self.fill(name, values[kept], slice(None) if in_order else rows)
            else:
                filled = ~np.isnan(values := values[kept])
                self.merge(index, rows[filled], values[filled])
                self.sought[index] = ~np.isnan(self[name])


def wide_sheet(records: Records, kept: Kept, reading: Reading, counts: Counter[str]) -> Sheet:
    grid, rows = Grid.of(records.owner[kept], records.time[kept])
    counts["rows that repeat a patient and time, merged"] += len(rows) - len(grid)
    sheet = Sheet(grid, reading, counts)
    sheet.add_columns(records, kept, rows)
    return sheet


def long_sheet(records: Records, kept: Kept, end: NDArray[np.float64], reading: Reading, counts: Counter[str]) -> Sheet:
    """A test is done at the start of its visit, and its value stands where it became available, if by `end`."""
    owner, time = records.owner[kept], records.time[kept]
    column, value = records.fields["column"][kept], records.fields["value"][kept]
    sought, arrives = ~np.isnan(value), np.isfinite(value)
    visit, known = _visits(owner, time, column, sought, reading), time
    if "available" in records.fields:
        known = np.fmax(time, records.fields["available"][kept])
        late = arrives & (known > end[owner])
        counts["results that were not available in time, and count as done with no result"] += int(late.sum())
        arrives &= ~late
    if visit is known:
        grid, visit_rows = Grid.of(owner, time)
        known_rows = own_rows = visit_rows
    else:
        has_columns = any(key == series(key[1:]) for key in records.fields)
        moments = [visit, np.where(arrives, known, visit), *([time] if has_columns else [])]
        grid, rows = Grid.of(np.tile(owner, len(moments)), np.concatenate(moments))
        visit_rows, known_rows, own_rows = rows.reshape(len(moments), len(owner))[[0, 1, -1]]

    sheet = Sheet(grid, reading, counts)
    index = np.array([sheet.index[name] for name in reading.coded], np.int64)
    sheet.merge(index[column[arrives]], known_rows[arrives], value[arrives])
    sheet.sought[index[column[sought]], visit_rows[sought]] = True
    counts["results that repeat a patient, time and test, merged"] += int(
        arrives.sum() - np.isfinite(sheet.values).sum()
    )
    sheet.add_columns(records, kept, own_rows)
    return sheet


def _visits(
    owner: NDArray[np.int64],
    time: NDArray[np.float64],
    column: NDArray[np.int16],
    sought: NDArray[np.bool_],
    reading: Reading,
) -> NDArray[np.float64]:
    """(rows,) when each result's visit starts. Only tests make visits: what is free stays at its own time."""
    if not (reading.clock and reading.study.long and reading.study.long.same_visit):
        return time
    measured = {name for names in reading.task.tests.values() for name in names}
    billed = np.flatnonzero(sought)
    billed = billed[np.array([name in measured for name in reading.coded], bool)[column[billed]]]
    draws, rows = Grid.of(owner[billed], time[billed])
    visit = time.copy()
    visit[billed] = draws.visits(reading.clock.length(reading.study.long.same_visit))[rows]
    return visit
