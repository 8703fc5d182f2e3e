"""Pieces joined into one cohort."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ras_cli.core.cohort import Cohort, offsets_of
from ras_cli.tables.assembly.piece import Chunk, Piece
from ras_cli.tables.threads import mapped


def whole(pieces: Iterable[Piece]) -> Chunk:
    counts: Counter[str] = Counter()
    parts: dict[str, list[NDArray[Any]]] = {}
    groups: dict[str, list[NDArray[Any]]] = {}
    for chunk in mapped(Piece.load, pieces):
        counts.update(chunk.counts)
        for name in ("patients", "lengths", "time", "values", "done", "barred", "labels", "split", "ended", "episodes"):
            if (array := getattr(chunk.cohort, name)) is not None:
                parts.setdefault(name, []).append(array)
        for name, array in chunk.cohort.subgroups.items():
            groups.setdefault(name, []).append(array)
    joined = {name: _drained(arrays) for name, arrays in parts.items()}
    subgroups = {name: _drained(arrays) for name, arrays in groups.items()}
    return Chunk(Cohort(offsets=offsets_of(joined.pop("lengths")), subgroups=subgroups, **joined), counts)


def _drained(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    """Concatenated, freeing each as it is copied, so that the whole is never in memory twice."""
    end = sum(map(len, arrays))
    joined = np.empty((end, *arrays[0].shape[1:]), arrays[0].dtype)
    while arrays:
        last = arrays.pop()
        joined[end - len(last) : end] = last
        end -= len(last)
    return joined
