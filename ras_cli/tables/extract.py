"""A source opened: its layout, its table of rows over time, and its tables of facts about patients."""

from dataclasses import dataclass, replace
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from ras_cli.spec.errors import UsageError
from ras_cli.spec.layouts import CONVENTIONAL, LAYOUTS, PLAIN, Layout
from ras_cli.tables.cells.text import blanked, text
from ras_cli.tables.files.formats import memory_part
from ras_cli.tables.files.opening import open_parts, stem
from ras_cli.tables.files.part import Part
from ras_cli.tables.files.table import Table
from ras_cli.tables.source import Source


@dataclass(frozen=True)
class Extract:
    layout: Layout
    rows: Table
    patients: Table | None
    """The one that the user gave."""
    facts: list[Table]
    """That one, and then those of the layout."""
    unused: list[str]
    """Files that play no part in the layout."""

    @property
    def tables(self) -> list[Table]:
        return [self.rows, *self.facts]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for table in self.tables for name in table.names))

    def holder(self, name: str) -> Table | None:
        """The first table with this column."""
        return next((table for table in self.tables if table.has(name)), None)


def open_extract(source: Source) -> Extract:
    if not source.files or sum(isinstance(f, str) and f == "-" for f in (*source.files, source.patients)) > 1:
        raise UsageError("Give at least one table, and standard input no more than once.")
    parts = [part for given in source.files for part in open_parts(given, source.encoding)]
    layout = next((layout for layout in LAYOUTS if any(_fits(part, layout) for part in parts)), PLAIN)
    beside = [part for part in parts if layout.facts and not _fits(part, layout)]
    rows = Table([_with_id(part, layout) for part in parts if not layout.facts or _fits(part, layout)], layout.derived)
    facts = [_facts_among(rows, layout)] if layout.fact_codes else []
    for name in layout.facts:
        if found := [part for part in beside if stem(part.name).lower() == name]:
            facts.append(Table(found, layout.derived))
    patients = None if source.patients is None else Table(open_parts(source.patients, source.encoding))
    unused = [part.name for part in beside if stem(part.name).lower() not in layout.facts]
    return Extract(layout, rows, patients, [patients, *facts] if patients else facts, unused)


def _fits(part: Part, layout: Layout) -> bool:
    return all(map(part.has, layout.signs))


def _with_id(part: Part, layout: Layout) -> Part:
    """A file of one patient gains a column `patient`, unless it has ids of its own."""
    if not layout.named_files or not part.name.removesuffix(".gz").endswith(layout.named_files):
        return part
    own = any(part.has(name) for names in CONVENTIONAL["id"] for name in names)
    return part if own else replace(part, constants=part.constants | {"patient": stem(part.name)})


def _facts_among(rows: Table, layout: Layout) -> Table:
    """The facts that are rows among the results, as columns: `GENDER//F` gives `F` in a column `GENDER`."""
    long, time = layout.study["long"], layout.study["time"]
    id = next((name for name in CONVENTIONAL["id"][0] if rows.has(name)), "subject_id")
    found = [pa.table(dict.fromkeys((id, "name", "value"), pa.array([], pa.string())))]
    for batch in rows.batches([id, time, long["name"], long["value"]]):
        codes, times = text(batch.cells[long["name"]]), batch.cells[time]
        dated = reduce(pc.or_, (pc.starts_with(codes, code) for code in layout.fact_codes))
        ids, codes, times, numbers = (
            text(cells.filter(pc.or_(dated, pc.is_null(times))))
            for cells in (batch.cells[id], codes, times, batch.cells[long["value"]])
        )
        name, rest = pc.extract_regex(codes, r"(?s)^(?P<name>.*?)(?://(?P<rest>.*))?$").flatten()
        value = pc.coalesce(times, numbers, blanked(rest, pc.equal(rest, "")), "1")
        found.append(pa.table([ids, pc.if_else(pc.is_null(numbers), name, codes), value], found[0].schema.names))
    ids, names, values = (column.combine_chunks() for column in pa.concat_tables(found).columns)
    codes = list(dict.fromkeys([*layout.fact_codes, *names.unique().to_pylist()]))

    def column(position: int) -> pa.Array:
        return blanked(values, pc.not_equal(names, codes[position - 1])) if position else ids

    header = [id, *(layout.fact_codes.get(code, code) for code in codes)]
    return Table([memory_part(f"the facts in {rows.parts[0].name}", header, column)], layout.derived)
