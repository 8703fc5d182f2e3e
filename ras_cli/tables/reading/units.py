"""The units of a long table's results: converted as the study says, and never pooled."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ras_cli.spec.errors import Problem
from ras_cli.tables.cells.categories import is_absent
from ras_cli.tables.cells.text import encoded, text
from ras_cli.tables.reading.faults import Faults


@dataclass
class Units:
    """Those of one column."""

    name: str
    listed: Mapping[str, float | str]
    """Each with its factor, or `ignore`."""
    counts: Counter[str]
    learning: bool
    _met: dict[float, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """Results by unit, apart for codes that have different factors, since those are converted already."""
    _clash: Problem | None = None

    def factors(
        self, rows: NDArray[np.int64], by_code: NDArray[np.float32], column: str, faults: Faults
    ) -> NDArray[np.float32]:
        """What to multiply these rows' values by. NaN leaves one out."""
        positions, distinct = encoded(faults.batch.cells[column].take(rows))
        factors = np.ones(len(distinct), np.float32)
        for position, written in enumerate(text(distinct).to_pylist()):
            unit, these = "" if is_absent(written or "") else written, np.flatnonzero(positions == position)
            factor = self._factor(unit)
            if factor == "ignore":
                self.counts[f"results of {self.name} in {unit or 'no unit'}, left out"] += len(these)
            factors[position] = np.nan if factor == "ignore" else factor or 1
            if self.learning:
                for code_factor, count in zip(*np.unique(by_code[these], return_counts=True), strict=True):
                    self._met[code_factor][unit] += int(count)
                if not self._clash and self._pooled():
                    self._clash = faults.problem(rows[these[0]], column, "", "")
            elif factor is None:
                trained = " or ".join(filter(None, self.listed))
                cause = f"{self.name} is in {unit or 'no unit'}, but was trained in {trained}"
                faults.add(rows[these], column, cause, "Convert it, or add the unit under `columns:` and ingest again")
        return factors[positions]

    def learnt(self) -> Mapping[str, float | str]:
        """The units that a later table may have."""
        return self.listed or {unit: 1.0 for unit in sorted(set().union(*self._met.values())) if unit}

    def problem(self) -> Problem | None:
        """Where results in different units would end up in one column."""
        if not self._clash:
            return None
        units = self._pooled().most_common(8)
        found = ", ".join(f"{unit or 'no unit'} ({count:,})" for unit, count in units)
        example = ", ".join(f'"{unit}": {"ignore" if place else 1}' for place, (unit, _) in enumerate(units))
        remedy = f"Give each a factor or `ignore` in the study: `columns: {{{self.name}: {{units: {{{example}}}}}}}`"
        return replace(self._clash, cause=f"{self.name} comes in {found}", remedy=remedy)

    def _pooled(self) -> Counter[str]:
        for met in self._met.values():
            if None in map(self._factor, met) or (not self.listed and len(met.keys() - {""}) > 1):
                return met
        return Counter()

    def _factor(self, unit: str) -> float | str | None:
        """None for a unit that is not listed. A result without one is taken to be like the others, if they agree."""
        if not self.listed or unit in self.listed:
            return self.listed.get(unit, 1.0)
        agreed = set(self.listed.values())
        return agreed.pop() if not unit and len(agreed) == 1 else None
