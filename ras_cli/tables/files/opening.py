"""From what the user named to its parts. A file's format is told by its first bytes, so pipes need no suffix."""

import codecs
import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

import pyarrow as pa

from ras_cli.spec.errors import InvalidInput, Problem, UsageError
from ras_cli.tables.files.delimited import delimited_part
from ras_cli.tables.files.formats import frame_part, json_part, parquet_part, workbook_parts
from ras_cli.tables.files.part import Opener, Part
from ras_cli.tables.source import Input

_SUFFIXES = {".csv", ".tsv", ".psv", ".txt", ".tab", ".parquet", ".pq", ".jsonl", ".ndjson", ".xlsx", ".xls", ".ods"}
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_IN_MEMORY = 16 * 1024 * 1024


def open_parts(given: Input, encoding: str) -> list[Part]:
    try:
        encoding = codecs.lookup(encoding).name.removesuffix("-sig")
        b" ".decode(encoding, errors="replace")
    except LookupError:
        raise UsageError(f"--encoding {encoding} is not known. Common ones are utf-8, cp1252 and utf-16.") from None
    if not isinstance(given, str | Path):
        return [frame_part(given)]
    if str(given) == "-":
        return _parts("standard input", _kept(sys.stdin.buffer), encoding)
    path = Path(given)
    if not path.exists():
        raise InvalidInput(Problem("there is no such file or folder", "Check the path", str(path)))
    if not path.is_dir():
        return _file_parts(path, encoding)
    parts = [
        replace(part, constants=_partition(file.relative_to(path)))
        for file in tables_in(path)
        for part in _file_parts(file, encoding)
    ]
    if not parts:
        raise InvalidInput(Problem("the folder holds no table", "Name a folder of CSV or Parquet files", str(path)))
    return parts


def tables_in(folder: Path, pattern: str = "**/*") -> list[Path]:
    """Without hidden files, a licence or a read-me, and what lies in project folders."""

    def wanted(file: Path) -> bool:
        steps = file.relative_to(folder).parts
        hidden = any(step.startswith((".", "_", "~$")) or step.endswith(".ras") for step in steps)
        prose = file.name.upper().startswith(("LICEN", "README", "SHA256"))
        return bool(_SUFFIXES.intersection(map(str.lower, file.suffixes[-2:]))) and not hidden and not prose

    return sorted(file for file in folder.glob(pattern) if wanted(file) and file.is_file())


def stem(name: str) -> str:
    """A file's name without its folder and suffixes."""
    return Path(name.removesuffix(".gz")).stem


@contextmanager
def readable(name: str) -> Iterator[None]:
    """Turn what Arrow cannot decode into a refusal. An error with a number is the machine's, and passes."""
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise InvalidInput(Problem("the file is damaged or cut short", "Export or copy it again", name)) from None


def _partition(relative: Path) -> dict[str, str]:
    """The columns that a partitioned data set keeps in the names of its folders."""
    pairs = (step.partition("=") for step in relative.parts[:-1] if "=" in step)
    return {key: "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, _, value in pairs}


def _file_parts(path: Path, encoding: str) -> list[Part]:
    if path.is_file():
        return _parts(str(path), lambda: pa.OSFile(os.fsencode(path)), encoding)
    with path.open("rb") as pipe:
        return _parts(str(path), _kept(pipe), encoding)


def _kept(pipe: BinaryIO) -> Opener:
    """Hold a pipe's content. A large one goes to a file that has no name, and so cannot be left behind."""
    start = pipe.read(_IN_MEMORY)
    if len(start) < _IN_MEMORY:
        return lambda: pa.BufferReader(start)
    copy = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the opener)
    copy.write(start)
    shutil.copyfileobj(pipe, copy, _IN_MEMORY)
    copy.flush()

    parquet = start.startswith(b"PAR1")

    def opener() -> pa.NativeFile:
        file = pa.OSFile(os.dup(copy.fileno()))
        file.seek(0)  # duplicates share one position, so text is read through a stream that keeps its own
        return file if parquet else file.get_stream(0, file.size())

    weakref.finalize(opener, copy.close)
    return opener


def _parts(name: str, opener: Opener, encoding: str) -> list[Part]:
    with readable(name):
        with opener() as file:
            start = file.read(512)
        for magic, codec in _COMPRESSIONS.items():
            if start.startswith(magic):
                return _parts(name, lambda: pa.CompressedInputStream(opener(), codec), encoding)  # noqa: B023
        if start.startswith(b"PAR1"):
            return [parquet_part(name, opener)]
        if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return workbook_parts(name, opener)
        if re.search(r'^[\ufeff\s\[]*\{\s*"', start.decode(encoding, errors="ignore"), re.MULTILINE):
            return [json_part(name, opener, encoding)]
        return [delimited_part(name, opener, encoding)]
