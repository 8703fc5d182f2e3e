"""Where a command's rows go: a file, a pipe or the screen."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, BinaryIO

from ras_cli.cli.terminal import printable
from ras_cli.spec.errors import UsageError
from ras_cli.spec.formats import Format

if TYPE_CHECKING:
    import pyarrow as pa

_EXTENSIONS = {
    ".csv": Format.CSV,
    ".jsonl": Format.JSONL,
    ".ndjson": Format.JSONL,
    ".parquet": Format.PARQUET,
    ".pq": Format.PARQUET,
}
_ROWS_ON_SCREEN = 200


class Destination:
    """Made before the work starts, so that a wrong -o or --format is refused at once."""

    def __init__(
        self, output: Path | None, format: Format | None, inputs: Iterable[Path | None] = (), *, fhir: bool = False
    ) -> None:
        self.path = None if output == Path("-") else output
        self.on_screen = self.path is None and format is None and sys.stdout.isatty()
        self.is_stream = self.path is None or _is_stream(self.path)
        self.format = format or _format_of(self.path)
        if self.format is Format.FHIR and not fhir:
            raise UsageError("--format fhir is for `ras schedule`. Use csv, jsonl or parquet.")
        if self.format is Format.PARQUET and self.path is None and sys.stdout.isatty():
            raise UsageError("Parquet is not for a terminal. Name a file with -o.")
        if self.path:
            _check_writable(self.path, inputs)

    def write(self, tables: Iterable[pa.Table]) -> None:
        """Deliver at least one table, all alike. Nothing is delivered unless all of them arrive."""
        if self.on_screen:
            _draw(tables)
            return
        from ras_cli.tables.output import write

        with self._opened() as file:
            write(tables, file, self.format)

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        from ras_cli.store.atomic import replacing

        if self.path and not self.is_stream:
            with replacing(self.path) as file:
                yield file
            return
        with TemporaryFile() as held:
            yield held
            held.seek(0)
            if self.path:
                with self.path.open("ab") as stream:
                    shutil.copyfileobj(held, stream)
            else:
                _to_stdout(held)


def _to_stdout(file: BinaryIO) -> None:
    try:
        shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries the rest again as it exits
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has had all it wants
            raise


def _is_stream(path: Path) -> bool:
    """A device, a pipe or an open descriptor is written to, never replaced."""
    return path.is_relative_to("/dev/fd") or path.parent == Path("/dev") or (path.exists() and not path.is_file())


def _format_of(path: Path | None) -> Format:
    suffix = path.suffix.lower() if path else ""
    if suffix not in ("", ".txt", *_EXTENSIONS):
        raise UsageError(f"{suffix} names no output format. Use one of {', '.join(_EXTENSIONS)}, or give --format.")
    return _EXTENSIONS.get(suffix, Format.CSV)


def _check_writable(path: Path, inputs: Iterable[Path | None]) -> None:
    if path.is_dir():
        raise UsageError(f"-o {path} is a folder. Name a file.")
    if not path.parent.is_dir():
        raise FileNotFoundError(None, "No such folder", str(path.parent))
    if not path.is_file():
        return
    for source in filter(None, inputs):
        if source.exists() and (path.samefile(source) or path.resolve().is_relative_to(source.resolve())):
            raise UsageError(f"-o {path} would write over an input. Name another file.")


def _draw(tables: Iterable[pa.Table]) -> None:
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table

    rows: list[dict[str, Any]] = []
    total = 0
    for table in tables:
        rows += table.slice(0, _ROWS_ON_SCREEN - len(rows)).to_pylist()
        total += len(table)
    drawn = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in table.column_names:
        numeric = any(isinstance(row[name], float) for row in rows)
        drawn.add_column(
            printable(name),
            justify="right" if numeric else "left",
            overflow="fold",
            no_wrap=name not in ("tests", "reason"),
        )
    for row in rows:
        drawn.add_row(*(_cell(name, value) for name, value in row.items()))
    screen = Console(markup=False, emoji=False, highlight=False)
    screen.print(drawn)
    if total > len(rows):
        screen.print(f"The first {len(rows)} of {total:,} rows. For all of them use -o FILE, or a pipe.")


def _cell(column: str, value: Any) -> str:
    match value:
        case None:
            return ""
        case list():
            return printable(", ".join(value))
        case float() if column == "cost":
            return f"{value:,.2f}"
        case float():
            return f"{value:.3f}" if column == "risk" or column.startswith("p_") else f"{round(value, 3):.10g}"
        case _:
            return printable(str(value))
