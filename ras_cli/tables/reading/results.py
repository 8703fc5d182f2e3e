"""The rows of a long table: which column each result belongs to, and its value in that column's unit."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ras_cli.spec.errors import Problem
from ras_cli.spec.layouts import Layout
from ras_cli.spec.study import Feeds, Long
from ras_cli.tables.cells.categories import is_absent, plain
from ras_cli.tables.cells.numbers import DONE, Mark
from ras_cli.tables.cells.text import each_distinct, encoded, flags, text
from ras_cli.tables.files.part import folded
from ras_cli.tables.files.table import Batch
from ras_cli.tables.reading.faults import Faults
from ras_cli.tables.reading.plan import Plan
from ras_cli.tables.reading.values import Cells, ValueReader

IGNORED = -1
"""In place of a column: a code that is named nowhere."""
NAMELESS = -2
"""A row with no code, which asks for a forecast."""
_MOST_CODES_KEPT = 100_000


class ResultReader:
    def __init__(self, long: Long, plan: Plan, values: ValueReader, layout: Layout) -> None:
        self._long, self._plan, self._values, self._layout = long, plan, values, layout
        self.codes: Counter[str] = Counter()
        """Rows by code, used or not."""
        self.found: set[str] = set()
        """The columns that some row gave."""
        self._units: dict[tuple[str, float], Counter[str]] = defaultdict(Counter)
        """Rows by unit, for each column and factor of its codes."""
        self._first_unlisted: dict[str, Problem] = {}

    @property
    def columns(self) -> list[str]:
        """Of the table."""
        long = self._long
        return [name for name in (long.name, long.value, long.text, long.operator, long.unit) if name]

    @cached_property
    def _feeds(self) -> list[Feeds]:
        return [self._plan.study.columns.get(name, Feeds()) for name in self._plan.coded]

    @cached_property
    def _targets(self) -> dict[str, tuple[int, float]]:
        """By code, the position of its column and its factor. An exact spelling wins over one in another case."""
        exact = {
            code: (position, factor)
            for position, (name, feeds) in enumerate(zip(self._plan.coded, self._feeds, strict=True))
            for code, factor in (feeds.codes or {name: 1.0}).items()
        }
        return {folded(code): target for code, target in exact.items()} | exact

    def classify(self, batch: Batch) -> tuple[NDArray[np.int16], NDArray[np.float32]]:
        """(rows,) the position of each one's column in `plan.coded`, and the factor of its code."""
        positions, distinct = encoded(batch.cells[self._long.name])
        codes = text(distinct).to_pylist()
        if len(self.codes) < _MOST_CODES_KEPT:
            self.codes.update({code: int(n) for code, n in zip(codes, np.bincount(positions), strict=True) if code})
        targets = np.array([self._target(code) for code in codes]).reshape(-1, 2)
        return targets[:, 0].astype(np.int16)[positions], targets[:, 1].astype(np.float32)[positions]

    def _target(self, code: str | None) -> tuple[int, float]:
        if code is None:
            return NAMELESS, 1
        return self._targets.get(code) or self._targets.get(folded(plain(code))) or (IGNORED, 1)

    def is_named(self, code: str) -> bool:
        return self._target(code)[0] != IGNORED

    def facts(self, batch: Batch) -> NDArray[np.bool_]:
        """(rows,) those that are a birth or a death, which are read as facts and start no history."""
        codes = tuple(self._layout.fact_codes)
        return each_distinct(batch.cells[self._long.name], lambda code: code.startswith(codes), bool)

    def read(
        self, columns: NDArray[np.int16], factors: NDArray[np.float32], mark: Mark, faults: Faults
    ) -> NDArray[np.float32]:
        """(rows,) the values."""
        long, cells = self._long, faults.batch.cells
        values = np.full(len(columns), np.nan, np.float32)
        order = np.argsort(columns, kind="stable")
        bounds = np.searchsorted(columns[order], np.arange(len(self._plan.coded) + 1))
        units = encoded(cells[long.unit]) if long.unit else None
        for position in np.flatnonzero(np.diff(bounds)).tolist():
            rows, name = order[bounds[position] : bounds[position + 1]], self._plan.coded[position]
            self.found.add(name)
            read = self._read_column(name, Cells(cells[long.value].take(rows), rows, mark, faults))
            if self._plan.field_of(name).kind == "number":
                read = read * factors[rows]
                if units:
                    read *= self._unit_factors(position, rows, np.isfinite(read), units, factors, faults)
            values[rows] = read
        return values

    def _read_column(self, name: str, cells: Cells) -> NDArray[np.float32]:
        long, about, batch = self._long, self._plan.field_of(name), cells.faults.batch
        values = self._values.read(about, cells)
        blank = np.flatnonzero(flags(cells.array.is_null(nan_is_null=True)) | ~np.isfinite(values))
        blank = blank[each_distinct(cells.array.take(blank), is_absent, bool)] if len(blank) else blank
        if long.text and len(blank):
            written = batch.cells[long.text].take(cells.rows[blank])
            values = values.copy()
            values[blank] = self._values.read(about, replace(cells, array=written, rows=cells.rows[blank]))
        if self._layout.every_row_done and len(blank):
            values = values.copy()
            values[blank[np.isnan(values[blank])]] = DONE
        if long.operator:
            bounds = pc.match_substring_regex(text(batch.cells[long.operator].take(cells.rows)), "[<>]")
            self._values.count_bounds(name, int(flags(bounds).sum()))
        return values

    def _unit_factors(
        self,
        position: int,
        rows: NDArray[np.int64],
        measured: NDArray[np.bool_],
        units: tuple[NDArray[np.int32], pa.Array],
        factors: NDArray[np.float32],
        faults: Faults,
    ) -> NDArray[np.float32]:
        """(rows,) what to multiply by: NaN leaves a result out. Units are counted, and unlisted ones are faults."""
        name, listed = self._plan.coded[position], self._feeds[position].units
        positions, result = units[0][rows], np.ones(len(rows), np.float32)
        for index in np.flatnonzero(np.bincount(positions[measured])):
            unit, these = text(units[1].slice(index, 1))[0].as_py() or "", measured & (positions == index)
            unit = "" if is_absent(unit) else unit
            factor = _factor(unit, listed)
            if factor == "ignore":
                self._values.counts[f"results of {name} in {unit or 'no unit'}, left out"] += int(these.sum())
            result[these] = np.nan if factor == "ignore" else factor or 1
            if self._plan.learning:
                for by_code, count in zip(*np.unique(factors[rows[these]], return_counts=True), strict=True):
                    self._units[name, by_code][unit] += int(count)
                if factor is None or (unit and not listed and len(self._named_units(name)) > 1):
                    self._first_unlisted.setdefault(name, faults.problem(rows[these][0], self._long.unit, "", ""))
            elif factor is None:
                cause = f"{name} is in {unit or 'no unit'}, but was trained in {' or '.join(filter(None, listed))}"
                remedy = "Convert it, or add the unit under `columns:` in the study and ingest again"
                faults.add(rows[these], self._long.unit, cause, remedy)
        return result

    def _named_units(self, name: str) -> list[str]:
        return sorted({unit for (column, _), units in self._units.items() if column == name for unit in units if unit})

    def learnt(self) -> dict[str, Feeds]:
        """Each column's codes and units, as a later table must have them."""
        return {
            name: feeds.model_copy(update={"units": feeds.units or dict.fromkeys(self._named_units(name), 1.0)})
            for name, feeds in zip(self._plan.coded, self._feeds, strict=True)
        }

    def pooled_units(self) -> list[Problem]:
        """Where results in different units would end up in one column."""
        problems = {}
        for (name, _), units in self._units.items():
            listed = self._feeds[self._plan.coded.index(name)].units
            if any(_factor(unit, listed) is None for unit in units) or (not listed and len(units.keys() - {""}) > 1):
                found = ", ".join(f"{unit or 'no unit'} ({count:,})" for unit, count in units.most_common(12))
                first, *others = (f'"{unit}"' for unit, _ in units.most_common(4))
                example = ", ".join([f"{first}: 1", *(f"{unit}: ignore" for unit in others)])
                remedy = f"Give each a factor or `ignore` in the study: `columns: {{{name}: {{units: {{{example}}}}}}}`"
                problems[name] = replace(self._first_unlisted[name], cause=f"{name} comes in {found}", remedy=remedy)
        return list(problems.values())


def _factor(unit: str, listed: Mapping[str, float | str]) -> float | str | None:
    """None for a unit that is not listed. A result without a unit is taken to be like the others, if they all agree."""
    if not listed or unit in listed:
        return listed.get(unit, 1.0)
    agreed = set(listed.values())
    return agreed.pop() if not unit and len(agreed) == 1 else None
