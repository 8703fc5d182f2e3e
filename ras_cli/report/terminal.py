"""The evaluation on a terminal."""

from collections.abc import Callable

from rich.box import SIMPLE_HEAD
from rich.table import Table

from ras_cli.report.verdict import verdict
from ras_cli.report.words import ABSENT, Words
from ras_cli.spec.evaluation import Evaluation

_OVER_TIME = {"cost": "cost", "visits": "visits", "auroc": "AUROC", "missed": "missed", "false_alerts": "extra"}
_ONE_VISIT = {"cost": "cost", "auroc": "AUROC", "f1": "F1", "sensitivity": "sens.", "ppv": "PPV"}


def comparison(evaluation: Evaluation, printable: Callable[[str], str]) -> Table:
    """Every strategy by cost, narrow enough for 80 columns. `printable` makes users' names safe to show."""
    words = Words(evaluation)
    columns = _ONE_VISIT if words.one_visit else _OVER_TIME | {"delay": "delay"}
    table = Table("", box=SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("strategy", overflow="fold")
    for title in columns.values():
        table.add_column(title, justify="right", no_wrap=True)
    for result in sorted(evaluation.main.results, key=lambda result: result.figures["cost"].value):
        cells = [words.figure(n, result.figures[n].value) if n in result.figures else ABSENT for n in columns]
        chosen = result.role == "chosen"
        style = "bold green" if chosen else "bold" if result.role else None
        table.add_row(">" if chosen else "", printable(result.name), *cells, style=style)
    return table


def summary(evaluation: Evaluation) -> list[str]:
    """The page's verdict, a sentence or two to a line."""
    found = verdict(evaluation)
    return [
        f"What to do: {found.do}",
        f"What it saves: {found.saves}",
        f"What it gives up: {found.gives_up}",
        found.bound,
        found.basis,
        *(f"Caution: {caution}" for caution in found.cautions),
    ]
