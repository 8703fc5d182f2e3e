"""What can go wrong that a user can mend. Each kind has its exit code, and none prints a traceback."""

from dataclasses import dataclass


class RasError(Exception):
    """The machine failed the command."""

    exit_code = 1


class UsageError(RasError):
    """The command line, or the arguments of a Python call, are wrong."""

    exit_code = 2


@dataclass(frozen=True)
class Problem:
    """One fault in an input. It never holds a patient's id or values."""

    cause: str
    remedy: str
    file: str | None = None
    line: int | None = None
    column: str | None = None

    def __str__(self) -> str:
        place = [self.file, self.line and f"line {self.line}", self.column and f"column {self.column}"]
        where = ", ".join(part for part in place if part)
        return f"{where}{': ' if where else ''}{self.cause}. {self.remedy}."


class InvalidInput(RasError):
    """Input was refused, and nothing was written."""

    exit_code = 3

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class MissingStep(RasError):
    """An earlier step is missing or stale. The message names the command to run."""

    exit_code = 4
