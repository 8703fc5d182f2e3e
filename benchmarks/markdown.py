"""Results as Markdown tables, ready for docs/benchmarks.md."""

from collections.abc import Iterable, Mapping

import pandas as pd


def show(title: str, rows: Iterable[tuple[str, Mapping[str, float]]], formats: Mapping[str, str]) -> None:
    """Rows of one name, such as those of several seeds, are averaged. `formats` picks the columns."""
    names, figures = zip(*rows, strict=True)
    means = pd.DataFrame(figures, index=names).reindex(columns=list(formats)).groupby(level=0, sort=False).mean()
    print(f"\n| {title} | {' | '.join(formats)} |\n{'|---' * (1 + len(formats))}|")
    for name, row in means.iterrows():
        cells = ("" if pd.isna(row[column]) else format(row[column], spec) for column, spec in formats.items())
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
