"""Parsed rows as arrays on the cohort's clock: whose each one is, and the facts that other tables add."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ras_cli.spec.clock import DAY, Clock
from ras_cli.tables.cells.text import encoded, joined_ids

_IDS = ("patient", "episode", "rank")
_TIMES = ("time", "available", "event_at", "exit_at", "until", "birth")


class Records:
    """Histories are numbered in order of first appearance, with a patient's episodes together."""

    def __init__(self, rows: pa.RecordBatch, facts: list[pa.RecordBatch], clock: Clock | None, as_of: float) -> None:
        self._dated = clock is not None and clock.kind == "date"
        if as_of < np.inf:
            rows = rows.filter(self._arrays(rows.select(["time"]))["time"] <= as_of)
        self.owner, self.ids = _histories(rows)
        self.fields = self._arrays(rows)
        """By key, (rows,)."""
        self.time: NDArray[np.float64] = self.fields.get("time", np.zeros(len(rows)))
        self.facts = {key: values for table in facts for key, values in self._joined(table).items()}
        """By key, (histories,)."""

    def __len__(self) -> int:
        """The number of histories."""
        return len(self.ids)

    def field(self, key: str) -> NDArray[Any] | None:
        """(rows,) from whichever table had it, if any did."""
        return self.facts[key][self.owner] if key in self.facts else self.fields.get(key)

    def least(self, values: NDArray[np.floating]) -> NDArray[Any]:
        """(rows,) -> (histories,), NaN where all of a history's are."""
        return _reduced(np.fmin, values, self.owner, len(self))

    def greatest(self, values: NDArray[np.floating]) -> NDArray[Any]:
        return _reduced(np.fmax, values, self.owner, len(self))

    def any(self, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.bincount(self.owner[mask], minlength=len(self)) > 0

    def _arrays(self, rows: pa.RecordBatch) -> dict[str, NDArray[Any]]:
        arrays = {key: rows[key].to_numpy() for key in rows.schema.names if key not in _IDS}
        return arrays | {key: np.floor(arrays[key] / DAY) for key in _TIMES if self._dated and key in arrays}

    def _joined(self, facts: pa.RecordBatch) -> dict[str, NDArray[Any]]:
        """Of several rows for one history, such as periods of observation, the greatest value counts."""
        roles = [role for role in self.ids.schema.names if role in facts.schema.names]
        owner, keys = encoded(joined_ids(facts.select(roles)))
        place = pc.index_in(joined_ids(self.ids.select(roles)), keys).fill_null(len(keys)).to_numpy()
        arrays = self._arrays(facts)
        return {key: _reduced(np.fmax, values, owner, len(keys) + 1)[place] for key, values in arrays.items()}


def _histories(rows: pa.RecordBatch) -> tuple[NDArray[np.int64], pa.RecordBatch]:
    """(rows,) the history of each, and the ids of each history."""
    patient, patients = encoded(rows["patient"])
    if "episode" not in rows.schema.names:
        return patient.astype(np.int64), pa.record_batch({"patient": patients})
    episode, episodes = encoded(rows["episode"])
    owner, pairs = encoded(pa.array(patient.astype(np.int64) * len(episodes) + episode))
    patient, episode = np.divmod(pairs.to_numpy(), max(len(episodes), 1))
    order = np.argsort(patient, kind="stable")
    ids = {"patient": patients.take(patient[order]), "episode": episodes.take(episode[order])}
    return np.argsort(order)[owner], pa.record_batch(ids)


def _reduced(how: np.ufunc, values: NDArray[np.floating], owner: NDArray[np.integer], count: int) -> NDArray[Any]:
    result = np.full(count, np.nan, values.dtype)
    how.at(result, owner, values)
    return result
