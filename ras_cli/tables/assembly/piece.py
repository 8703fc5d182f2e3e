"""The parsed rows of some patients, and the one way from them to a `Cohort`, for training and for scoring alike."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ras_cli.core.catalogue import Catalogue
from ras_cli.core.cohort import UNLABELLED, Cohort, Split
from ras_cli.spec.clock import DAY, SECONDS
from ras_cli.spec.reading import Reading
from ras_cli.tables.assembly.grid import Grid, place
from ras_cli.tables.assembly.histories import Histories, arrays
from ras_cli.tables.assembly.outcomes import Course, labels
from ras_cli.tables.cells.numbers import DONE
from ras_cli.tables.reading.plan import AGE, series, subgroup
from ras_cli.tables.reading.results import IGNORED

NO_SPLIT = -1
AFTER_THE_END = "rows after the event or an exit, left out"
_TIMES = ("time", "available", "event_at", "exit_at", "until", "birth")


@dataclass(frozen=True)
class Chunk:
    cohort: Cohort
    counts: Counter[str]


@dataclass(frozen=True)
class Piece:
    """All that it takes to make a chunk, so that any thread or machine can."""

    reading: Reading
    rows: pa.RecordBatch
    facts: list[pa.RecordBatch] = field(default_factory=list)
    as_of: float = np.inf
    labelled: bool = False
    groups: dict[str, list[str]] = field(default_factory=dict)
    """By subgroup column, the names of its categories."""
    distrusted: tuple[str, ...] = ()
    """Columns whose values are to be taken as missing."""

    def load(self) -> Chunk:
        return _Assembly(self).chunk()


class _Assembly:
    def __init__(self, piece: Piece) -> None:
        self.piece, self.reading, self.study = piece, piece.reading, piece.reading.study
        self.catalogue = Catalogue(self.reading.task)
        self.counts: Counter[str] = Counter()
        rows = piece.rows
        if piece.as_of < np.inf:
            rows = rows.filter(self._on_clock({"time": rows["time"].to_numpy()})["time"] <= piece.as_of)
        self.histories = Histories.of(rows)
        self.fields = self._on_clock(arrays(rows))
        """(rows,) by key."""
        self.facts = self._on_clock({k: v for table in piece.facts for k, v in self.histories.join(table).items()})
        """(histories,) by key."""
        self.time = self.fields.get("time", np.zeros(len(rows)))
        self.names = [column.name for column in self.reading.task.columns]
        others = [*self.reading.unless.values(), *self.reading.coded, self.study.outcome.column]
        self.names += [name for name in dict.fromkeys(others) if name and name not in self.names]
        """Of every series, the task's columns first."""

    def chunk(self) -> Chunk:
        clock, task, histories = self.reading.clock, self.reading.task, self.histories
        course = clock and Course.of(histories, self.time, self._field, self.study, clock, self.piece.as_of)
        grid, matrix, attempted = self._lay_out(course.end if course else np.full(len(histories), np.inf))
        self._add_facts(grid, matrix, attempted)
        matrix[[self.names.index(name) for name in self.piece.distrusted]] = np.nan
        values = matrix[: len(task.columns)]
        values[values == DONE] = np.nan
        barred = np.zeros((len(grid), len(task.tests)), bool)
        for test, name in self.reading.unless.items():
            barred[:, self.catalogue.names.index(test)] = grid.carried(matrix[self.names.index(name)]) > 0
        present = grid.owner[grid.first]
        self.counts["histories without a row that can be used, left out"] += len(histories) - len(present)
        cohort = Cohort(
            patients=histories.patients.take(present).to_numpy(zero_copy_only=False),
            offsets=np.append(np.flatnonzero(grid.first), len(grid)),
            time=grid.time,
            values=np.ascontiguousarray(values.T),
            done=self.catalogue.done(attempted[: len(task.columns)].T),
            barred=barred,
            labels=self._labels(grid, matrix, course),
            split=self._splits()[present],
            ended=np.isfinite(course.end[present]) if course else np.zeros(len(present), bool),
            episodes=None
            if histories.episodes is None
            else histories.episodes.take(present).to_numpy(zero_copy_only=False),
            subgroups={name: self._groups(name)[present] for name in self.piece.groups},
        )
        return Chunk(cohort, self.counts)

    def _on_clock(self, fields: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        dated = self.reading.clock and self.reading.clock.kind == "date"
        return {key: np.floor(values / DAY) if dated and key in _TIMES else values for key, values in fields.items()}

    def _field(self, key: str) -> NDArray[Any] | None:
        return self.facts[key][self.histories.owner] if key in self.facts else self.fields.get(key)

    def _usable(self, end: NDArray[np.float64]) -> NDArray[np.bool_]:
        """(rows,) those that make rows of the cohort. A patient being scored always keeps the first."""
        owner = self.histories.owner
        named = self.fields["column"] != IGNORED if self.study.long else np.ones(len(owner), bool)
        usable = named & (self.time <= end[owner])
        self.counts[AFTER_THE_END] += np.count_nonzero(named) - np.count_nonzero(usable)
        if not self.piece.labelled and not usable.all():
            left = np.bincount(owner, usable, len(end)) > 0
            usable |= ~left[owner] & (self.time == self.histories.least(self.time)[owner])
        return usable

    def _lay_out(self, end: NDArray[np.float64]) -> tuple[Grid, NDArray[np.float32], NDArray[np.bool_]]:
        """The rows; (series, rows) values as they become known; and (series, rows) where one was sought."""
        usable = self._usable(end)
        kept = slice(None) if usable.all() else np.flatnonzero(usable)
        owner, time = self.histories.owner[kept], self.time[kept]
        columns = {
            i: self.fields[series(name)][kept] for i, name in enumerate(self.names) if series(name) in self.fields
        }
        if self.study.long:
            return self._lay_out_results(owner, time, columns, kept, np.minimum(end, self.piece.as_of))
        grid, rows = Grid.of(owner, time)
        self.counts["rows that repeat a patient and time, merged"] += len(rows) - len(grid)
        matrix = np.full((len(self.names), len(grid)), np.nan, np.float32)
        self._place_columns(matrix, rows, columns)
        return grid, matrix, ~np.isnan(matrix)

    def _lay_out_results(
        self,
        owner: NDArray[np.int64],
        time: NDArray[np.float64],
        columns: dict[int, NDArray[np.float32]],
        kept: Any,
        end: NDArray[np.float64],
    ) -> tuple[Grid, NDArray[np.float32], NDArray[np.bool_]]:
        """A result's test is done at the start of its visit, and its value stands where it became available."""
        assert self.study.long
        value = self.fields["value"][kept]
        sought = ~np.isnan(value)
        index = np.array([self.names.index(name) for name in self.reading.coded] + [0, 0])[self.fields["column"][kept]]
        visit, known = time, time
        if self.study.long.same_visit and self.reading.clock:
            billed = np.flatnonzero(sought & np.isin(index, np.flatnonzero(~self.catalogue.free)))
            draws, rows = Grid.of(owner[billed], time[billed])
            visit = time.copy()
            visit[billed] = draws.visits(self.reading.clock.length(self.study.long.same_visit))[rows]
        arrives = np.isfinite(value)
        if "available" in self.fields:
            known = np.fmax(time, self.fields["available"][kept])
            arrives &= known <= end[owner]
        moments = [visit] if visit is known else [visit, np.where(arrives, known, visit), *([time] if columns else [])]
        grid, rows = Grid.of(np.tile(owner, len(moments)), np.concatenate(moments))
        visit_rows, known_rows, own_rows = (rows.reshape(len(moments), -1)[min(i, len(moments) - 1)] for i in range(3))

        matrix = np.full((len(self.names), len(grid)), np.nan, np.float32)
        self._place(matrix, (index * len(grid) + known_rows)[arrives], value[arrives])
        repeats = np.count_nonzero(arrives) - np.count_nonzero(~np.isnan(matrix))
        self.counts["results that repeat a patient, time and test, merged"] += repeats
        self._place_columns(matrix, own_rows, columns)
        attempted = np.zeros(matrix.shape, bool)
        attempted[list(columns)] = ~np.isnan(matrix[list(columns)])
        attempted.ravel()[(index * len(grid) + visit_rows)[sought]] = True
        return grid, matrix, attempted

    def _place_columns(
        self, matrix: NDArray[np.float32], rows: NDArray[np.int64], columns: dict[int, NDArray[np.float32]]
    ) -> None:
        distinct = len(rows) == matrix.shape[1] and np.bincount(rows).max(initial=0) <= 1
        target = slice(None) if distinct and (rows[1:] > rows[:-1]).all() else rows
        for index, values in columns.items():
            if distinct:
                matrix[index, target] = values
            else:
                filled = np.flatnonzero(~np.isnan(values))
                self._place(matrix, index * matrix.shape[1] + rows[filled], values[filled])

    def _place(self, matrix: NDArray[np.float32], cells: NDArray[np.int64], values: NDArray[np.float32]) -> None:
        """Numbers that differ give their median. Categories have none, so the cell is left without a result."""
        clashes = place(matrix.ravel(), cells, values)
        categorical = [i for i, column in enumerate(self.reading.task.columns) if column.categories]
        if (outcome := self.study.outcome).kind == "state" and not outcome.cuts:
            categorical.append(self.names.index(outcome.column))
        undecided = clashes[np.isin(clashes // max(matrix.shape[1], 1), categorical)] if len(clashes) else clashes
        matrix.ravel()[undecided] = DONE
        self.counts["differing numbers for one patient, time and test, taken as their median"] += len(clashes) - len(
            undecided
        )
        self.counts["differing categories for one patient, time and column, taken as unknown"] += len(undecided)

    def _add_facts(self, grid: Grid, matrix: NDArray[np.float32], attempted: NDArray[np.bool_]) -> None:
        """They stand on every row, as they would in a wide table."""
        for index, name in enumerate(self.names):
            if (values := self.facts.get(series(name))) is not None:
                matrix[index] = values[grid.owner]
                attempted[index] = ~np.isnan(matrix[index])
        if (birth := self._field("birth")) is not None and self.reading.clock and self.reading.clock.seconds:
            lived = grid.time - self.histories.least(birth)[grid.owner]
            years = (lived * self.reading.clock.seconds + 0.75 * DAY) / SECONDS["years"]  # a birthday, leap year or not
            matrix[self.names.index(AGE)] = np.floor(years)

    def _labels(self, grid: Grid, matrix: NDArray[np.float32], course: Course | None) -> NDArray[np.int8]:
        if not self.piece.labelled or not len(grid):
            return np.full(len(grid), UNLABELLED, np.int8)
        outcome, clock = self.study.outcome, self.reading.clock
        if course:
            self.counts["histories whose event has no time, left unlabelled"] += int(course.undated.sum())
        values = matrix[self.names.index(outcome.column) if outcome.column else 0]
        return labels(outcome, grid, values, course, clock.length(outcome.within) if clock and outcome.within else 0)

    def _splits(self) -> NDArray[np.int8]:
        if (splits := self._field("split")) is None:
            return np.full(len(self.histories), Split.TEST, np.int8)
        return np.nan_to_num(self.histories.greatest(splits), nan=NO_SPLIT).astype(np.int8)

    def _groups(self, name: str) -> NDArray[np.object_]:
        """(histories,) as at the first row that says."""
        groups, histories = self._field(subgroup(name)), self.histories
        names = np.array([*self.piece.groups[name], "unknown"], dtype=object)
        if groups is None:
            return names[np.full(len(histories), -1)]
        time = np.where(np.isfinite(groups), self.time, np.nan)
        first = histories.least(np.where(time == histories.least(time)[histories.owner], groups, np.nan))
        return names[np.nan_to_num(first, nan=-1).astype(int)]
