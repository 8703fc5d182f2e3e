"""What is said to the person at the keyboard. All of it goes to stderr."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ras_cli.core.progress import Progress, silent

if TYPE_CHECKING:
    from rich.console import Console


def console(quiet: bool = False) -> Console:
    """For rich's renderables. Strings are printed as they are, since they hold users' text."""
    from rich.console import Console

    return Console(stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that it cannot drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def say(*lines: str, quiet: bool = False) -> None:
    """Print plain lines, never wrapped, so that a log can be searched."""
    if not quiet:
        for line in lines:
            print(printable(line), file=sys.stderr)


@contextmanager
def progress_bar(quiet: bool = False) -> Iterator[Progress]:
    """A bar for the work under way, on a terminal only. It leaves nothing on the screen."""
    if quiet or not sys.stderr.isatty():
        yield silent
        return
    from rich import progress as rich

    columns = (
        rich.TextColumn("{task.description}"),
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        rich.TimeElapsedColumn(),
    )
    with rich.Progress(*columns, console=console(), transient=True, redirect_stdout=False, refresh_per_second=5) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda work, share: bar.update(task, description=work, total=1, completed=min(share, 0.999))
