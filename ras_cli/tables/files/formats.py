"""Parquet, Excel, JSON Lines and frames."""

import io
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from ras_cli.spec import limits
from ras_cli.spec.errors import InvalidInput, Problem
from ras_cli.tables.files.part import BATCH_ROWS, Block, Opener, Part, header_row, not_encoded

if TYPE_CHECKING:
    from pandas import DataFrame, Series


def _counted(batches: Iterable[Sequence[pa.Array]]) -> Iterator[Block]:
    """Blocks whose lines are the numbers of their rows."""
    done = 0
    for columns in batches:
        yield Block(list(columns), np.arange(done, done := done + len(columns[0])) + 1)


def _typed_in(value: Any) -> str | None:
    """A cell of any Python type as it would be typed."""
    return None if value is None else str(value).removesuffix(".0" if isinstance(value, float) else "") or None


def _texts(values: Sequence[Any]) -> pa.Array:
    already = set(map(type, values)) <= {str, type(None)}
    return pa.array(values if already else map(_typed_in, values), pa.string())


def _listed(rows: Iterator[tuple[int, Sequence[Any]]]) -> Iterator[Block]:
    """Blocks from (line, cells) pairs."""
    while some := list(islice(rows, BATCH_ROWS // 10)):
        lines, cells = zip(*some, strict=True)
        yield Block([_texts(column) for column in zip(*cells, strict=True)], np.array(lines))


def memory_part(name: str, header: Sequence[str], column: Callable[[int], pa.Array]) -> Part:
    """A table that is in memory already, given its columns by position."""

    def read(positions: list[int]) -> Iterator[Block]:
        columns = [column(position) for position in positions]
        starts = range(0, len(columns[0]), BATCH_ROWS)
        return _counted([cells.slice(start, BATCH_ROWS) for cells in columns] for start in starts)

    return Part(name, header, read)


def frame_part(frame: "DataFrame") -> Part:
    levels = [
        frame.index.get_level_values(str(name)).to_series() for name in frame.index.names if name and name not in frame
    ]
    series = [*levels, *(column for _, column in frame.items())]
    return memory_part("the data frame", [str(column.name) for column in series], lambda at: _from_series(series[at]))


def _from_series(series: "Series") -> pa.Array:
    """Objects are taken as they would be typed, since they may be of several types, or of several time zones."""
    from pandas.api.types import infer_dtype

    mixed = series.dtype == object and infer_dtype(series) != "string"
    cells = pa.array(series.map(_typed_in, na_action="ignore") if mixed else series, from_pandas=True)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def parquet_part(name: str, opener: Opener) -> Part:
    from pyarrow.parquet import ParquetFile

    def read(positions: list[int]) -> Iterator[Block]:
        names = [header[position] for position in positions]
        with opener() as file:
            batches = ParquetFile(file, pre_buffer=False, buffer_size=1 << 20).iter_batches(BATCH_ROWS, columns=names)
            yield from _counted([batch[name] for name in names] for batch in batches)

    with opener() as file:
        header = ParquetFile(file).schema_arrow.names
    return Part(name, header, read)


def json_part(name: str, opener: Opener, encoding: str) -> Part:
    """Numbers are kept as written, so that an id or a code never passes through a float."""
    decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode

    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        with io.TextIOWrapper(opener(), encoding) as file:
            try:
                for line, text in enumerate(iter(lambda: file.readline(limits.ROW_BYTES), ""), 1):
                    if text := text.strip("\ufeff \t\r\n"):
                        yield line, decode(text) | {}
            except UnicodeError:
                raise not_encoded(name, encoding, None) from None
            except (ValueError, TypeError, RecursionError):
                cause = f"the line is not one JSON object of at most {limits.ROW_BYTES >> 20} MiB"
                raise InvalidInput(Problem(cause, "Write one object per line (JSON Lines)", name, line)) from None

    keys: dict[str, Any] = {}
    for _, row in objects():
        keys |= row
        if len(keys) > limits.TABLE_COLUMNS:
            break
    header = list(keys)
    return Part(name, header, lambda at: _listed((line, [row.get(header[i]) for i in at]) for line, row in objects()))


def workbook_parts(name: str, opener: Opener) -> list[Part]:
    """The largest sheet, and any other with the same header."""
    from python_calamine import CalamineError, CalamineWorkbook

    with opener() as file:
        content = io.BytesIO(file.read(limits.WORKBOOK_BYTES))
    try:
        packed = zipfile.ZipFile(content).infolist() if zipfile.is_zipfile(content) else []
        if sum(entry.file_size for entry in packed) > limits.WORKBOOK_BYTES:
            cause = f"the workbook unpacks to more than {limits.WORKBOOK_BYTES >> 20} MiB"
            raise InvalidInput(Problem(cause, "Save it as CSV", name))
        content.seek(0)
        book = CalamineWorkbook.from_filelike(content)
        sheets = {
            sheet: book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False)
            for sheet in book.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile):
        cause = "the file is an archive, or a workbook that is damaged or locked"
        raise InvalidInput(Problem(cause, "Unpack it, or save it again as .xlsx or CSV", name)) from None
    by_size = sorted(sheets, key=lambda sheet: -sum(map(len, sheets[sheet])))
    parts = {sheet: _sheet_part(f"{name} [{sheet}]" if len(sheets) > 1 else name, sheets[sheet]) for sheet in sheets}
    return [part for part in parts.values() if part.header == parts[by_size[0]].header]


def _sheet_part(name: str, rows: Sequence[Sequence[Any]]) -> Part:
    top = [[_typed_in(cell) or "" for cell in row] for row in rows[:30]]
    if (index := header_row(top)) is None:
        return Part(name, (), lambda positions: iter(()))

    def read(positions: list[int]) -> Iterator[Block]:
        return _listed((line, [row[at] for at in positions]) for line, row in enumerate(rows[index + 1 :], index + 2))

    return Part(name, top[index], read, index + 1, workbook=True)
