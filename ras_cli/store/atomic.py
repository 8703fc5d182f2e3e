"""Files that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PRIVATE = 0o600
PARTIAL = ".ras-*.partial"
"""The name of a file until it is complete."""


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, and its permissions, if the block ends without an error.

    Where the system allows, the file has no name while it is written, so even a killed process leaves nothing.
    """
    path = path.resolve()
    partial = path.with_name(PARTIAL.replace("*", secrets.token_hex(8)))
    try:
        descriptor = _nameless(path.parent, mode)
        with open(descriptor or partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if descriptor:
                # Python follows the link, as it must here, only when it is given some directory's descriptor.
                os.link(f"/proc/self/fd/{descriptor}", partial, src_dir_fd=descriptor)
        with suppress(FileNotFoundError):
            partial.chmod(path.stat().st_mode & mode)
        partial.replace(path)
    except OSError as error:
        if error.filename in (None, str(partial), partial):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write(path: Path, content: bytes, mode: int = 0o666) -> None:
    with replacing(path, mode) as file:
        file.write(content)


def _nameless(folder: Path, mode: int) -> int | None:
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with suppress(OSError):  # not every file system offers it
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode)
    return None
