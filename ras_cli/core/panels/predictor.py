"""The one-visit predictor: the results so far -> a posterior state -> class probabilities."""

import copy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ras_cli.core.answers import Answers
from ras_cli.core.catalogue import Catalogue
from ras_cli.core.cohort import Cohort
from ras_cli.core.follow import to_tensor
from ras_cli.core.networks import perceptron, seeded, tensors_of
from ras_cli.core.panels.classifier import Blend, fit_network
from ras_cli.core.panels.examples import Examples, Masking
from ras_cli.core.panels.imputer import Imputer
from ras_cli.core.panels.trees import Trees
from ras_cli.core.predictor import Weights
from ras_cli.core.progress import Progress
from ras_cli.core.scaling import Scaler
from ras_cli.spec.task import Task
from ras_cli.spec.training import Training

_HIDDEN = 48
_ROWS = 4096
"""Patients per pass; few enough to stay in the processor's cache."""
_WORK = "Training the predictor"


def posterior_width(task: Task) -> int:
    """The length of the posterior state: the imputed row, and how much of each test is known."""
    return Scaler(task.columns).width + len(task.tests)


class PanelPredictor(nn.Module):
    """A patient's state is the posterior state, then the class probabilities, then the results as they were given."""

    coverage: Tensor
    """(inputs, tests) each input's share of each test."""
    sparsities: Tensor
    """Strengths of the network's lasso to try. Once one has won, further training keeps to it."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.classes, self.width, self._columns = len(task.target.classes), posterior_width(task), len(task.columns)
        self.scaler = Scaler(task.columns)
        measures = torch.from_numpy(Catalogue(task).measures).T[self.scaler.source]
        self.register_buffer("coverage", measures / measures.sum(0), persistent=False)
        self.heeded = torch.ones(self._columns, dtype=torch.bool)
        self.register_buffer("sparsities", torch.tensor([0.04, 0.1, 0.25]))
        self.imputer = Imputer(self.scaler.width)
        self.network = perceptron(self.width, _HIDDEN, _HIDDEN, self.classes)
        self.trees = Trees(torch.zeros(0, 5), torch.zeros(0))
        self.blend = Blend(self.classes)

    @property
    def device(self) -> torch.device:
        return self.coverage.device

    @torch.no_grad()
    def posterior(self, known: Tensor) -> Tensor:
        """(n, inputs) scaled values, NaN where unknown -> (n, width)."""
        imputed = torch.cat([self.imputer(part) for part in known.split(_ROWS)])
        return torch.cat([imputed, (~known.isnan()).float() @ self.coverage], dim=1)

    @torch.no_grad()
    def _members(self, known: Tensor, posterior: Tensor, kind: str) -> Tensor:
        """(n, classes, 2) the logits of the network and of the trees; zero for one that this kind does without."""
        nothing = known.new_zeros(len(known), self.classes)
        network = nothing if kind == "trees" else self.network(posterior)
        trees = nothing if kind == "network" else torch.cat([self.trees(part) for part in known.split(_ROWS)])
        return torch.stack([network, trees], dim=-1)

    @torch.no_grad()
    def _state(self, values: Tensor) -> Tensor:
        known = self.scaler(values)
        posterior = self.posterior(known)
        probabilities = self.blend(self._members(known, posterior, self.blend.kind)).softmax(1)
        return torch.cat([posterior, probabilities, values], dim=1)

    def start(self, patients: int) -> Tensor:
        return self._state(torch.full((1, self._columns), torch.nan, device=self.device)).repeat(patients, 1)

    def advance(self, state: Tensor, time: Tensor, values: Tensor) -> Tensor:
        states = []
        for row in values.unbind(1):
            state = self._state(torch.where(row.isnan(), state[:, -self._columns :], row))
            states.append(state)
        return torch.stack(states, dim=1)

    def probabilities(self, state: Tensor, time: Tensor) -> Tensor:
        return state[:, self.width : self.width + self.classes]

    def export(self) -> Weights:
        trees = {"trees.splits": self.trees.splits.cpu(), "trees.leaves": self.trees.leaves.cpu()}
        return tensors_of(self) | trees

    def learn(
        self, train: Examples, validation: Examples, patients: tuple[int, int], kind: str, rng: np.random.Generator
    ) -> None:
        """Fit the classifier on the imputer as it stands. The examples come from `patients` distinct patients each."""
        checked = self.posterior(validation.known)
        if kind != "trees":
            states, steps = self.posterior(train.known), int(np.clip(len(train) / 50, 200, 2000))
            tried = {
                sparsity: fit_network(self.network, states, train.labels, sparsity / patients[0] ** 0.5, steps, rng)
                for sparsity in self.sparsities.unique().tolist()
            }
            best = min(tried, key=lambda sparsity: cross_entropy(tried[sparsity](checked), validation.labels).item())
            self.network, self.sparsities = tried[best], torch.full_like(self.sparsities, best)
        if kind != "network":
            self.trees = Trees.fit(train, validation, self.classes, int(rng.integers(2**31)))
        self.blend = Blend.choose(self._members(validation.known, checked, kind), validation.labels, patients[1], kind)

    def tuned(
        self, train: Examples, validation: Examples, patients: tuple[int, int], rng: np.random.Generator
    ) -> "PanelPredictor":
        """A copy whose imputer and classifier have gone on learning from these examples."""
        tuned = copy.deepcopy(self)
        tuned.imputer.fit(train.known, train.recorded, steps=40, rate=0.001, rng=rng)
        tuned.learn(train, validation, patients, self.blend.kind, rng)
        return tuned


def fit_predictor(
    task: Task, train: Cohort, validation: Cohort, answers: Answers, training: Training, progress: Progress
) -> PanelPredictor:
    """Pretraining: the imputer on random sets of tests, and then the classifier on its imputations."""
    progress(_WORK, 0)
    rng = np.random.default_rng(training.seed)
    with seeded(training.seed):
        predictor = PanelPredictor(task)
    predictor.scaler.fit(train.values)
    predictor.to(training.device)
    masking = Masking(Catalogue(task), predictor.scaler, answers, rng)
    examples, checks = masking.at_random(train), masking.at_random(validation)
    predictor.imputer.start_from(predictor.scaler(to_tensor(train.values, predictor.device)))
    steps = int(np.clip(len(examples) / 200, 30, 400))
    predictor.imputer.fit(examples.known, examples.recorded, steps, rate=0.01, rng=rng)
    progress(_WORK, 0.4)
    predictor.learn(examples, checks, (len(train), len(validation)), training.classifier, rng)
    progress(_WORK, 1)
    return predictor


def load_predictor(task: Task, weights: Weights, device: torch.device) -> PanelPredictor:
    tensors, predictor = dict(weights), PanelPredictor(task)
    predictor.trees = Trees(tensors.pop("trees.splits"), tensors.pop("trees.leaves")).to(device)
    predictor.load_state_dict(tensors)
    return predictor.to(device)
