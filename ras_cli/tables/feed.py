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
from ras_cli.tables.names import did_you_mean, some
from ras_cli.tables.reading.plan import AGE, series, stored_plan, subgroup
from ras_cli.tables.reading.scan import Scan
from ras_cli.tables.source import Source
from ras_cli.tables.tally import told

__all__ = ["Chunk", "Feed", "Piece", "read_labelled"]

_ENDINGS = ("event", "event_at", "exit", "exit_at")
_MANY_PATIENTS = 20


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
        keys, sampler = self._keys(), Sampler(reading)
        with ExitStack() as until_checked:
            self._scan = until_checked.enter_context(Scan(self._extract, self._plan, skip_invalid))
            self._scan.run(keys, progress, sampler.watch)
            self.patients, self.rows = int(np.count_nonzero(self._scan.rows)), int(self._scan.rows.sum())
            self._distrusted = self._in_other_units(sampler)
            self._check_codes()
            self.push(until_checked.pop_all())
        self.notes += told(self._scan.parser.counts)
        self.rejects: pa.Table = self._scan.rejects
        """patient, file, line, column, cause"""

    def pieces(self) -> Iterator[Piece]:
        """At least one, with whole patients in order of first appearance."""
        fields = self._plan.fields
        groups = {
            name: fields[subgroup(name)].levels.names for name in self._reading.study.subgroups if self._has_group(name)
        }
        for rows, facts in self._scan.pieces():
            yield Piece(self._reading, rows, facts, self._as_of, self._labelled, groups, self._distrusted)

    def _has_group(self, name: str) -> bool:
        return self._labelled and self._extract.holder(name) is not None

    def _keys(self) -> list[str]:
        """The fields to read. One that is absent is refused, unless the job can do without it."""
        study, rows = self._reading.study, self._extract.rows
        needed = [study.id, study.episode, study.time]
        needed += [study.long.name, study.long.value, study.long.unit, study.long.available] if study.long else []
        problems = [self._absent(name, "Add it") for name in needed if name and rows.lacking(name)]
        unread = {series(name) for name in (*self._reading.coded, *([AGE] if study.birth else []))}
        excusable = {"birth", *(series(column.name) for column in self._reading.task.columns)}
        excusable -= {series(name) for name in self._reading.unless.values()}
        keys = []
        for key, about in self._plan.fields.items():
            if key in unread or about.column in needed:
                keys += [] if key in unread else [key]
                continue
            table = self._extract.holder(about.column)
            keys += [key] if table else []
            if table and (about.column in self._reading.partial or not table.lacking(about.column)):
                continue
            if key in _ENDINGS and not self._labelled:
                self.notes.append(f"there is no column {about.column}, which says whose follow-up has ended")
            elif key in excusable and self._allow_missing:
                self.notes.append(f"there is no column {about.column}, so it is taken as not measured")
            elif key != subgroup(about.column):
                remedy = "Add it, or pass --allow-missing to score without it" if key in excusable else "Add it"
                problems.append(self._absent(about.column, remedy))
        if problems:
            raise InvalidInput(*dict.fromkeys(problems[:20]))
        self.notes = list(dict.fromkeys(self.notes))
        return keys

    def _absent(self, name: str, remedy: str) -> Problem:
        table = self._extract.holder(name) or self._extract.rows
        spare = set(self._extract.names) - {about.column for about in self._plan.fields.values()}
        hint = did_you_mean(name, sorted(spare), "")
        return table.problem(
            "the trained column is missing", f"{hint}. {remedy}" if hint else remedy, name, table.lacking(name)
        )

    def _in_other_units(self, sampler: Sampler) -> tuple[str, ...]:
        drift = sampler.drift()
        if drift.other_unit and not self._allow_missing:
            remedy = "Convert it to the unit of training, or pass --allow-missing to score without it"
            tables = {name: self._extract.holder(name) or self._extract.rows for name in drift.other_unit}
            raise InvalidInput(
                *(
                    tables[name].problem(f"it seems to be in another unit: {sign}", remedy, name)
                    for name, sign in drift.other_unit.items()
                )
            )
        self.notes += [f"{name} is taken as missing, since {sign}" for name, sign in drift.other_unit.items()]
        self.notes += drift.notes
        return tuple(drift.other_unit)

    def _check_codes(self) -> None:
        """A long table may well lack a test. One that has many patients and none of the codes is another feed."""
        results, long = self._scan.parser.results, self._reading.study.long
        if not results or not long or self.patients < _MANY_PATIENTS:
            return
        if not results.found and not self._allow_missing:
            remedy = "Check that the codes have not changed, or pass --allow-missing"
            raise InvalidInput(self._extract.rows.problem("no row has a trained code", remedy, long.name))
        if absent := [name for name in self._reading.coded if name not in results.found]:
            self.notes.append(f"no patient has a result of {some(absent)}")


def read_labelled(source: Source, reading: Reading, progress: Progress = silent) -> Chunk:
    """Another cohort with its outcome, all of it in the test split."""
    with Feed(source, reading, labelled=True, progress=progress) as feed:
        chunk = whole(feed.pieces())
        if not len(chunk.cohort):
            raise InvalidInput(feed._extract.rows.problem("the table has no row that can be used", "Check the export"))
        return chunk
