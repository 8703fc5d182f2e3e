"""The rows of a long table: which column each result belongs to, and its value in that column's unit."""

from collections import Counter
from dataclasses import replace

import numpy as np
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
from ras_cli.tables.reading.units import Units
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
        self._feeds = {name: plan.study.columns.get(name, Feeds()) for name in plan.coded}
        self._units = {
            name: Units(name, feeds.units, values.counts, plan.learning) for name, feeds in self._feeds.items()
        }
        exact = {
            code: (position, factor)
            for position, (name, feeds) in enumerate(self._feeds.items())
            for code, factor in (feeds.codes or {name: 1.0}).items()
        }
        self._exact, self._loose = exact, {folded(code): target for code, target in exact.items()}
        """By code, the position of its column and its factor."""

    @property
    def columns(self) -> list[str]:
        """Of the table."""
        long = self._long
        return [name for name in (long.name, long.value, long.text, long.operator, long.unit) if name]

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
        if target := self._exact.get(code) or self._exact.get(plain(code)):
            return target
        if target := self._loose.get(folded(code)):
            self._values.guesses[f"code {code}"] = f"code {code} is {self._plan.coded[target[0]]}, in another case"
        return target or (IGNORED, 1)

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
        for position in np.flatnonzero(np.diff(bounds)).tolist():
            rows, name = order[bounds[position] : bounds[position + 1]], self._plan.coded[position]
            self.found.add(name)
            read = self._read_column(name, Cells(cells[long.value].take(rows), rows, mark, faults))
            if self._plan.field_of(name).kind == "number":
                read = read * factors[rows]
                if long.unit:
                    measured = rows[known := np.isfinite(read)]
                    read[known] *= self._units[name].factors(measured, factors[measured], long.unit, faults)
            values[rows] = read
        return values

    def _read_column(self, name: str, cells: Cells) -> NDArray[np.float32]:
        long, about, raw = self._long, self._plan.field_of(name), cells.faults.batch.cells
        values = self._values.read(about, cells).copy()
        if (long.text or self._layout.every_row_done) and len(blank := np.flatnonzero(np.isnan(values))):
            blank = blank[each_distinct(cells.array.take(blank), is_absent, bool)]  # a missing code stays missing
            if long.text:
                written = replace(cells, array=raw[long.text].take(cells.rows[blank]), rows=cells.rows[blank])
                values[blank] = self._values.read(about, written)
            if self._layout.every_row_done:
                values[blank[np.isnan(values[blank])]] = DONE
        if long.operator:
            bounds = pc.match_substring_regex(text(raw[long.operator].take(cells.rows)), "[<>]")
            self._values.count_bounds(name, int(flags(bounds).sum()))
        return values

    def learnt(self) -> dict[str, Feeds]:
        """Each column's codes and units, as a later table must have them."""
        return {
            name: feeds.model_copy(update={"units": self._units[name].learnt()}) for name, feeds in self._feeds.items()
        }

    def pooled_units(self) -> list[Problem]:
        return [problem for units in self._units.values() if (problem := units.problem())]
