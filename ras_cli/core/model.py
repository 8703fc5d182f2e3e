"""The two things that training makes: a fitted predictor, and on it a policy with its front."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import groupby

import numpy as np
import torch
from numpy.typing import NDArray

from ras_cli.core import follow
from ras_cli.core.answers import Answers
from ras_cli.core.catalogue import Catalogue
from ras_cli.core.cohort import Cohort, Split
from ras_cli.core.fixed import NO_TESTS, Fixed
from ras_cli.core.front import undominated
from ras_cli.core.method import method_for
from ras_cli.core.policy import Lesson, Policy
from ras_cli.core.predictor import Predictor, Weights
from ras_cli.core.progress import Progress, silent
from ras_cli.core.quality import alert_threshold, labelled_risk
from ras_cli.core.replay import Replay
from ras_cli.core.rules import Rules
from ras_cli.core.strategy import Strategy
from ras_cli.core.survey import Survey
from ras_cli.core.trace import Trace
from ras_cli.spec.front import Front, Point
from ras_cli.spec.task import Task, Terms
from ras_cli.spec.training import Training

# More rows than these are sampled: they would add time and memory, and change little.
_TRAINING_ROWS = 1_000_000
_VALIDATION_ROWS = 60_000
_SEARCH_ROWS = 12_000


def _learning_parts(cohort: Cohort, seed: int) -> tuple[Cohort, Cohort]:
    rng = np.random.default_rng(seed)
    return cohort.part(Split.TRAIN).sample(_TRAINING_ROWS, rng), cohort.part(Split.VALIDATION)


@dataclass(frozen=True)
class Fitted:
    """A predictor, with what replay and alerts need beside it."""

    task: Task
    predictor: Predictor
    answers: Answers
    threshold: float

    @staticmethod
    def fit(task: Task, cohort: Cohort, training: Training, progress: Progress = silent) -> "Fitted":
        train, validation = _learning_parts(cohort, training.seed)
        answers = Answers.fit(task, train, np.random.default_rng(training.seed))
        predictor = method_for(task).fit_predictor(task, train, validation, answers, training, progress)
        fitted = Fitted(task, predictor, answers, threshold=0.5)
        risk, positive = labelled_risk(fitted.predict(validation), validation.labels, task.target.alert)
        return replace(fitted, threshold=alert_threshold(risk, positive, task.target))

    def export(self) -> Weights:
        answers = {f"answers.{part.name}": torch.tensor(getattr(self.answers, part.name)) for part in fields(Answers)}
        threshold = torch.tensor(self.threshold, dtype=torch.float64)
        return {**self.predictor.export(), **answers, "alert_threshold": threshold}

    @staticmethod
    def load(task: Task, weights: Weights, device: str = "cpu") -> "Fitted":
        tensors = dict(weights)
        answers = Answers(*(tensors.pop(f"answers.{part.name}").numpy() for part in fields(Answers)))
        threshold = tensors.pop("alert_threshold").item()
        predictor = method_for(task).load_predictor(task, tensors, torch.device(device))
        return Fitted(task, predictor, answers, threshold)

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.task)

    @property
    def useless(self) -> tuple[str, ...]:
        """The tests whose results change nothing."""
        return self.catalogue.named((self.catalogue.measures & self.predictor.heeded.cpu().numpy()).sum(axis=1) == 0)

    def predict(self, cohort: Cohort) -> NDArray[np.float32]:
        """(rows, classes) at each row, given the rows up to and including it."""
        return follow.risks(self.predictor, cohort, self.answers.restated, len(self.task.target.classes))

    def replay(self, terms: Terms, cohort: Cohort, seed: int = 0) -> Replay:
        return Replay(cohort, self.predictor, self.answers, Rules(self.task, terms, self.threshold), seed)


@dataclass(frozen=True)
class Advice:
    """For each history, the next visit. Times are on the cohort's own clock."""

    probabilities: NDArray[np.float32]
    """(histories, classes) as of the last row."""
    tests: NDArray[np.bool_]
    """(histories, tests); none for no visit, or for a diagnosis that is decided."""
    cost: NDArray[np.float64]
    last_visit: NDArray[np.float64]
    next_visit: NDArray[np.float64]
    """NaN for no visit."""
    rules: dict[str, NDArray[np.bool_]]
    """By rule, where it shaped the order."""


@dataclass(frozen=True)
class Model:
    """Every strategy on the front, ready to be replayed or to advise."""

    fitted: Fitted
    terms: Terms
    policy: Policy
    front: Front

    @staticmethod
    def fit(fitted: Fitted, terms: Terms, cohort: Cohort, training: Training, progress: Progress = silent) -> "Model":
        train, validation = _learning_parts(cohort, training.seed)

        def survey(fitted: Fitted, part: Cohort = validation, rows: int = _VALIDATION_ROWS) -> Survey:
            patients = part.sample(rows, np.random.default_rng(training.seed))
            return Survey(fitted.replay(terms, patients, training.seed), fitted.threshold, training)

        progress("Searching fixed protocols", 0)
        # The best of hundreds of protocols on a few validation patients would beat the policy there by luck alone.
        # But one visit is judged by labels, and the predictor knows those of the training patients.
        protocols = survey(fitted, train if fitted.task.timing else validation, _SEARCH_ROWS).search()
        measure = survey(fitted)
        none, *fixed = measure.protocols([NO_TESTS, *protocols])
        progress("Searching fixed protocols", 1)
        lesson = Lesson(
            fitted.replay(terms, train, training.seed), measure.replay, [none, *undominated(fixed)], training
        )
        policy = method_for(fitted.task).fit_policy(lesson, progress)

        progress("Measuring the front", 0)
        if policy.predictor is not None:
            fitted = replace(fitted, predictor=policy.predictor)
            measure = survey(fitted)
            fixed = measure.protocols(protocols)
        simple = *undominated(fixed), *measure.landmarks(terms)
        points = *measure.sweep(policy, [point for point in simple if point.eligible]), *simple
        progress("Measuring the front", 1)
        front = Front(points=points, follow_up=measure.replay.cohort.follow_up.mean(), alpha=training.alpha)
        return Model(fitted, terms, policy, front)

    def export(self) -> Weights:
        return self.policy.export()

    @staticmethod
    def load(fitted: Fitted, terms: Terms, front: Front, weights: Weights) -> "Model":
        policy = method_for(fitted.task).load_policy(fitted.task, terms, weights, fitted.predictor.device)
        return Model(replace(fitted, predictor=policy.predictor or fitted.predictor), terms, policy, front)

    @cached_property
    def _rules(self) -> Rules:
        return Rules(self.fitted.task, self.terms, self.fitted.threshold)

    def strategy(self, points: Sequence[Point]) -> Strategy:
        """The strategy whose variants are these points, which are either all learned or all protocols."""
        if points[0].kind == "policy":
            return self.policy.at(np.array([point.level for point in points]))
        return Fixed(self.fitted.catalogue, [point.protocol or NO_TESTS for point in points])

    def traces(self, points: Sequence[Point], cohort: Cohort, seed: int = 0) -> Iterator[Trace]:
        """The cohort replayed under each point in turn."""
        replay = self.fitted.replay(self.terms, cohort, seed)
        for (_, recorded), alike in groupby(points, lambda point: (point.kind == "policy", point.kind == "recorded")):
            group = list(alike)
            yield from (
                (replay.recorded() for _ in group) if recorded else replay.traces(self.strategy(group), len(group))
            )

    def advise(self, point: Point, cohort: Cohort) -> Advice:
        situation = follow.situation(self.fitted.predictor, cohort, self.fitted.answers.restated)
        ruling = self._rules(self.strategy([point]), situation)
        start = cohort.time[cohort.offsets[:-1]]
        next_visit = np.where(np.isfinite(ruling.due), start + ruling.due, np.nan)
        last_visit = start + situation.last_visit
        return Advice(situation.probabilities, ruling.tests, ruling.bill, last_visit, next_visit, ruling.applied)
