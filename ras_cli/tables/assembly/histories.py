"""Whose each row is, and the facts of other tables brought to each history."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ras_cli.tables.cells.text import encoded

_NOT_FIELDS = ("patient", "episode", "rank")


def arrays(rows: pa.RecordBatch) -> dict[str, NDArray[Any]]:
    return {
        key: cells.to_numpy()
        for key, cells in zip(rows.schema.names, rows.columns, strict=True)
        if key not in _NOT_FIELDS
    }


@dataclass(frozen=True)
class Histories:
    """In order of first appearance, with a patient's episodes together."""

    owner: NDArray[np.int64]
    """(rows,)"""
    patients: pa.Array
    episodes: pa.Array | None

    @staticmethod
    def of(rows: pa.RecordBatch) -> "Histories":
        patient, patients = encoded(rows["patient"])
        if "episode" not in rows.schema.names:
            return Histories(patient.astype(np.int64), patients, None)
        episode, episodes = encoded(rows["episode"])
        owner, pairs = encoded(pa.array(patient.astype(np.int64) * len(episodes) + episode))
        patient, episode = np.divmod(pairs.to_numpy(), len(episodes))
        order = np.argsort(patient, kind="stable")
        return Histories(np.argsort(order)[owner], patients.take(patient[order]), episodes.take(episode[order]))

    def __len__(self) -> int:
        return len(self.patients)

    def least(self, values: NDArray[np.floating]) -> NDArray[Any]:
        """(rows,) -> (histories,), NaN where all of a history's are."""
        return _reduced(np.fmin, values, self.owner, len(self))

    def greatest(self, values: NDArray[np.floating]) -> NDArray[Any]:
        return _reduced(np.fmax, values, self.owner, len(self))

    def join(self, facts: pa.RecordBatch) -> dict[str, NDArray[Any]]:
        """(histories,) for each field. Of several rows, such as periods of observation, the greatest value counts."""
        mine, theirs = self.patients, facts["patient"]
        if "episode" in facts.schema.names:
            mine = pc.binary_join_element_wise(mine, self.episodes, "\0")
            theirs = pc.binary_join_element_wise(theirs, facts["episode"], "\0")
        owner, keys = encoded(theirs)
        place = pc.index_in(mine, keys).fill_null(len(keys)).to_numpy()
        return {key: _reduced(np.fmax, values, owner, len(keys) + 1)[place] for key, values in arrays(facts).items()}


def _reduced(how: np.ufunc, values: NDArray[np.floating], owner: NDArray[np.integer], count: int) -> NDArray[Any]:
    result = np.full(count, np.nan, values.dtype)
    how.at(result, owner, values)
    return result
