"""The first batch of a table, read leniently: a draft is made before anything is known to be valid."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ras_cli.spec.errors import InvalidInput
from ras_cli.tables.cells.categories import is_absent, natural, plain
from ras_cli.tables.cells.dates import read_moments
from ras_cli.tables.cells.numbers import Mark, decimal_mark, read_numbers
from ras_cli.tables.cells.text import each_distinct, encoded, text
from ras_cli.tables.files.part import folded
from ras_cli.tables.files.table import Table


@dataclass(frozen=True)
class Sample:
    cells: dict[str, pa.Array]
    patient: NDArray[np.int32]
    """(rows,)"""
    mark: Mark

    @staticmethod
    def of(table: Table, id: str) -> "Sample":
        batch = next(table.batches([id, *table.names, *filter(table.has, table.derived)]))
        if not len(batch):
            raise InvalidInput(table.problem("the table has no rows", "Check the export"))
        cells = {folded(name): cells for name, cells in batch.cells.items()} | batch.cells
        return Sample(
            cells, encoded(cells[id])[0], decimal_mark(batch.cells.values(), batch.parts[0].delimiter) or "point"
        )

    def __getitem__(self, name: str) -> pa.Array:
        return self.cells[name if name in self.cells else folded(name)]

    def numbers(self, name: str) -> NDArray[np.float32]:
        return read_numbers(self[name], self.mark).values

    def moments(self, name: str) -> NDArray[np.float64]:
        return read_moments(self[name].drop_null()[:1000], "day-first").seconds

    def levels(self, name: str) -> list[str]:
        """The first hundred distinct values, sorted."""
        written = text(self[name].unique()[:100]).to_pylist()
        return sorted({plain(cell) for cell in written if cell and not is_absent(cell)}, key=natural)

    def varies(self, name: str) -> bool:
        """Whether some patient's rows differ in it, if only by a gap."""
        positions = np.where(each_distinct(self[name], is_absent, bool), -1, encoded(self[name])[0])
        last = np.empty(self.patient.max() + 1, positions.dtype)
        last[self.patient] = positions
        return bool((last[self.patient] != positions).any())
