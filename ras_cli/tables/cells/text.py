"""Cells as text, and the steps from Arrow's arrays to numpy's."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ras_cli.spec.errors import InvalidInput, Problem


def simple(cells: pa.Array, file: str, column: str) -> pa.Array:
    """One of four types: text, integers, floats, or dates and timestamps."""
    if is_text(cells):
        return cells
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    kind = cells.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return cells
    if pa.types.is_nested(kind) or pa.types.is_temporal(kind):
        raise InvalidInput(Problem(f"its type is {kind}", "Give it as numbers, text or timestamps", file, None, column))
    return cells.cast(pa.string())


def is_text(cells: pa.Array) -> bool:
    return bool(pa.types.is_string(cells.type))


def text(cells: pa.Array) -> pa.Array:
    """Without padding, and null where blank. Whole floats, as ids become beside a gap, have no point or exponent."""
    if pa.types.is_floating(cells.type):
        values = floats(cells, np.float64)
        blank = np.isnan(values)
        whole = (blank | ((np.floor(values) == values) & (np.abs(values) < 2**63))).all()
        cells = pa.array(
            np.where(blank, 0, values).astype(np.int64 if whole else cells.type.to_pandas_dtype()), mask=blank
        )
    if not is_text(cells):
        return cells.cast(pa.string())
    cells = pc.utf8_trim_whitespace(cells)
    return blanked(cells, pc.equal(cells, "")) if pc.min(pc.binary_length(cells)).as_py() == 0 else cells


def blanked(cells: pa.Array, mask: pa.Array) -> pa.Array:
    return pc.if_else(mask, pa.scalar(None, cells.type), cells)


def holds(cells: pa.Array, needle: bytes) -> bool:
    """Whether some cell may hold these bytes. It searches the text as one piece, at the speed of memory."""
    content = cells.buffers()[2] if is_text(cells) else None
    return content is not None and needle in content.to_pybytes()


def floats(cells: pa.Array, dtype: type[np.floating]) -> NDArray[Any]:
    """NaN for null. Raises ArrowInvalid for text that is not a plain number."""
    return cells.cast(pa.from_numpy_dtype(dtype), safe=False).to_numpy(zero_copy_only=False)


def flags(mask: pa.Array) -> NDArray[np.bool_]:
    """False for null."""
    return (mask.fill_null(False) if mask.null_count else mask).to_numpy(zero_copy_only=False)


def where(mask: pa.Array) -> NDArray[np.int64]:
    return np.flatnonzero(flags(mask))


def encoded(cells: pa.Array) -> tuple[NDArray[np.int32], pa.Array]:
    """Each cell's position among the distinct ones, and those in order of first appearance. Null is one of them."""
    coded = cells.dictionary_encode(null_encoding="encode")
    return coded.indices.to_numpy(), coded.dictionary


def joined_ids(rows: pa.RecordBatch) -> pa.Array:
    """One key for the patient and, if the rows have one, the episode."""
    if "episode" not in rows.schema.names:
        return rows["patient"]
    episodes = pc.replace_substring_regex(rows["episode"], r"\.0$", "")  # as a column with gaps is often exported
    return pc.binary_join_element_wise(rows["patient"], episodes, "\0")


def each_distinct(cells: pa.Array, read: Callable[[str], Any], dtype: Any) -> NDArray[Any]:
    """`read` of every cell, called once per distinct text. A blank cell is the empty text."""
    positions, distinct = encoded(cells)
    return np.array([read(cell or "") for cell in text(distinct).to_pylist()], dtype=dtype)[positions]
