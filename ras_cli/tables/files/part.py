"""What every format is read into."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from unicodedata import normalize

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ras_cli.spec.errors import InvalidInput, Problem

BATCH_ROWS = 250_000
Opener = Callable[[], pa.NativeFile]
"""Gives a file's bytes from the start, as often as asked."""


@lru_cache(4096)
def folded(name: str) -> str:
    """A name without its case, its stray spaces, or the several ways to encode one letter."""
    return " ".join(normalize("NFKC", name).split()).casefold()


def not_encoded(file: str, encoding: str, line: int | None) -> InvalidInput:
    remedy = "Give its encoding, such as --encoding cp1252 (Windows) or --encoding utf-16"
    return InvalidInput(Problem(f"the file is not {encoding} text", remedy, file, line))


@dataclass(frozen=True)
class Block:
    """Consecutive rows of one part."""

    columns: list[pa.Array]
    lines: NDArray[np.int64]
    """Where each row starts in its file. Formats without lines count rows."""
    broken: dict[int, str] = field(default_factory=dict)
    """By line, why a row's cells cannot be trusted."""


@dataclass(frozen=True)
class Part:
    """A file, a sheet or a frame."""

    name: str
    header: Sequence[str]
    read: Callable[[list[int]], Iterator[Block]]
    """Gives the columns at these positions."""
    header_line: int | None = None
    delimiter: str = ","
    workbook: bool = False
    constants: dict[str, str] = field(default_factory=dict)
    """Columns that the file's path gives."""

    @cached_property
    def _positions(self) -> dict[str, int]:
        loose = {folded(name): position for position, name in enumerate(self.header)}
        return loose | {name.strip(): position for position, name in enumerate(self.header)}

    def position(self, name: str) -> int | None:
        """Of the column with this name, or else with this name in another case."""
        return self._positions.get(name, self._positions.get(folded(name)))

    def has(self, name: str) -> bool:
        return self.position(name) is not None or name in self.constants


def header_row(rows: Sequence[Sequence[str]]) -> int | None:
    """Which of the first rows is the header: titles and notes above it fill far fewer cells than the table does."""
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    widths = [len(row) for row, count in zip(rows, filled, strict=True) if count > 1]
    if not widths:
        return None
    usual = max(widths, key=lambda width: widths.count(width) * width)
    most = max(count for row, count in zip(rows, filled, strict=True) if abs(len(row) - usual) <= 1)
    return next(index for index, count in enumerate(filled) if count > 1 and count >= 0.75 * most)
