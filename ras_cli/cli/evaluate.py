"""The command that compares strategies."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ras_cli.cli import options
from ras_cli.cli.destination import Destination
from ras_cli.cli.terminal import printable, progress_bar, say
from ras_cli.spec.errors import UsageError
from ras_cli.steps.machine import use_threads

if TYPE_CHECKING:
    from ras_cli.steps.evaluate import Evaluated


def evaluate(
    files: options.OptionalFiles = None,
    project: options.ProjectDir = None,
    budget: options.Budget = None,
    max_missed: options.MaxMissed = None,
    patients: options.Patients = None,
    encoding: options.Encoding = "utf-8",
    output: options.Output = None,
    format: options.OutputFormat = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    quiet: options.Quiet = False,
) -> None:
    """Compare every strategy, and write the report.

    Strategies are replayed on the test split, or on the cohort in FILE. --budget and --max-missed move the choice in
    this evaluation only; `ras train-policy` stores one.

    Example: ras evaluate --budget 300 -o strategies.csv
    """
    use_threads(threads)
    from ras_cli.steps.choice import Goal
    from ras_cli.store.folder import Folder
    from ras_cli.tables.source import Source

    if patients and not files:
        raise UsageError("--patients is joined to FILE. Name one, or leave both out to evaluate on the test split.")
    goal, destination = Goal(budget, max_missed), Destination(output, format, [*(files or ()), patients])
    folder, source = Folder(options.project_path(project)), Source(files, patients, encoding) if files else None
    from ras_cli.steps.evaluate import evaluate

    with progress_bar(quiet) as progress:
        evaluated = evaluate(folder, source, goal=goal, seed=seed, device=device, progress=progress)
    present(evaluated, destination, quiet)


def present(evaluated: Evaluated, destination: Destination, quiet: bool) -> None:
    """The rows to their destination, then the verdict to stderr."""
    from rich.console import Console

    from ras_cli.report.terminal import comparison, summary

    if destination.on_screen:
        Console(markup=False, emoji=False, highlight=False).print(comparison(evaluated.evaluation, printable), "")
    else:
        destination.write([evaluated.table])
    say(*evaluated.notes, *summary(evaluated.evaluation), f"Report: {evaluated.page}", quiet=quiet)
