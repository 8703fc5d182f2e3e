"""The record of a project folder: what it holds, and what each part was made from."""

from typing import Annotated, Literal

from pydantic import Field

from ras_cli.spec.base import Spec
from ras_cli.spec.front import Front
from ras_cli.spec.reading import Reading
from ras_cli.spec.task import Task, Terms
from ras_cli.spec.training import Training

FORMAT = 1
"""Raised when a release writes what earlier ones cannot read. Every release reads all earlier formats."""

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Name = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]


class Part(Spec):
    files: dict[Name, Digest]
    """The SHA-256 of each file, by name."""


class CohortPart(Part):
    """The patients, and all that was settled when they were read."""

    task: Task
    terms: Terms
    reading: Reading
    records: Digest
    """Of all in the cohort that a predictor learns from."""
    bars: Digest
    """Of the tests that `unless` rules forbid."""
    histories: int
    rows: int


class TrainedPart(Part):
    training: Training
    made_from: Digest
    """Of its inputs. The part is stale once they differ."""


class Choice(Spec):
    """The point of the front that `schedule` follows, and what it was chosen for."""

    point: str
    budget: str | None = None
    max_missed: float | None = None


class PolicyPart(TrainedPart):
    front: Front
    choice: Choice


class Manifest(Spec):
    """One generation of a project. Replacing this file is the single step that changes a project."""

    format: Literal[1] = 1
    cohort: CohortPart
    predictor: TrainedPart | None = None
    policy: PolicyPart | None = None
