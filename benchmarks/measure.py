"""Time a whole process."""

import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

# A child's peak memory starts at its parent's, so a small fresh interpreter starts the command and reports on it.
_WATCHER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[2:])
wall, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20)
with open(sys.argv[1], "w") as report:
    json.dump([wall, used.ru_utime + used.ru_stime, peak], report)
sys.exit(code)
"""

Command = Sequence[str | Path | float]


@dataclass(frozen=True)
class Usage:
    wall: float
    """Seconds."""
    cpu: float
    """User and system seconds, children included."""
    peak: float
    """Resident GiB of the largest process."""
    stdout: str

    def __str__(self) -> str:
        return f"{self.wall:7.2f} s wall {self.cpu:7.2f} s CPU {self.peak:5.2f} GiB"


def ras(*arguments: str | Path | float) -> Command:
    """The command line that runs `ras` in this interpreter."""
    return [sys.executable, "-m", "ras_cli", *arguments]


def python(code: str, *arguments: str | Path | float) -> Command:
    """The command line that runs some code in a fresh interpreter."""
    return [sys.executable, "-c", code, *arguments]


def measure(command: Command, cwd: Path | None = None, pipe: Path | None = None) -> Usage:
    """Run a command to its end, with the file `pipe` piped into it if given. A failure raises with its stderr."""
    words = [str(word) for word in command]
    if pipe:
        words = ["sh", "-c", 'cat "$0" | "$@"', str(pipe), *words]
    with TemporaryDirectory() as scratch:
        report = Path(scratch, "usage.json")
        done = subprocess.run(python(_WATCHER, report, *words), cwd=cwd, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(f"{' '.join(words)} exited with {done.returncode}:\n{done.stderr}")
        return Usage(*json.loads(report.read_text()), done.stdout)


def best_of(repeats: int, command: Command, cwd: Path | None = None, pipe: Path | None = None) -> Usage:
    """The fastest of several runs, which is the one least disturbed by the machine's other work."""
    return min((measure(command, cwd, pipe) for _ in range(repeats)), key=lambda usage: usage.wall)
