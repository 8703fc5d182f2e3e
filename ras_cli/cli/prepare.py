"""The commands that come before training."""

from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ras_cli.cli import options
from ras_cli.cli.terminal import progress_bar, say
from ras_cli.steps.machine import use_threads

Out = Annotated[Path, Option(metavar="DIR", help="The folder to write into.")]
Force = Annotated[bool, Option("--force", help="Replace files of the same names that differ.")]


class SampleName(StrEnum):
    ADNI = "adni"
    PAPER = "paper"
    PANELS = "panels"


def sample(
    name: Annotated[SampleName, Argument(help="A memory clinic, the RAS paper's process, or one-visit diagnosis.")],
    out: Out = Path(),
    size: Annotated[int | None, Option(min=1, metavar="N", help="The number of patients.")] = None,
    seed: options.Seed = 0,
    force: Force = False,
    quiet: options.Quiet = False,
) -> None:
    """Write a synthetic cohort with its cost and study files.

    Example: ras sample adni --out trial
    """
    from ras_cli.cli.summaries import command
    from ras_cli.steps.drafts import write_new

    generate = import_module(f"ras_cli.samples.{name}").generate
    table, *settings = write_new(out, (generate(seed, size) if size else generate(seed)).files(), force=force)
    say(f"Wrote {table}, which is synthetic, with {' and '.join(map(str, settings))}.", quiet=quiet)
    say(
        f"Next: {command('ingest', table, *(word for path in settings for word in (f'--{path.stem}', path)))}",
        quiet=quiet,
    )


def init(
    files: options.Files,
    out: Out = Path(),
    patients: options.Patients = None,
    encoding: options.Encoding = "utf-8",
    force: Force = False,
    quiet: options.Quiet = False,
) -> None:
    """Draft a study.yaml and a costs.yaml from a table.

    Example: ras init labevents.csv.gz --patients patients.csv
    """
    from ras_cli.cli.summaries import command
    from ras_cli.steps.drafts import write_new
    from ras_cli.tables.draft import draft
    from ras_cli.tables.source import Source

    drafted = draft(Source(files, patients, encoding))
    study, costs = write_new(out, {"study.yaml": drafted.study, "costs.yaml": drafted.costs}, force=force)
    also = [*(("--patients", patients) if patients else ()), *(("--encoding", encoding) if encoding != "utf-8" else ())]
    say(f"Wrote {study} and {costs}. Check the roles and the outcome, and fill in the prices.", quiet=quiet)
    say(f"Next: {command('ingest', *files, *also, '--costs', costs, '--study', study)}", quiet=quiet)


def ingest(
    files: options.Files,
    costs: options.Costs,
    study: options.Study = None,
    project: options.NewProjectDir = None,
    id: options.Id = None,
    time: options.Time = None,
    outcome: options.Outcome = None,
    patients: options.Patients = None,
    encoding: options.Encoding = "utf-8",
    seed: options.Seed = 0,
    threads: options.Threads = None,
    quiet: options.Quiet = False,
) -> None:
    """Validate a cohort and store it in a project folder.

    Example: ras ingest adni.csv --costs costs.yaml
    """
    use_threads(threads)
    from ras_cli.cli.summaries import next_step, understood
    from ras_cli.steps.ingest import store_cohort
    from ras_cli.store.folder import Folder
    from ras_cli.tables.ingest import ingest
    from ras_cli.tables.source import Source

    folder, source = Folder(options.new_project_path(project, files)), Source(files, patients, encoding)
    with progress_bar(quiet) as progress:
        ingested = ingest(source, costs, study, id=id, time=time, outcome=outcome, seed=seed, progress=progress)
        generation = store_cohort(folder, ingested, progress)
    say(*understood(ingested.summary), f"Stored in {folder.path}.", next_step(folder, generation), quiet=quiet)
