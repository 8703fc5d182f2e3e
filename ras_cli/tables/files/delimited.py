"""CSV and its kin. Every cell is read as text, and no row is padded, swallowed or dropped in silence."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
from numpy.typing import NDArray

from ras_cli.spec import limits
from ras_cli.spec.errors import InvalidInput, Problem
from ras_cli.tables.cells.text import holds, where
from ras_cli.tables.files.part import Block, Opener, Part, header_row, not_encoded

_HEAD_BYTES = 128 * 1024
_HEAD_ROWS = 20
_MOST_UNEVEN = 100_000


def delimited_part(name: str, opener: Opener, encoding: str) -> Part:
    with opener() as stream:
        text = stream.read(_HEAD_BYTES).decode(encoding, errors="replace").removeprefix("\ufeff")
    heads = [head for delimiter in ",;\t|" if delimiter in text and (head := _Head.find(text, delimiter))]
    head = max(heads, key=lambda head: (sum(map(bool, head.names)), -head.lines), default=None)
    if "\0" in text[:10] or (head and "\ufffd" in "".join(head.names)):
        raise not_encoded(name, encoding, head.lines if head else 1)
    if head is None:
        return Part(name, (), lambda positions: iter(()))
    return Part(
        name, head.names, lambda at: _Reader(name, encoding, head).blocks(opener, at), head.lines, head.delimiter
    )


@dataclass(frozen=True)
class _Head:
    delimiter: str
    names: list[str]
    lines: int
    """Up to the end of the header."""
    width: int
    """Fields in a row of data, which a trailing delimiter makes differ from the header's."""
    alone: bool
    """No row follows."""

    @staticmethod
    def find(text: str, delimiter: str) -> "_Head | None":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        numbered = list(islice(((reader.line_num, row) for row in reader if "".join(row).strip()), _HEAD_ROWS))
        rows = [row for _, row in numbered]
        if (index := header_row(rows)) is None:
            return None
        names, first = rows[index], rows[min(index + 1, len(rows) - 1)]
        width = len(first) if _only_trailing(names, first) else len(names)
        return _Head(
            delimiter, names[:width], numbered[index][0], width, first is names and len(text) < _HEAD_BYTES / 4
        )


def _only_trailing(one: list[str], other: list[str]) -> bool:
    """Whether the longer row has nothing in its extra fields."""
    return not "".join([*one[len(other) :], *other[len(one) :]]).strip()


class _Reader:
    """One pass over a file. Rows of another width, which Arrow cannot hold, are set aside and then put back."""

    def __init__(self, name: str, encoding: str, head: _Head) -> None:
        self._name, self._encoding, self._head = name, encoding, head
        self._uneven: dict[int, str] = {}
        """By record, the text of rows not yet put back."""
        self._record = head.lines + 1
        self._breaks = 0
        """Line breaks inside cells so far, by which lines run ahead of records."""

    def blocks(self, opener: Opener, positions: list[int]) -> Iterator[Block]:
        if self._head.alone:
            return
        try:
            try:
                yield from self._read(opener, positions, self._encoding, None)
            except pa.ArrowInvalid as error:
                if not re.match(r"CSV parse error: Row #\d+: Expected", str(error)):
                    raise
                # Arrow hands over an uneven row unchecked, so from here Python's codec decodes, even for UTF-8.
                encoding = "utf-8-sig" if self._encoding == "utf-8" else self._encoding
                yield from self._read(opener, positions, encoding, self._set_aside)
        except UnicodeError:
            raise not_encoded(self._name, self._encoding, None) from None
        except pa.ArrowInvalid as error:
            raise self._refusal(str(error)) from None

    def _read(
        self, opener: Opener, positions: list[int], encoding: str, uneven: Callable[[Any], str] | None
    ) -> Iterator[Block]:
        """From the first record not yet read."""
        head, names = self._head, [str(position) for position in range(self._head.width)]
        reading = arrow_csv.ReadOptions(
            use_threads=False,
            block_size=limits.ROW_BYTES,
            encoding=encoding,
            column_names=names,
            skip_rows=head.lines,
            skip_rows_after_names=self._record - head.lines - 1,
        )
        parsing = arrow_csv.ParseOptions(
            delimiter=head.delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=uneven
        )
        as_text = arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
        )
        with arrow_csv.open_csv(opener(), reading, parsing, as_text) as reader:
            for batch in reader:
                yield self._block(batch, positions)
            if self._uneven:
                yield self._block(pa.RecordBatch.from_pylist([], reader.schema), positions)

    def _set_aside(self, row: arrow_csv.InvalidRow) -> str:
        self._uneven[row.number] = row.text
        return "skip" if len(self._uneven) < _MOST_UNEVEN else "error"

    def _block(self, batch: pa.RecordBatch, positions: list[int]) -> Block:
        records = np.arange(self._record, self._record + len(batch) + len(self._uneven))
        broken: dict[int, str] = {}
        if self._uneven:
            batch, records, broken = self._restore(batch, records)
        breaks = self._breaks_within(batch, records)
        lines = records + self._breaks + np.cumsum(breaks) - breaks
        self._record, self._breaks = self._record + len(records), self._breaks + int(breaks.sum())
        if surplus := [cells for cells in batch.columns[len(self._head.names) :] if cells.null_count < len(cells)]:
            broken |= dict.fromkeys(where(pc.is_valid(surplus[0])), "the row has more fields than the header")
        return Block([batch[at] for at in positions], lines, {int(lines[row]): cause for row, cause in broken.items()})

    def _restore(
        self, batch: pa.RecordBatch, records: NDArray[np.int64]
    ) -> tuple[pa.RecordBatch, NDArray[np.int64], dict[int, str]]:
        """The batch with the uneven rows among it, its records, and by row why one is broken."""
        even = np.setdiff1d(records, list(self._uneven))[: len(batch)]
        uneven = [record for record in self._uneven if not len(even) or record < even[-1]]
        rows, broken = [], {}
        for record in uneven:
            text = self._uneven.pop(record)
            if "\n" in text.strip():
                raise self._stray_quote(record)
            fields = next(
                csv.reader([text[:_HEAD_BYTES].strip("\r\n").replace("\r", " ")], delimiter=self._head.delimiter), []
            )
            expected = len(self._head.names)
            if "".join(fields).strip() and (len(fields) < expected or "".join(fields[expected:]).strip()):
                broken[record - self._record] = f"the header has {expected} fields and this row has {len(fields)}"
            rows.append({name: cell or None for name, cell in zip(batch.schema.names, fields, strict=False)})
        records = np.concatenate([even, np.array(uneven, dtype=np.int64)])
        whole = pa.concat_batches([batch, pa.RecordBatch.from_pylist(rows, batch.schema)])
        return whole.take(np.argsort(records)), np.sort(records), broken

    def _breaks_within(self, batch: pa.RecordBatch, records: NDArray[np.int64]) -> NDArray[np.int64]:
        """(rows,) line breaks inside cells. They are refused where the cell is really rows after a stray quote."""
        breaks = np.zeros(len(batch), dtype=np.int64)
        for cells in batch.columns:
            if holds(cells, b"\n"):
                counts = pc.count_substring(cells, "\n").fill_null(0).to_numpy()
                for row in np.flatnonzero(counts):
                    if self._is_runaway(cells[row].as_py()):
                        raise self._stray_quote(records[row] + counts[:row].sum())
                breaks += counts
        return breaks

    def _is_runaway(self, cell: str) -> bool:
        delimiters = [line.count(self._head.delimiter) for line in cell.splitlines() if line.strip()]
        full = self._head.width - 1
        return len(delimiters) > 1 and (full in delimiters[1:] or delimiters[0] + delimiters[-1] == full)

    def _stray_quote(self, record: int) -> InvalidInput:
        cause = "a quote opens here and runs on over the rows below"
        return InvalidInput(Problem(cause, "Close the quote or remove it", self._name, int(record) + self._breaks))

    def _refusal(self, message: str) -> InvalidInput:
        """Arrow's own message may quote a row, so it is never shown."""
        if invalid := re.search(r"Row #(\d+): CSV conversion error", message):
            return not_encoded(self._name, self._encoding, int(invalid[1]) + self._breaks)
        if len(self._uneven) >= _MOST_UNEVEN:
            record, cause = min(self._uneven), f"many rows do not have the header's {self._head.width} fields"
        else:
            record, cause = self._record, f"a quote is left open, or a row is over {limits.ROW_BYTES >> 20} MiB long"
        return InvalidInput(Problem(cause, "Export the table again", self._name, record + self._breaks))
