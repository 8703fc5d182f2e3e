"""Files that are written for the user to keep and edit."""

from collections.abc import Mapping
from pathlib import Path

from ras_cli.spec.errors import InvalidInput, Problem
from ras_cli.store import atomic


def write_new(folder: Path, texts: Mapping[str, str], *, force: bool = False) -> list[Path]:
    """Write texts by file name. Unless forced, none is written if any would replace a file that differs."""
    contents = {folder / name: text.encode() for name, text in texts.items()}
    in_the_way = [path for path, content in contents.items() if path.exists() and path.read_bytes() != content]
    if in_the_way and not force:
        remedy = "Name another folder with --out, or replace it with --force"
        raise InvalidInput(*(Problem("a different file has this name", remedy, str(path)) for path in in_the_way))
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        atomic.write(path, content)
    return list(contents)
