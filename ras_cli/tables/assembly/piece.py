"""The parsed rows of some patients, and the one way from them to a `Cohort`, for training and for scoring alike."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ras_cli.core.catalogue import Catalogue
from ras_cli.core.cohort import UNLABELLED, Cohort, Split
from ras_cli.spec.clock import DAY
from ras_cli.spec.reading import Reading
from ras_cli.tables.assembly.outcomes import Course, labels
from ras_cli.tables.assembly.records import Records
from ras_cli.tables.assembly.sheet import Kept, Sheet, long_sheet, wide_sheet
from ras_cli.tables.cells.numbers import DONE
from ras_cli.tables.reading.plan import AGE, subgroup
from ras_cli.tables.reading.results import IGNORED

NO_SPLIT = -1
AFTER_THE_END = "rows after the event or an exit, left out"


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
        reading, task, clock = self.reading, self.reading.task, self.reading.clock
        counts: Counter[str] = Counter()
        records = Records(self.rows, self.facts, clock, self.as_of)
        course = Course.of(records, reading.study, clock, self.as_of)
        sheet = self._sheet(records, course, counts)
        grid, columns = sheet.grid, len(task.columns)
        present = grid.owner[grid.first]
        counts["histories without a row that can be used, left out"] += len(records) - len(present)
        if self.labelled:
            counts["histories whose event has no time, left unlabelled"] += int(course.undated.sum())
        ids = {
            role: records.ids[role].take(present).to_numpy(zero_copy_only=False) for role in records.ids.schema.names
        }
        values = np.ascontiguousarray(sheet.values[:columns].T)
        cohort = Cohort(
            patients=ids["patient"],
            offsets=np.append(np.flatnonzero(grid.first), len(grid)),
            time=grid.time,
            values=np.where(values == DONE, np.nan, values),
            done=Catalogue(task).done(sheet.sought[:columns].T),
            barred=_barred(sheet, reading),
            labels=labels(sheet, course, reading) if self.labelled else np.full(len(grid), UNLABELLED, np.int8),
            split=_splits(records)[present],
            ended=np.isfinite(course.end[present]),
            episodes=ids.get("episode"),
            subgroups={name: _groups(records, name, levels)[present] for name, levels in self.groups.items()},
        )
        return Chunk(cohort, counts)

    def _sheet(self, records: Records, course: Course, counts: Counter[str]) -> Sheet:
        reading, kept = self.reading, self._kept(records, course, counts)
        if reading.study.long:
            sheet = long_sheet(records, kept, np.minimum(course.end, self.as_of), reading, counts)
        else:
            sheet = wide_sheet(records, kept, reading, counts)
        if (birth := records.field("birth")) is not None and reading.clock and (unit := reading.clock.seconds):
            now, born = sheet.grid.time, records.least(birth)[sheet.grid.owner]
            sheet.fill(AGE, (_calendar(now * unit) - _calendar(born * unit)) // 1)
        for name in self.distrusted:
            sheet[name][:] = np.nan
        return sheet

    def _kept(self, records: Records, course: Course, counts: Counter[str]) -> Kept:
        """The rows with a named result, up to the end. A patient being scored always keeps the first."""
        named = records.fields["column"] != IGNORED if self.reading.study.long else True
        after = named & (records.time > course.end[records.owner])
        counts[AFTER_THE_END] += int(after.sum())
        if (kept := named & ~after).all():
            return slice(None)
        if not self.labelled:
            kept |= records.time == np.where(records.any(kept), np.nan, records.least(records.time))[records.owner]
        return np.flatnonzero(kept)


def _calendar(seconds: NDArray[np.float64]) -> NDArray[np.float64]:
    """Years, with each day of the calendar at the same fraction of every year, so that age steps on a birthday."""
    day = np.nan_to_num(seconds // DAY).astype("M8[D]")
    month = day.astype("M8[M]")
    year, months = np.divmod(month.astype(int), 12)
    return np.where(np.isnan(seconds), np.nan, year + (32 * months + (day - month).astype(int)) / 512)


def _barred(sheet: Sheet, reading: Reading) -> NDArray[np.bool_]:
    barred = np.zeros((len(sheet.grid), len(reading.task.tests)), bool)
    for position, test in enumerate(reading.task.tests):
        if test in reading.unless:
            barred[:, position] = sheet.grid.carried(sheet[reading.unless[test]]) > 0
    return barred


def _splits(records: Records) -> NDArray[np.int8]:
    if (splits := records.field("split")) is None:
        return np.full(len(records), Split.TEST, np.int8)
    return np.nan_to_num(records.greatest(splits), nan=NO_SPLIT).astype(np.int8)


def _groups(records: Records, name: str, levels: list[str]) -> NDArray[np.object_]:
    """(histories,) as at the first row that says."""
    codes = np.asarray(records.field(subgroup(name)))
    time = np.where(np.isfinite(codes), records.time, np.nan)
    first = records.least(np.where(time == records.least(time)[records.owner], codes, np.nan))
    return np.array([*levels, "unknown"], dtype=object)[np.nan_to_num(first, nan=-1).astype(int)]
