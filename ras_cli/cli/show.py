"""The command that draws one patient."""

from typing import Annotated

from typer import Argument, Option

from ras_cli.cli import options
from ras_cli.cli.terminal import printable
from ras_cli.steps.machine import use_threads


def show(
    patient: Annotated[str, Argument(metavar="PATIENT", help="The patient's id, as typed in the table.")],
    files: options.Files,
    project: options.ProjectDir = None,
    budget: options.Budget = None,
    episode: Annotated[
        str | None, Option(metavar="ID", help="Which of the patient's stays. Default: the latest.")
    ] = None,
    as_of: options.AsOf = None,
    patients: options.Patients = None,
    encoding: options.Encoding = "utf-8",
    allow_missing: options.AllowMissing = False,
    threads: options.Threads = None,
) -> None:
    """Draw one patient's results, risk over time and planned visit.

    Example: ras show 17 adni.csv
    """
    use_threads(threads)
    from rich.console import Console

    from ras_cli.report.patient import drawing
    from ras_cli.steps.choice import Goal
    from ras_cli.steps.show import show
    from ras_cli.store.folder import Folder
    from ras_cli.tables.source import Source

    goal, source = Goal(budget), Source(files, patients, encoding)
    generation = Folder(options.project_path(project)).read()
    shown = show(generation, patient, source, goal, episode=episode, as_of=as_of, allow_missing=allow_missing)
    screen = Console(markup=False, emoji=False, highlight=False)
    for part in drawing(shown, printable):
        screen.print(part)
