"""Time every command through a file, a pipe and Python, for both methods, on one patient and on many."""

from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from timeit import repeat

import pandas as pd

from benchmarks import feeds
from benchmarks.measure import Command, best_of, python, ras
from ras_cli import Project


def process(label: str, line: Command, repeats: int = 1, cwd: Path | None = None, pipe: Path | None = None) -> None:
    print(f"  {label:<42}{best_of(repeats, line, cwd, pipe)}", flush=True)


def call(label: str, work: Callable[[], object], repeats: int = 1) -> None:
    print(f"  {label:<42}{median(repeat(work, number=1, repeat=repeats)):9.4f} s wall", flush=True)


def steps(name: str, folder: Path) -> None:
    """From the sample to its report. This leaves the trained project in the folder."""
    data, settings = folder / f"{name}.csv", feeds.settings
    process("sample", ras("sample", name), cwd=folder)
    process("init", ras("init", data, "--out", "draft"), cwd=folder)
    process("ingest, pipe", ras("ingest", "-", *settings(folder), "-p", f"{name}.ras"), cwd=folder, pipe=data)
    process("ingest, file", ras("ingest", data, *settings(folder)), cwd=folder)
    for command in ("train-predictor", "train-policy", "train-policy --budget 1000", "evaluate", "status"):
        process(command, ras(*command.split()), cwd=folder)
    process("evaluate, pipe", ras("evaluate", "-"), cwd=folder, pipe=data)
    process("run", ras("run", data, *settings(folder)), cwd=folder)

    project, study = Project(folder / "python"), folder / "study.yaml"
    ingest = partial(project.ingest, pd.read_csv(data), folder / "costs.yaml", study if study.exists() else None)
    call("ingest, Python", ingest)
    for step in (project.train_predictor, project.train_policy, project.evaluate):
        call(f"{step.__name__}, Python", step)


def scoring(name: str, folder: Path, patients: int, repeats: int) -> None:
    feed, project = feeds.population(name, patients, folder), Project(folder / f"{name}.ras")
    frame, size = pd.read_csv(feed), f"{patients:,} patient{'s' * (patients > 1)}"
    for command in ("schedule", "predict"):
        process(f"{command}, {size}, file", ras(command, feed, "-o", "out.parquet"), repeats, folder)
        process(f"{command}, {size}, pipe", ras(command, "-"), repeats, folder, feed)
        call(f"{command}, {size}, Python", partial(getattr(project, command), frame), repeats**2)
    for extra in ("--format jsonl", "--format fhir", "--explain"):
        process(f"schedule {extra}, {size}", ras("schedule", feed, *extra.split(), "-o", "out"), repeats, folder)
    process(f"show, of {size}", ras("show", 0, feed), repeats, folder)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=300_000, help="in the large input")
    options = parser.parse_args()
    print("Start-up")
    process("ras --help", ras("--help"), 5)
    process("import torch, torchcde", python("import torch, torchcde"), 5)
    for name in ("adni", "panels"):
        print(f"ras sample {name}")
        with TemporaryDirectory() as scratch:
            steps(name, Path(scratch))
            scoring(name, Path(scratch), 1, 5)
            scoring(name, Path(scratch), options.patients, 1)


if __name__ == "__main__":
    main()
