"""Arguments and options that several commands share."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ras_cli.spec.errors import MissingStep, UsageError
from ras_cli.spec.formats import Format

_FILES = "Tables, folders of them, or - for standard input."

Files = Annotated[list[Path], Argument(metavar="FILE", help=_FILES, show_default=False)]
OptionalFiles = Annotated[list[Path] | None, Argument(metavar="FILE", help=_FILES, show_default=False)]
ProjectDir = Annotated[
    Path | None,
    Option(
        "--project", "-p", metavar="DIR", help="The project folder. Default: $RAS_PROJECT, else the only *.ras here."
    ),
]
Patients = Annotated[Path | None, Option(metavar="FILE", help="A table of one row per patient to join.")]
Encoding = Annotated[str, Option(metavar="NAME", help="Of text that is not UTF-8, such as cp1252.")]
AllowMissing = Annotated[
    bool,
    Option("--allow-missing", help="Take a trained column that the table lacks as not measured."),
]
AsOf = Annotated[str | None, Option(metavar="TIME", help="Take this as now, and hide later rows and events.")]
Budget = Annotated[
    str | None, Option(metavar="AMOUNT", help="Mean spend per patient (300), or per time followed (400/year).")
]
MaxMissed = Annotated[
    float | None,
    Option(metavar="SHARE", help="Choose the cheapest strategy certified to miss at most this share of alerts."),
]
Output = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="Write here, whole or not at all."),
]
OutputFormat = Annotated[
    Format | None,
    Option(
        "--format",
        metavar="FORMAT",
        help="csv, jsonl, parquet or, for schedule, fhir. Default: by -o's extension; a table on a terminal; else csv.",
    ),
]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print nothing on stderr but errors.")]
SEED = Option(min=0, max=2**31 - 1, metavar="N", help="The same seed, input and threads give the same result.")
Seed = Annotated[int, SEED]
Threads = Annotated[int | None, Option(min=1, metavar="N", help="CPU threads to use. Default: every core.")]
Device = Annotated[str, Option(metavar="NAME", help="Where torch computes: cpu, cuda, cuda:1...")]
Costs = Annotated[Path, Option(metavar="FILE", help="The tests and their prices (costs.yaml).", show_default=False)]
Study = Annotated[Path | None, Option(metavar="FILE", help="The roles of columns and the outcome (study.yaml).")]
Id = Annotated[str | None, Option("--id", metavar="COLUMN", help="The patient's id. Overrides the study file.")]
Time = Annotated[str | None, Option(metavar="COLUMN", help="The time of a row. Overrides the study file.")]
Outcome = Annotated[str | None, Option(metavar="COLUMN", help="The outcome. Overrides the study file.")]
NewProjectDir = Annotated[
    Path | None,
    Option("--project", "-p", metavar="DIR", help="The project folder. Default: the first file's stem + .ras"),
]


def new_project_path(named: Path | None, files: list[Path]) -> Path:
    """The folder for a project made from these files."""
    if named:
        return named
    if files[0] == Path("-"):
        return Path("stdin.ras")
    return Path(f"{Path(files[0].absolute().name.removesuffix('.gz')).stem}.ras")


def project_path(named: Path | None) -> Path:
    """The folder of an existing project."""
    if path := named or os.environ.get("RAS_PROJECT"):
        return Path(path)
    match sorted(path for path in Path().glob("*.ras") if path.is_dir()):
        case [only]:
            return only
        case []:
            raise MissingStep("There is no project here. Run `ras ingest` or `ras run`, or name one with -p.")
        case several:
            raise UsageError(f"There are several projects here: {', '.join(map(str, several))}. Name one with -p.")
