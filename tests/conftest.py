import io
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from ras_cli.cli import exit_code
from ras_cli.steps.drafts import write_new
from ras_cli.steps.machine import use_threads

ROOT = Path(__file__).parents[1]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
use_threads(1)
os.environ.pop("RAS_PROJECT", None)


@pytest.fixture(scope="session")
def root():
    """The checkout."""
    return ROOT


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout whose data/ holds the public cohorts."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the public cohorts are not beside the checkout")
    return folder


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str

    @property
    def table(self):
        """The CSV on stdout, every cell as text."""
        assert self.code in (0, 5), self.err
        return pd.read_csv(io.StringIO(self.out), dtype=str, keep_default_na=False)


@pytest.fixture
def ras(tmp_path, monkeypatch, capfd):
    """Run a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=None):
        if stdin is not None:
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        capfd.readouterr()
        return Result(exit_code([str(argument) for argument in arguments]), *capfd.readouterr())

    return run


@pytest.fixture
def spawn(tmp_path):
    """Start a command line as a process of its own, with scratch/ as its temporary folder."""
    (tmp_path / "scratch").mkdir()
    started = []

    def start(*arguments, **options):
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": tmp_path}
        defaults["env"] = os.environ | {"TMPDIR": str(tmp_path / "scratch")}
        started.append(subprocess.Popen([sys.executable, "-m", "ras_cli", *map(str, arguments)], **defaults | options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@dataclass(frozen=True)
class Trained:
    """A small sample and its trained project. Tests share them, and copy what they change."""

    project: Path
    data: Path
    costs: Path
    study: Path | None

    @property
    def settings(self):
        return ["--costs", self.costs, *(["--study", self.study] if self.study else [])]

    @property
    def frame(self):
        return pd.read_csv(self.data, dtype=str, keep_default_na=False)


def train_once(sample, tmp_path_factory, budget):
    """One worker of a parallel run trains, and the others wait for it."""
    from ras_cli import Project

    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / f"trained-{sample.name}"
    study = folder / "study.yaml" if sample.study else None
    trained = Trained(folder / f"{sample.name}.ras", folder / f"{sample.name}.csv", folder / "costs.yaml", study)
    with FileLock(folder.with_suffix(".lock")):
        project = Project(trained.project)
        if not trained.project.exists() or project.status().next != "evaluate":
            write_new(folder, sample.files())
            project.ingest(trained.data, costs=trained.costs, study=trained.study)
            project.train_predictor()
            project.train_policy(budget=budget)
    return trained


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Follow-up over time, on the ADNI-shaped sample."""
    from ras_cli.samples import adni

    return train_once(adni.generate(patients=250), tmp_path_factory, "2/year")


@pytest.fixture(scope="session")
def trained_panels(tmp_path_factory):
    """One-visit diagnosis."""
    from ras_cli.samples import panels

    return train_once(panels.generate(patients=1200), tmp_path_factory, None)


@pytest.fixture
def project(trained, tmp_path):
    """A copy of the trained project to change, and the only one in the folder where `ras` runs."""
    return Path(shutil.copytree(trained.project, tmp_path / trained.project.name))


@pytest.fixture
def instant_training(trained, monkeypatch):
    """Training hands back what is already trained, altered by the seed, and lists what it was asked for."""
    from ras_cli.core.model import Fitted, Model
    from ras_cli.store.folder import Folder

    model = Folder(trained.project).read().model()
    calls = []

    def fit_predictor(task, cohort, training, progress):
        calls.append("predictor")
        return replace(model.fitted, threshold=model.fitted.threshold + training.seed / 1000)

    def fit_policy(fitted, terms, cohort, training, progress):
        calls.append("policy")
        return replace(model, fitted=fitted, terms=terms)

    monkeypatch.setattr(Fitted, "fit", fit_predictor)
    monkeypatch.setattr(Model, "fit", fit_policy)
    return calls
