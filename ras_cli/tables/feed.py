"""Further tables, read as the ingested one was: to be scored piece by piece, or to be evaluated whole."""

from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
import pyarrow as pa

from ras_cli.core.progress import Progress, silent
from ras_cli.spec.errors import InvalidInput, Problem
from ras_cli.spec.reading import Reading
from ras_cli.tables.assembly.piece import Chunk, Piece
from ras_cli.tables.assembly.whole import whole
from ras_cli.tables.drift import Sampler
from ras_cli.tables.extract import open_extract
from ras_cli.tables.files.table import Table
from ras_cli.tables.names import did_you_mean, some
from ras_cli.tables.reading.plan import series, stored_plan, subgroup
from ras_cli.tables.reading.scan import CROWD, Scan
from ras_cli.tables.source import Source
from ras_cli.tables.tally import told

__all__ = ["Chunk", "Feed", "Piece", "read_labelled"]

_ENDINGS = ("event", "event_at", "exit", "exit_at")


class Feed(ExitStack):
    """The whole source is read and checked at once, so a broken one is refused before anything is scored."""

    def __init__(
        self,
        source: Source,
        reading: Reading,
        *,
        as_of: float | None = None,
        allow_missing: bool = False,
        skip_invalid: bool = False,
        labelled: bool = False,
        progress: Progress = silent,
    ) -> None:
        super().__init__()
        self._reading, self._allow_missing, self._labelled = reading, allow_missing, labelled
        self._as_of = np.inf if as_of is None else as_of
        self.notes: list[str] = []
        self._extract, self._plan = open_extract(source), stored_plan(reading, labelled)
        self._check_columns()
        fields, sampler = self._plan.fields, Sampler(reading)
        self._keys = [
            key for key in fields if key not in self._plan.computed and self._extract.holder(fields[key].column)
        ]
        with ExitStack() as until_checked:
            self._scan = until_checked.enter_context(Scan(self._extract, self._plan, skip_invalid))
            self._scan.run(self._keys, progress, sampler.watch)
            self.patients, self.rows = int(np.count_nonzero(self._scan.rows)), int(self._scan.rows.sum())
            self._distrusted = self._in_other_units(sampler)
            self._check_results()
            self.push(until_checked.pop_all())
        self.notes += told(self._scan.parser.counts)
        self.rejects: pa.Table = self._scan.rejects
        """patient, file, line, column, cause"""

    def pieces(self) -> Iterator[Piece]:
        """At least one, with whole patients in order of first appearance."""
        fields = {key: self._plan.fields[key] for key in self._keys}
        groups = {about.column: about.levels.names for key, about in fields.items() if key == subgroup(about.column)}
        for rows, facts in self._scan.pieces():
            yield Piece(self._reading, rows, facts, self._as_of, self._labelled, groups, self._distrusted)

    def _check_columns(self) -> None:
        """A column that is absent is refused, unless the job can do without it."""
        reading, extract = self._reading, self._extract
        problems = [self._absent(name, extract.rows) for name in reading.study.structure if extract.rows.lacking(name)]
        problems += [
            self._absent(str(reading.study.id), table)
            for table in extract.facts
            if table.lacking(str(reading.study.id))
        ]
        excusable = {"birth", *(series(c.name) for c in reading.task.columns if c.name not in reading.unless.values())}
        for key, about in self._plan.fields.items():
            name, table = about.column, extract.holder(about.column)
            if key in self._plan.computed or key == subgroup(name) or name in reading.study.structure:
                continue
            if table and (name in reading.partial or not table.lacking(name)):
                continue
            if key in _ENDINGS and not self._labelled:
                self.notes.append(f"there is no column {name}, which says whose follow-up has ended")
            elif key in excusable and self._allow_missing:
                self.notes.append(f"there is no column {name}, so it is taken as not measured")
            else:
                problems.append(self._absent(name, table or extract.rows, excusable=key in excusable))
        if problems:
            raise InvalidInput(*dict.fromkeys(problems[:20]))
        self.notes = list(dict.fromkeys(self.notes))

    def _absent(self, name: str, table: Table, excusable: bool = False) -> Problem:
        spare = set(table.names) - {about.column for about in self._plan.fields.values()}
        remedy = "Add it, or pass --allow-missing to score without it" if excusable else "Add it"
        hint = did_you_mean(name, sorted(spare), "")
        remedy = f"{hint}. {remedy}" if hint else remedy
        return table.problem("the trained column is missing", remedy, name, table.lacking(name))

    def _in_other_units(self, sampler: Sampler) -> tuple[str, ...]:
        drift, remedy = (
            sampler.drift(),
            "Convert it to the unit of training, or pass --allow-missing to score without it",
        )
        problems = [
            (self._extract.holder(name) or self._extract.rows).problem(
                f"it seems to be in another unit: {sign}", remedy, name
            )
            for name, sign in drift.other_unit.items()
        ]
        if problems and not self._allow_missing:
            raise InvalidInput(*problems)
        self.notes += [f"{name} is taken as missing, since {sign}" for name, sign in drift.other_unit.items()]
        self.notes += drift.notes
        return tuple(drift.other_unit)

    def _check_results(self) -> None:
        """A feed may well lack a test. A long one with a crowd of patients and none of the codes is another feed."""
        parser, long = self._scan.parser, self._reading.study.long
        if self.patients < CROWD:
            return
        if long and parser.results and not parser.results.found and not self._allow_missing:
            remedy = "Check that the codes have not changed, or pass --allow-missing"
            raise InvalidInput(self._extract.rows.problem("no row has a trained code", remedy, long.name))
        read = [name for name in self._reading.profiles if name in self._reading.coded or series(name) in self._keys]
        if empty := [name for name in read if not parser.values.filled[name]]:
            self.notes.append(f"no patient has a value of {some(empty)}")

    def whole(self) -> Chunk:
        chunk = whole(self.pieces())
        if not len(chunk.cohort):
            raise InvalidInput(self._extract.rows.problem("the table has no row that can be used", "Check the export"))
        return Chunk(chunk.cohort, self._scan.parser.counts + chunk.counts)


def read_labelled(source: Source, reading: Reading, progress: Progress = silent) -> Chunk:
    """Another cohort with its outcome, all of it in the test split."""
    with Feed(source, reading, labelled=True, progress=progress) as feed:
        return feed.whole()
