"""Batches of raw cells as batches of parsed rows: ids as text, and every field as floats under its key."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ras_cli.spec import limits
from ras_cli.spec.errors import InvalidInput
from ras_cli.spec.layouts import Layout
from ras_cli.tables.cells.numbers import Mark, decimal_mark, either_way
from ras_cli.tables.cells.text import flags, holds, text, where
from ras_cli.tables.files.table import Batch, Table
from ras_cli.tables.reading.faults import Faults
from ras_cli.tables.reading.moments import TimeReader
from ras_cli.tables.reading.plan import Plan
from ras_cli.tables.reading.results import IGNORED, ResultReader
from ras_cli.tables.reading.values import Cells, ValueReader


@dataclass(frozen=True)
class Parsed:
    rows: pa.RecordBatch
    """`patient`, `episode`, the fields, and for a long table `column` and `value`."""
    kept: NDArray[np.bool_]
    """(rows,) false for those that say nothing."""
    faults: Faults


class Parser:
    def __init__(self, plan: Plan, layout: Layout) -> None:
        self.plan, self._layout = plan, layout
        self.counts: Counter[str] = Counter()
        self.guesses: dict[str, str] = {}
        self.values = ValueReader(plan, self.counts, self.guesses)
        self.results = ResultReader(long, plan, self.values, layout) if (long := plan.study.long) else None
        self._times = TimeReader(plan, self.guesses)
        self._marks: dict[str, Mark | None] = defaultdict(lambda: plan.study.decimal)
        """By delimiter, since files from different programs may differ."""

    def parse(self, table: Table, keys: list[str], main: bool) -> Iterator[Parsed]:
        """These fields of the table of rows over time, or else of a table of facts."""
        study, results = self.plan.study, self.results if main else None
        ids = {
            role: name for role, name in (("patient", study.id), ("episode", study.episode)) if name and table.has(name)
        }
        names = [*ids.values(), *(self.plan.fields[key].column for key in keys), *(results.columns if results else ())]
        for batch in table.batches(names):
            yield self._parse(batch, table, ids, keys, results)

    def _parse(
        self, batch: Batch, table: Table, ids: dict[str, str], keys: list[str], results: ResultReader | None
    ) -> Parsed:
        faults, everywhere = Faults(batch), np.arange(len(batch))
        for cause in set(batch.broken.values()):
            rows = np.array([row for row, why in batch.broken.items() if why == cause])
            faults.add(rows, None, cause, "Mend the row, and quote any cell that holds the delimiter")
        parsed = {role: _ids(batch, name, faults) for role, name in ids.items()}
        kept = _filled(batch, parsed["patient"], ids["patient"], faults)
        mark = self._mark(batch, keys, faults)
        for key in sorted(keys, key=lambda key: key != "time"):
            about = self.plan.fields[key]
            cells = Cells(batch.cells[about.column], everywhere, mark, faults)
            parsed[key] = (
                self._times.read(key, cells, table) if about.kind == "time" else self.values.read(about, cells)
            )
        used = kept
        if results:
            parsed["column"], factors = results.classify(batch)
            parsed["value"] = results.read(parsed["column"], factors, mark, faults)
            kept = kept & ~results.facts(batch) if self._layout.fact_codes else kept
            used = kept & (parsed["column"] != IGNORED)
        if "time" in parsed:
            timeless = np.isnan(parsed["time"])
            remedy = "Fill it in, or remove the row"
            faults.add(np.flatnonzero(used & timeless), self.plan.study.time, "the row has no time", remedy)
            kept = kept & np.isfinite(parsed["time"])
        if "episode" in parsed and parsed["episode"].null_count:
            outside = flags(parsed["episode"].is_null())
            self.counts[f"rows with no {ids['episode']}, left out"] += int((used & outside).sum())
            kept = kept & ~outside
        return Parsed(pa.record_batch(parsed), kept, faults)

    def _mark(self, batch: Batch, keys: list[str], faults: Faults) -> Mark:
        """The decimal mark: as the study says, else as the numbers show, else as it was at ingest."""
        delimiter, plan = batch.parts[0].delimiter, self.plan
        if mark := self._marks[delimiter]:
            return mark
        dated = plan.clock and plan.clock.kind != "number"
        kinds = ("number", None) if dated else ("number", "time", None)
        names = [plan.fields[key].column for key in keys if plan.fields[key].kind in kinds]
        if plan.study.long and plan.study.long.value in batch.cells:
            names.append(plan.study.long.value)
        if mark := decimal_mark((batch.cells[name] for name in names), delimiter):
            self._marks[delimiter] = mark
            if mark == "comma":
                self.guesses["decimal"] = "numbers have a decimal comma"
            if plan.learning and (mark == "comma" or delimiter != ","):
                plan.decimal = plan.decimal or mark
            return mark
        for name in names if delimiter != "," or plan.decimal == "comma" else ():
            if len(rows := either_way(batch.cells[name])) and (not plan.decimal or plan.learning):
                cause = "the comma or point could be a decimal mark or could group thousands"
                remedy = "Set `decimal: comma` or `decimal: point` in the study and ingest"
                raise InvalidInput(faults.problem(rows[0], name, cause, remedy))
        return plan.decimal or "point"


def _ids(batch: Batch, name: str, faults: Faults) -> pa.Array:
    ids = text(batch.cells[name])
    if holds(ids, name[1:].encode()) or holds(ids, name[1:].swapcase().encode()):
        again = pc.equal(pc.utf8_lower(pc.utf8_ltrim(ids, '\ufeff"')), name.lower())
        faults.add(where(again), None, "the header appears again", "Remove it, or give the files one by one")
    if holds(ids, b"otal") or holds(ids, b"OTAL"):
        totals = pc.match_substring_regex(ids, r"^(grand |sub)?totals?:?$", ignore_case=True)
        faults.add(where(totals), None, "this is a row of totals", "Remove it")
    if holds(ids, b"E+"):
        rounded = where(pc.match_substring_regex(ids, r"^\d[.,]\d+E\+\d+$"))
        faults.add(rounded, name, "a spreadsheet has rounded the id", "Export the table again with ids as text")
    if (pc.max(pc.binary_length(ids)).as_py() or 0) > limits.NAME_LENGTH:
        long = pc.greater(pc.utf8_length(ids), limits.NAME_LENGTH)
        faults.add(where(long), name, f"the id is over {limits.NAME_LENGTH} characters long", "Check the column")
    return ids


def _filled(batch: Batch, patients: pa.Array, name: str, faults: Faults) -> NDArray[np.bool_]:
    """(rows,) those with an id. One without is a fault, unless it is empty."""
    nameless = where(patients.is_null()) if patients.null_count else np.empty(0, np.int64)
    if len(nameless):
        says = np.any([flags(text(cells.take(nameless)).is_valid()) for cells in batch.cells.values()], axis=0)
        faults.add(nameless[says], name, "the row has no id", "Fill it in, or remove the row")
    kept = np.ones(len(batch), bool)
    kept[nameless] = False
    return kept
