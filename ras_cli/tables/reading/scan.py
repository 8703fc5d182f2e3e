"""One pass over an extract that finds every fault, so that nothing is scored or stored from a broken one."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ras_cli.core.progress import Progress
from ras_cli.spec import limits
from ras_cli.spec.errors import InvalidInput
from ras_cli.tables.cells.text import joined_ids
from ras_cli.tables.extract import Extract
from ras_cli.tables.files.table import Table
from ras_cli.tables.reading.faults import REJECTS
from ras_cli.tables.reading.parser import Parsed, Parser
from ras_cli.tables.reading.plan import Plan
from ras_cli.tables.reading.spool import Ranks, Spool

CROWD = 20
"""Patients. What holds for so many at once is a fault of the table, and no longer illness or chance."""
PIECE_ROWS = 250_000
_PIECE_CELLS = 12_000_000
_PACE = 3_000_000
"""The length of a stream is not known, so progress shows half done at this many rows, and slows from there."""


class Scan(ExitStack):
    """Leaving it as a context removes the rows that it set aside."""

    def __init__(self, extract: Extract, plan: Plan, skip_invalid: bool = False) -> None:
        super().__init__()
        self.extract, self.plan, self._skip_invalid = extract, plan, skip_invalid
        self.parser = Parser(plan, extract.layout)
        self.rows = np.zeros(0, np.int64)
        """By rank, each patient's rows."""
        self._rejects = [REJECTS.empty_table()]
        self._rejected = [np.empty(0, np.int32)]
        self._splits = np.zeros(0, np.float32)
        self._joined = 0
        self._ranks = Ranks()
        self._spools: list[Spool] = []

    @property
    def rejects(self) -> pa.Table:
        return pa.concat_tables(self._rejects)

    def run(self, keys: list[str], progress: Progress, watch: Callable[[pa.RecordBatch], None] | None = None) -> None:
        """Read these fields, each from the first table that has it, and show `watch` every batch of parsed rows."""
        holders = {key: self.extract.holder(self.plan.fields[key].column) for key in keys}
        for table in self.extract.tables:
            own = [key for key in keys if holders[key] is table]
            if table is self.extract.rows or own:
                self._spools.append(spool := Spool())
                self.callback(spool.close)
                for rows in self._checked(table, own):
                    spool.add(rows)
                    progress("Reading", 1 - _PACE / (_PACE + self.rows.sum()))
                    if watch:
                        watch(rows)
                spool.finish()
                if table is self.extract.patients:
                    self._check_join(table)
        progress("Reading", 1)
        results = self.parser.results
        if problems := [*self.parser.values.wordy_columns(), *(results.pooled_units() if results else ())]:
            raise InvalidInput(*problems)

    def pieces(self) -> Iterator[tuple[pa.RecordBatch, list[pa.RecordBatch]]]:
        """The rows and the facts of whole patients, in order of first appearance. There is at least one."""
        ends, rejected = np.cumsum(self.rows), np.concatenate(self._rejected)
        size = min(PIECE_ROWS, _PIECE_CELLS // len(self.plan.fields))
        cuts = np.unique([0, *np.searchsorted(ends, np.arange(size, self.rows.sum(), size)) + 1, len(ends)])
        for low, high in pairwise(cuts) if len(ends) else [(0, 0)]:
            rows, *facts = (spool.between(low, high) for spool in self._spools)
            yield rows.filter(~np.isin(rows["rank"].to_numpy(), rejected)) if len(rejected) else rows, facts

    def _checked(self, table: Table, keys: list[str]) -> Iterator[pa.RecordBatch]:
        study, main, seen = self.plan.study, table is self.extract.rows, Ranks()
        for parsed in self.parser.parse(table, keys, main):
            kept = np.flatnonzero(parsed.kept)
            rows = parsed.rows if len(kept) == len(parsed.rows) else parsed.rows.take(kept)
            ranks = self._ranks.of(rows["patient"])
            if main:
                self._count(parsed, kept, ranks)
            if table is self.extract.patients:
                self._joined += int(np.count_nonzero(ranks < len(self.rows)))
                self._check_single(parsed, kept[seen.repeated(joined_ids(rows))], "Give --patients one row per patient")
            elif main and not study.time and not study.long:
                remedy = "Name the time column with --time or `time:`; one-visit diagnosis takes one row per patient"
                self._check_single(parsed, kept[seen.repeated(joined_ids(rows))], remedy)
            if "split" in keys:
                self._check_splits(parsed, kept, ranks, rows["split"].to_numpy())
            if parsed.faults.found:
                self._reject(parsed)
            yield rows.append_column("rank", pa.array(ranks))

    def _reject(self, parsed: Parsed) -> None:
        if not self._skip_invalid:
            raise parsed.faults.refusal()
        self._rejects.append(rejects := parsed.faults.rejects(parsed.rows["patient"]))
        self._rejected.append(self._ranks.of(rejects["patient"].combine_chunks().drop_null()))

    def _check_single(self, parsed: Parsed, repeated: NDArray[np.int64], remedy: str) -> None:
        parsed.faults.add(repeated, self.plan.study.id, "the id is on an earlier row too", remedy)

    def _check_join(self, table: Table) -> None:
        """A table of patients may lack some, as a list of deaths does. One that lacks a whole crowd has other ids."""
        patients = int(np.count_nonzero(self.rows))
        if not self._joined and patients >= CROWD:
            cause, remedy = "no id in it is in the main table", "Write the ids the same way in both, zeros and all"
            raise InvalidInput(table.problem(cause, remedy, self.plan.study.id))
        self.parser.counts[f"patients who are not in {table.parts[0].name}"] = max(patients - self._joined, 0)

    def _count(self, parsed: Parsed, kept: NDArray[np.int64], ranks: NDArray[np.int32]) -> None:
        self.rows = _grown(self.rows, len(self._ranks), 0)
        np.add.at(self.rows, ranks, 1)
        over = np.flatnonzero(self.rows[ranks] > limits.ROWS_PER_PATIENT)
        cause = f"this row's patient has more than {limits.ROWS_PER_PATIENT:,} rows"
        firsts = over[np.unique(ranks[over], return_index=True)[1]]
        parsed.faults.add(kept[firsts], self.plan.study.id, cause, "Check that this column is the id")

    def _check_splits(
        self, parsed: Parsed, kept: NDArray[np.int64], ranks: NDArray[np.int32], splits: NDArray[np.float32]
    ) -> None:
        self._splits = _grown(self._splits, len(self._ranks), np.nan)
        earlier = self._splits[ranks]
        self._splits[ranks[splits >= 0][::-1]] = splits[splits >= 0][::-1]
        differs = np.abs(np.where(np.isnan(earlier), self._splits[ranks], earlier) - splits) > 0
        cause, remedy = "the patient is in another split on an earlier row", "Split by patient, or remove `split:`"
        parsed.faults.add(kept[differs & (splits >= 0)], self.plan.study.split, cause, remedy)


def _grown(array: NDArray[Any], length: int, fill: float) -> NDArray[Any]:
    return np.concatenate([array, np.full(length - len(array), fill, array.dtype)]) if length > len(array) else array
