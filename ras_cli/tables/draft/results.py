"""The results that a table holds, their names, and which of them come together."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ras_cli.spec import limits
from ras_cli.spec.layouts import DICTIONARIES
from ras_cli.tables.cells.categories import is_absent
from ras_cli.tables.cells.text import encoded, text
from ras_cli.tables.draft.sample import Sample
from ras_cli.tables.extract import Extract
from ras_cli.tables.files.opening import open_parts, stem, tables_in
from ras_cli.tables.files.table import Table

_MOST_CODES = 60
_TOGETHER = 0.85
"""Of the visits with either of two results, the share with both from which they are taken for one panel."""


@dataclass(frozen=True)
class Result:
    """A column or a code that a test may measure."""

    name: str
    at: NDArray[np.bool_]
    """(visits,) where it has a value."""
    label: str | None = None
    units: Counter[str] = field(default_factory=Counter)


def column_results(sample: Sample, names: list[str]) -> tuple[list[Result], list[str]]:
    """Of a wide table: the columns of numbers, and the names of the others."""
    values = {name: sample.numbers(name) for name in names}
    numeric = [name for name in names if np.isfinite(values[name]).sum() > 4 * np.isinf(values[name]).sum()]
    return [Result(name, ~np.isnan(values[name])) for name in numeric], [name for name in names if name not in numeric]


def coded_results(
    extract: Extract, sample: Sample, settings: dict[str, Any], encoding: str
) -> tuple[list[Result], list[str]]:
    """Of a long table: the most frequent codes of numbers, and the other codes."""
    long, moment = settings["long"], encoded(sample[settings["time"]])[0] if "time" in settings else 0
    visit = encoded(pa.array(sample.patient.astype(np.int64) * len(sample.patient) + moment))[0]
    position, distinct = encoded(sample[long["name"]])
    codes, values = text(distinct).to_pylist(), sample.numbers(long["value"])
    measured = np.isfinite(values)
    rows = np.bincount(position, ~np.isnan(values) | extract.layout.every_row_done)
    ranked = [index for index in np.argsort(-rows, kind="stable") if codes[index]]
    numeric = np.bincount(position, measured) > 0.8 * rows
    chosen = [index for index in ranked if numeric[index]][:_MOST_CODES]
    labels = _labels(extract, [codes[index] for index in chosen], encoding)
    results = []
    for index in chosen:
        own = measured & (position == index)
        units = text(sample[long["unit"]].filter(own)).to_pylist() if "unit" in long else []
        at = np.bincount(visit[own], minlength=visit.max() + 1) > 0
        results.append(
            Result(codes[index], at, labels.get(codes[index]), Counter(u for u in units if u and not is_absent(u)))
        )
    return results, [codes[index] for index in ranked if index not in chosen]


def _labels(extract: Extract, codes: list[str], encoding: str) -> dict[str, str]:
    """The names of these codes, from any dictionary table that was given or lies beside the first file."""
    first = Path(extract.rows.parts[0].name)
    files = [*map(Path, extract.unused), *(tables_in(first.parent, "*") if first.is_file() else ())]
    labels: dict[str, str] = {}
    for file in dict.fromkeys(files):
        if columns := DICTIONARIES.get(stem(file.name).lower()):
            for batch in Table(open_parts(file, encoding)).batches(columns):
                known, names = (text(batch.cells[name]) for name in columns)
                wanted = pc.is_in(known, pa.array(codes, pa.string()))
                labels.update(zip(known.filter(wanted).to_pylist(), names.filter(wanted).to_pylist(), strict=True))
    return labels


def panels(results: list[Result]) -> list[list[Result]]:
    """Each joins the first panel whose most frequent result it comes with. One that is never missing tells nothing."""
    found: list[list[Result]] = []
    for result in sorted(results, key=lambda result: -result.at.sum()):
        for panel in found:
            lead = panel[0].at
            if lead.mean() < 0.99 and (lead & result.at).sum() >= _TOGETHER * (lead | result.at).sum():
                panel.append(result)
                break
        else:
            found.append([result])
    return found[: limits.TESTS]
