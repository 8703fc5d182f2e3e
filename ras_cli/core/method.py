"""The one place where the method is chosen: RAS over time, SM-DDPO for one visit."""

from importlib import import_module
from typing import Protocol, cast

import torch

from ras_cli.core.answers import Answers
from ras_cli.core.cohort import Cohort
from ras_cli.core.policy import Lesson, Policy
from ras_cli.core.predictor import Predictor, Weights
from ras_cli.core.progress import Progress
from ras_cli.spec.task import Task, Terms
from ras_cli.spec.training import Training


class Method(Protocol):
    """What the packages `sensing` and `panels` each export."""

    def fit_predictor(
        self, task: Task, train: Cohort, validation: Cohort, answers: Answers, training: Training, progress: Progress
    ) -> Predictor: ...

    def load_predictor(self, task: Task, weights: Weights, device: torch.device) -> Predictor: ...

    def fit_policy(self, lesson: Lesson, progress: Progress) -> Policy: ...

    def load_policy(self, task: Task, terms: Terms, weights: Weights, device: torch.device) -> Policy: ...


def method_for(task: Task) -> Method:
    """Imported on demand, so that neither method waits for the other's libraries."""
    return cast(Method, import_module("ras_cli.core.sensing" if task.timing else "ras_cli.core.panels"))
