"""Several parts read as one table, with columns matched by name."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ras_cli.spec import limits
from ras_cli.spec.errors import InvalidInput, Problem
from ras_cli.spec.layouts import Derived
from ras_cli.tables.cells.text import simple, text
from ras_cli.tables.files.opening import readable
from ras_cli.tables.files.part import BATCH_ROWS, Block, Part
from ras_cli.tables.threads import ahead

_BATCH_BYTES = 48 * 1024 * 1024


@dataclass(frozen=True)
class Batch:
    """Raw cells by column name, and where each row came from."""

    cells: dict[str, pa.Array]
    lines: NDArray[np.int64]
    parts: list[Part]
    ends: NDArray[np.int64]
    """The row after the last one of each part."""
    broken: dict[int, str]
    """By row, why its cells cannot be trusted."""

    def __len__(self) -> int:
        return len(self.lines)

    def file(self, row: int) -> str:
        return self.parts[np.searchsorted(self.ends, row, side="right")].name


@dataclass(frozen=True)
class Table:
    parts: Sequence[Part]
    derived: dict[str, Derived] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if problems := [problem for part in self.parts for problem in _header_problems(part)]:
            raise InvalidInput(*problems[:10])

    @cached_property
    def names(self) -> list[str]:
        """Of all the parts' own columns."""
        return list(
            dict.fromkeys(n.strip() for part in self.parts for n in (*part.constants, *part.header) if n.strip())
        )

    def has(self, name: str) -> bool:
        return any(part.has(source) for source in self.sources(name) for part in self.parts)

    def lacking(self, name: str) -> Part | None:
        """The first part without this column."""
        return next((part for part in self.parts if not any(map(part.has, self.sources(name)))), None)

    def sources(self, name: str) -> tuple[str, ...]:
        return self.derived[name].sources if name in self.derived else (name,)

    def problem(self, cause: str, remedy: str, column: str | None = None, part: Part | None = None) -> Problem:
        """One that points at the header."""
        part = part or self.parts[0]
        return Problem(cause, remedy, part.name, part.header_line, column)

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        """These columns, null where a part lacks one, in at least one batch. Small parts are joined."""
        return ahead(self._joined(list(dict.fromkeys(names))))

    def _joined(self, names: list[str]) -> Iterator[Batch]:
        sources = list(dict.fromkeys(source for name in names for source in self.sources(name)))
        held: list[tuple[Part, Block]] = []
        rows = size = 0
        for part in self.parts:
            for block in _blocks(part, sources):
                if held and (rows >= BATCH_ROWS or size >= _BATCH_BYTES or _form(part, block) != _form(*held[0])):
                    yield self._batch(held, sources, names)
                    held, rows, size = [], 0, 0
                held.append((part, block))
                rows += len(block.lines)
                size += sum(cells.nbytes for cells in block.columns)
        nothing = Block([pa.array([], pa.string())] * len(sources), np.empty(0, np.int64))
        yield self._batch(held or [(self.parts[0], nothing)], sources, names)

    def _batch(self, held: list[tuple[Part, Block]], sources: list[str], names: list[str]) -> Batch:
        raw = {name: pa.concat_arrays([block.columns[i] for _, block in held]) for i, name in enumerate(sources)}
        ends = np.cumsum([len(block.lines) for _, block in held])
        broken = {
            int(end - len(block.lines) + np.searchsorted(block.lines, line)): cause
            for (_, block), end in zip(held, ends, strict=True)
            for line, cause in block.broken.items()
        }
        cells = {name: _derive(self.derived[name], raw) if name in self.derived else raw[name] for name in names}
        return Batch(
            cells, np.concatenate([block.lines for _, block in held]), [part for part, _ in held], ends, broken
        )


def _header_problems(part: Part) -> Iterator[Problem]:
    def problem(cause: str, remedy: str, column: str | None = None) -> Problem:
        return Problem(cause, remedy, part.name, part.header_line, column)

    if not part.header:
        yield problem("there is no header of two or more columns", "Give a table whose first row names its columns")
    if len(part.header) > limits.TABLE_COLUMNS:
        yield problem(f"there are more than {limits.TABLE_COLUMNS:,} columns", "Export only those that are needed")
    elif doubled := [name for name, count in Counter(map(str.strip, part.header)).items() if name and count > 1]:
        # Without a header, the "names" are some patient's values.
        named = sum(name[:1].isalpha() for name in part.header) > len(part.header) / 2
        remedy = "Give every column its own name, in the first row"
        yield problem("two columns have the same name", remedy, doubled[0] if named else None)


def _blocks(part: Part, names: list[str]) -> Iterator[Block]:
    positions = [part.position(name) for name in names]
    present = [position for position in dict.fromkeys(positions) if position is not None] or [0]
    with readable(part.name):
        for block in part.read(present):
            read = dict(zip(present, block.columns, strict=True))
            columns = [
                pa.repeat(pa.scalar(part.constants.get(name) or None, pa.string()), len(block.lines))
                if position is None
                else simple(read[position], part.name, name)
                for name, position in zip(names, positions, strict=True)
            ]
            if len(block.lines):
                yield Block(columns, block.lines, block.broken)


def _form(part: Part, block: Block) -> list[object]:
    return [part.delimiter, part.workbook, *(cells.type for cells in block.columns)]


def _derive(derived: Derived, raw: dict[str, pa.Array]) -> pa.Array:
    columns = [raw[source] for source in derived.sources]
    if columns[0].null_count == 0 and not derived.recode:
        return columns[0]
    columns = [text(cells) for cells in columns]
    for old, new in derived.recode.items():
        columns = [pc.if_else(pc.equal(cells, old), pa.scalar(new, pa.string()), cells) for cells in columns]
    return pc.coalesce(*columns)
