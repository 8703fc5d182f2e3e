"""Cells that cannot be read: they stop the command, or with --skip-invalid leave their patients out."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ras_cli.spec.errors import InvalidInput, Problem
from ras_cli.tables.files.table import Batch

REJECTS = pa.schema({"patient": "string", "file": "string", "line": "int64", "column": "string", "cause": "string"})
_MOST_SHOWN = 20


@dataclass
class Faults:
    """Those of one batch."""

    batch: Batch
    found: list[tuple[NDArray[np.int64], Problem]] = field(default_factory=list)
    """Rows, and what is wrong with them. A fault without a column is the whole row's, and hides any in its cells."""

    def problem(self, row: int, column: str | None, cause: str, remedy: str) -> Problem:
        return Problem(cause, remedy, self.batch.file(row), int(self.batch.lines[row]), column)

    def add(self, rows: NDArray[np.int64], column: str | None, cause: str, remedy: str) -> None:
        for broken, problem in self.found if len(rows) else ():
            rows = rows if problem.column else np.setdiff1d(rows, broken)
        if len(rows):
            self.found.append((rows, self.problem(int(rows[0]), column, cause, remedy)))

    def refusal(self) -> InvalidInput:
        problems = [
            replace(problem, cause=f"{problem.cause} (also on {len(rows) - 1:,} more)") if len(rows) > 1 else problem
            for rows, problem in self.found
        ]
        return InvalidInput(*sorted(problems, key=lambda problem: (problem.file, problem.line))[:_MOST_SHOWN])

    def rejects(self, patients: pa.Array) -> pa.Table:
        """A row for each fault."""
        tables = [
            [
                patients.take(rows),
                [self.batch.file(row) for row in rows],
                self.batch.lines[rows],
                [problem.column] * len(rows),
                [problem.cause] * len(rows),
            ]
            for rows, problem in self.found
        ]
        return pa.concat_tables(pa.table(columns, schema=REJECTS) for columns in tables).sort_by("line")
