"""The commands that score patients."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from ras_cli.cli import options
from ras_cli.cli.destination import Destination
from ras_cli.cli.terminal import progress_bar, say
from ras_cli.spec.errors import UsageError
from ras_cli.spec.formats import Format
from ras_cli.steps.machine import use_threads

if TYPE_CHECKING:
    import pyarrow as pa

    from ras_cli.core.progress import Progress
    from ras_cli.steps.scoring import Scoring

PATIENTS_LEFT_OUT = 5

SkipInvalid = Annotated[
    bool, Option("--skip-invalid", help="Leave out patients with invalid rows, list them in a file, and exit with 5.")
]
Rejects = Annotated[
    Path | None,
    Option(metavar="FILE", help="Where to list them. Default: -o's name + .rejects.csv, else ras.rejects.csv."),
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Score on the Dask cluster with this scheduler.")]


def schedule(
    files: options.Files,
    project: options.ProjectDir = None,
    budget: options.Budget = None,
    as_of: options.AsOf = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Keep only the patients who are due by then.")] = None,
    explain: Annotated[bool, Option("--explain", help="Add a short reason for each row.")] = False,
    patients: options.Patients = None,
    encoding: options.Encoding = "utf-8",
    allow_missing: options.AllowMissing = False,
    skip_invalid: SkipInvalid = False,
    rejects: Rejects = None,
    output: options.Output = None,
    format: options.OutputFormat = None,
    scheduler: Scheduler = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    quiet: options.Quiet = False,
) -> None:
    """Give each patient's next visit and tests.

    Example: ras schedule today.csv --until 2027-03-31 -o visits.csv
    """
    use_threads(threads)
    from ras_cli.cli.summaries import caveats
    from ras_cli.steps.choice import Goal
    from ras_cli.steps.schedule import schedule
    from ras_cli.steps.scoring import Scoring
    from ras_cli.store.folder import Folder
    from ras_cli.tables.output.fhir import service_requests
    from ras_cli.tables.source import Source

    goal, destination = Goal(budget), Destination(output, format, [*files, patients], fhir=True)
    generation = Folder(options.project_path(project)).read()
    scoring = Scoring(Source(files, patients, encoding), allow_missing, skip_invalid, scheduler)

    def tables(progress: Progress) -> Iterator[pa.Table]:
        advice = schedule(
            generation, scoring, goal, as_of=as_of, until=until, explain=explain, device=device, progress=progress
        )
        for table in advice:
            yield service_requests(table, generation.terms) if format is Format.FHIR else table
        scoring.notes += caveats(goal.point(generation))

    _deliver(tables, scoring, destination, _rejects_file(rejects, scoring, destination, [*files, patients]), quiet)


def predict(
    files: options.Files,
    project: options.ProjectDir = None,
    patients: options.Patients = None,
    encoding: options.Encoding = "utf-8",
    allow_missing: options.AllowMissing = False,
    skip_invalid: SkipInvalid = False,
    rejects: Rejects = None,
    output: options.Output = None,
    format: options.OutputFormat = None,
    scheduler: Scheduler = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    quiet: options.Quiet = False,
) -> None:
    """Give the risk at each visit, from the rows up to it.

    A row with no values asks for a forecast.

    Example: zcat visits.csv.gz | ras predict - --format jsonl
    """
    use_threads(threads)
    from ras_cli.steps.predict import predict
    from ras_cli.steps.scoring import Scoring
    from ras_cli.store.folder import Folder
    from ras_cli.tables.source import Source

    destination = Destination(output, format, [*files, patients])
    generation = Folder(options.project_path(project)).read()
    scoring = Scoring(Source(files, patients, encoding), allow_missing, skip_invalid, scheduler)

    def tables(progress: Progress) -> Iterator[pa.Table]:
        return predict(generation, scoring, device=device, progress=progress)

    _deliver(tables, scoring, destination, _rejects_file(rejects, scoring, destination, [*files, patients]), quiet)


def _rejects_file(
    named: Path | None, scoring: Scoring, beside: Destination, inputs: list[Path | None]
) -> Destination | None:
    if not scoring.skip_invalid:
        if named:
            raise UsageError("--rejects lists the patients that --skip-invalid leaves out. Give both.")
        return None
    output = beside.path if beside.path and not beside.is_stream else Path("ras")
    path = named or output.with_name(f"{output.name}.rejects.csv")
    if path == Path("-") or path.resolve() == (beside.path and beside.path.resolve()):
        raise UsageError("--rejects needs a file of its own.")
    return Destination(path, Format.CSV, inputs)


def _deliver(
    tables: Callable[[Progress], Iterator[pa.Table]],
    scoring: Scoring,
    destination: Destination,
    rejects: Destination | None,
    quiet: bool,
) -> None:
    def work() -> Generator[pa.Table, None, None]:
        with progress_bar(quiet) as progress:
            yield from tables(progress)
        # Before the output, which must never stand without its rejects, or beside those of an earlier night.
        if rejects and rejects.path and (len(scoring.rejects) or rejects.path.exists()):
            rejects.write([scoring.rejects])

    with closing(work()) as results:
        destination.write(results)
    say(*scoring.notes, quiet=quiet)
    if rejects and len(scoring.rejects):
        say(f"error: patients with invalid rows were left out. See {rejects.path} (faults: {len(scoring.rejects):,}).")
        raise Exit(PATIENTS_LEFT_OUT)
