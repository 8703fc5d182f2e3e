"""Cells as numbers, however a laboratory or a locale writes them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ras_cli.spec.visit import FAILED, NO_NUMBER
from ras_cli.tables.cells.text import blanked, each_distinct, flags, floats, holds, is_text, where

Mark = Literal["point", "comma"]
DONE = np.inf
"""Stands for a test that was done and has no result, until the cohort is put together. NaN is "not measured"."""

_TO_ASCII = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {0x2212: "-", 0x2019: "'", 0xA0: " ", 0x202F: " "}
"""Full-width forms, the minus sign, and the marks that group thousands."""
_GROUPING = "[ ']"
_PATTERNS = {
    mark: re.compile(
        rf"([<>]=?|[\u2264\u2265])?=?\s*([-+]?)(\d*|[1-9]\d{{0,2}}(?:(?:{group}|{_GROUPING})\d{{3}})+)"
        rf"(?:{decimal}(\d*))?(e[-+]?\d+)?",
        re.ASCII,
    )
    for mark, decimal, group in (("point", r"\.", ","), ("comma", ",", r"\."))
}
_EITHER = r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}\s*$"
_ONLY = {
    "point": r"^[^\d.,a-z]*(\d*|\d{1,3}(,\d{3})+)\.\d+([eE][-+]?\d+)?\s*$|^[^\d.,]*\d{1,3}(,\d{3}){2,}\s*$",
    "comma": r"^[^\d.,a-z]*(\d*|\d{1,3}(\.\d{3})+),\d+([eE][-+]?\d+)?\s*$",
}


class Said(IntEnum):
    """What a cell holds."""

    PLAIN = 0
    """A number, nothing, or `failed`."""
    BOUND = 1
    WORDS = 2
    OTHER_MARK = 3
    QUOTE = 4


@dataclass(frozen=True)
class Numbers:
    values: NDArray[Any]
    """NaN where not measured, and DONE where there is something other than a number."""
    said: NDArray[np.int8] | None = None
    """None if every cell is plain."""


def read_number(cell: str, mark: Mark) -> tuple[float, Said]:
    cell = cell.lower().translate(_TO_ASCII)
    if cell in NO_NUMBER:
        return np.nan, Said.PLAIN
    if cell in (FAILED, "true", "false"):
        return {FAILED: DONE, "true": 1.0, "false": 0.0}[cell], Said.PLAIN
    if (match := _PATTERNS[mark].fullmatch(cell)) and (match[3] or match[4]):
        bound, sign, whole, fraction, exponent = match.groups("")
        value = float(f"{sign}{re.sub('[^0-9]', '', whole)}.{fraction}0{exponent}")
        return value, Said.BOUND if bound else Said.PLAIN
    if re.search(r"\d", cell) and any(pattern.fullmatch(cell) for pattern in _PATTERNS.values()):
        return DONE, Said.OTHER_MARK
    return DONE, Said.QUOTE if '"' in cell else Said.WORDS


def read_numbers(cells: pa.Array, mark: Mark, dtype: type[np.floating] = np.float32) -> Numbers:
    """Arrow converts the cells made of digits alone, and `read_number` each distinct one of the rest."""
    numbers = _read_text(cells, mark, dtype) if is_text(cells) else Numbers(floats(cells, dtype))
    overflow = np.isinf(numbers.values)
    if numbers.said is None and overflow.any():
        return Numbers(np.where(overflow, DONE, numbers.values), overflow.astype(np.int8) * np.int8(Said.WORDS))
    return numbers


def _read_text(cells: pa.Array, mark: Mark, dtype: type[np.floating]) -> Numbers:
    if mark == "point" and _digits_only(cells) and (values := _cast(cells, dtype)) is not None:
        return Numbers(values)
    rest = pc.ascii_ltrim(cells, "0123456789" + ("." if mark == "point" else ","))
    odd = pc.or_(pc.not_equal(rest, ""), pc.is_in(cells, pa.array([".", ",", ""])))
    plain = blanked(cells, odd)
    values = _cast(plain if mark == "point" else pc.replace_substring(plain, ",", "."), dtype)
    rows = np.arange(len(cells)) if values is None else where(odd)
    values = np.empty(len(cells), dtype) if values is None else values.copy()
    said = np.zeros(len(cells), np.int8)
    if len(rows):
        read = each_distinct(cells.take(rows), lambda cell: read_number(cell, mark), np.float64)
        with np.errstate(over="ignore"):
            values[rows], said[rows] = read.T
    return Numbers(np.where(np.isinf(values), DONE, values), said)


def _digits_only(cells: pa.Array) -> bool:
    """Whether a cast is worth trying, since one that fails on many cells is slow."""
    return len(cells) < 1000 or _cast(cells.slice(0, 500), np.float32) is not None


def _cast(cells: pa.Array, dtype: type[np.floating]) -> NDArray[Any] | None:
    try:
        return floats(cells, dtype)
    except pa.ArrowInvalid:
        return None


def decimal_mark(columns: Iterable[pa.Array], delimiter: str) -> Mark | None:
    """The mark that most of the telling cells show, or None where none tells."""
    written = [cells for cells in columns if is_text(cells)]
    if delimiter != ";" and not any(holds(cells, b",") for cells in written):
        return "point" if any(holds(cells, b".") for cells in written) else None
    if not written:
        return None
    distinct = pa.concat_arrays([cells.unique() for cells in written])
    telling = distinct.filter(~flags(pc.match_substring_regex(distinct, _EITHER)))
    points, commas = (len(where(pc.match_substring_regex(telling, pattern))) for pattern in _ONLY.values())
    return None if points == commas == 0 else "point" if points >= commas else "comma"


def either_way(cells: pa.Array) -> NDArray[np.int64]:
    """The rows such as 1,200 whose value depends on the decimal mark."""
    marked = holds(cells, b",") or holds(cells, b".")
    return where(pc.match_substring_regex(cells, _EITHER)) if marked else np.empty(0, np.int64)
