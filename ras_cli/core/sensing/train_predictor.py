"""Fits the CDE predictor to full and thinned histories, with one set of defaults for cohorts of any size."""

from copy import deepcopy

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ras_cli.core import descent, sampling
from ras_cli.core.answers import Answers
from ras_cli.core.catalogue import Catalogue
from ras_cli.core.cohort import UNLABELLED, Cohort
from ras_cli.core.follow import to_tensor
from ras_cli.core.networks import seeded, tensors_of
from ras_cli.core.progress import Progress
from ras_cli.core.sensing.histories import Histories, unruled_replay
from ras_cli.core.sensing.predictor import CdePredictor
from ras_cli.core.trace import jensen_shannon
from ras_cli.spec.task import Task
from ras_cli.spec.training import Training

_ROUNDS = 4
"""Times that new histories are drawn."""
_CHECKS = 2
"""Looks at the validation patients in a round."""
_CHECK_ROWS = 60_000
_TRIAL_ROWS = 6_000
_LEAST_EFFECT = 0.005
"""A test is useless if shuffling its results moves the risk by less than this share of all its variation."""
_PATIENCE = 0.005
"""Later weights are kept unless their validation loss is this share over the best, or more if patients are few."""
_RAREST = 0.1
"""A rarer class than this, beside the commonest, is weighted up to it."""
_FORECAST = 5
"""The weight of the forecast's error beside the outcome's."""
_STAGES = [0, 0.1, 0.25, 0.4, 0.55, 0.7, 0.8, 0.88, 0.93, 0.96, 0.98, 0.992, 1]
"""Quantiles of elapsed time. The few who stay longest are often a group of their own."""


def fit_predictor(
    task: Task, train: Cohort, validation: Cohort, answers: Answers, training: Training, progress: Progress
) -> CdePredictor:
    rng = np.random.default_rng(training.seed)
    trainer = _Trainer(task, train, training)
    average = trainer.average

    def replayed(patients: Cohort) -> Histories:
        """Each copy of a patient gets draws of its own for unanswered orders, so no draw can be learned by heart."""
        return Histories(unruled_replay(task, patients, average, answers, int(rng.integers(2**31))), rng)

    sampled = validation.sample(_CHECK_ROWS, rng)
    checked = sampled.take(np.arange(len(sampled)).repeat(1 + 5000 // len(sampled.time)))
    held_out = replayed(checked)

    least, kept = np.inf, None
    for done in range(_ROUNDS):
        if done == _ROUNDS // 2:
            trainer.heed(_useful(task, average, replayed(checked.sample(_TRIAL_ROWS, rng)), rng))
            least, kept = np.inf, None
        rows = min(trainer.steps * trainer.batch / _ROUNDS / 2, 4 * len(train.time))
        stakes = np.bincount(train.owner, trainer.rare(train))
        patients, weights = sampling.draw(stakes, max(1, round(rows / train.lengths.mean())), rng)
        histories = replayed(train.take(patients))
        for _ in range(_CHECKS):
            progress("Training the predictor", trainer.step / trainer.steps)
            trainer.learn(histories, weights[histories.episode], trainer.steps // _ROUNDS // _CHECKS, rng)
            logits, labels = _logits(average, held_out)
            loss = _surprise(logits, labels).mean().item()
            if kept is None or loss < least * (1 + _PATIENCE + 2 / len(sampled)):
                least, kept = min(least, loss), (tensors_of(average), logits)
    assert kept
    average.load_state_dict(kept[0])
    _calibrate(average, kept[1], labels, len(sampled))
    progress("Training the predictor", 1)
    return average


def _useful(task: Task, predictor: CdePredictor, histories: Histories, rng: np.random.Generator) -> NDArray[np.bool_]:
    """(columns,) the free ones, and those of each test whose values move the risk.

    A network never quite learns to overlook that a useless test was done, and an order must be no evidence.
    """

    def risks(histories: Histories) -> NDArray[np.float32]:
        return _logits(predictor, histories)[0].softmax(dim=1).cpu().numpy()

    catalogue, actual = Catalogue(task), risks(histories)
    effects = [jensen_shannon(actual, risks(histories.shuffled(test, rng))).mean() for test in catalogue.measures]
    variation = jensen_shannon(actual, actual.mean(axis=0, keepdims=True)).mean()
    useful = np.array(effects) >= variation * _LEAST_EFFECT * min(1, 10 / len(effects))
    return catalogue.free | catalogue.columns(useful[None])[0]


def _logits(predictor: CdePredictor, histories: Histories) -> tuple[Tensor, Tensor]:
    """At each labelled row, with its label."""
    cohort, device = histories.cohort, predictor.device
    state, rows, _ = histories.states(predictor, np.arange(len(histories)))
    logits = predictor.read(state, to_tensor(cohort.elapsed[rows], device)).logits
    labels = torch.as_tensor(cohort.labels[rows], device=device).long()
    return logits[labels != UNLABELLED], labels[labels != UNLABELLED]


class _Trainer:
    """Adam, with a running average of the weights that is what gets checked and kept."""

    def __init__(self, task: Task, train: Cohort, training: Training) -> None:
        assert task.timing
        self.step = 0
        size = len(train.time) ** 0.5
        self.steps, self.batch = int(np.clip(2.2 * size, 160, 800)), int(np.clip(7 * size, 600, 2000))
        counts = 1 + np.bincount(train.labels[train.labels != UNLABELLED], minlength=len(task.target.classes))
        self._commonest = counts.argmax()
        tilt = np.maximum(1, _RAREST * counts.max() / counts)
        # A patient's rows are alike, so the evidence against the penalty is counted in patients with the outcome.
        common = (counts * tilt).max() / (counts * tilt).sum()
        self._penalty = common * (1 - common) / max(1, len(np.unique(train.owner[self.rare(train)])))

        with seeded(training.seed):
            predictor = CdePredictor(task)
        predictor.scaler.fit(train.values)
        apart = np.arange(len(_STAGES)) * task.timing.shortest / 10
        predictor.stages.copy_(torch.tensor(np.quantile(train.elapsed, _STAGES) + apart))
        predictor.linear.get_parameter("0.bias").data.copy_(torch.tensor(np.log(counts / counts.sum())))
        self._predictor = predictor.to(training.device)
        self.average = deepcopy(predictor).requires_grad_(False)
        self._tilt = to_tensor(tilt, predictor.device)
        decays: dict[int, list[Tensor]] = {0: [], 2: [], 6: []}
        for name, parameter in predictor.named_parameters():
            decays[0 if parameter.ndim == 1 else 6 if name.startswith("head") else 2].append(parameter)
        self._optimisers = {decay: descent.Adam(parameters) for decay, parameters in decays.items()}

    def rare(self, cohort: Cohort) -> NDArray[np.bool_]:
        """(rows,) labelled, and not of the commonest class."""
        return (cohort.labels != UNLABELLED) & (cohort.labels != self._commonest)

    def heed(self, columns: NDArray[np.bool_]) -> None:
        """Go on with these (columns,) alone."""
        self._predictor.heeded = self.average.heeded = torch.as_tensor(columns, device=self.average.device)

    def learn(self, histories: Histories, weights: NDArray[np.float64], steps: int, rng: np.random.Generator) -> None:
        """Take some steps on these windows, which have these weights."""
        stakes = weights * np.bincount(histories.window, self.rare(histories.cohort)[histories.rows], len(histories))
        count = max(1, round(self.batch * len(histories) / len(histories.rows)))
        parameters, means = list(self._predictor.parameters()), list(self.average.parameters())
        for _ in range(steps):
            done = self.step / self.steps
            rate = min(0.015, 0.27 / self.steps**0.5) * min(1, (self.step + 1) / 10, 2.1 - 2 * done)
            penalty = self._penalty * min(1, 3 * done)  # at full strength from the start, it would silence the head
            for decay, optimiser in self._optimisers.items():
                optimiser.rate, optimiser.decay = rate, decay * penalty
            windows, evenness = sampling.draw(stakes, count, rng)
            loss = self._loss(histories, windows, weights[windows] * evenness, penalty)
            descent.step(list(self._optimisers.values()), loss)
            self.step += 1
            with torch.no_grad():
                for mean, parameter in zip(means, parameters, strict=True):
                    mean.lerp_(parameter, max(8 / self.steps, 3 / (self.step + 2)))

    def _loss(
        self, histories: Histories, windows: NDArray[np.int64], weights: NDArray[np.float64], penalty: float
    ) -> Tensor:
        """Cross-entropy (RAS, equation 8) + the forecast's error + a penalty that drops whole inputs."""
        predictor, train, device = self._predictor, histories.cohort, self._predictor.device
        state, rows, window = histories.states(predictor, windows)
        reading = predictor.read(state, to_tensor(train.elapsed[rows], device))
        weight, labels = to_tensor(weights[window], device), torch.as_tensor(train.labels[rows], device=device).long()
        tilted = weight * self._tilt[labels] * (labels != UNLABELLED)
        outcome = _surprise(reading.logits + self._tilt.log(), labels) @ tilted / tilted.sum().clamp(min=1e-9)

        linear, first = predictor.linear.get_parameter("0.weight"), predictor.head.get_parameter("0.weight")
        matters = (linear - linear.mean(dim=0)).detach().square().sum(dim=0)
        matters = 0.95 * matters / matters.sum().clamp(min=1e-9) + 0.05 / len(matters)
        recorded = predictor.scaler(to_tensor(train.values[rows], device))
        recorded = torch.where(recorded.isnan(), reading.results.detach(), recorded)
        forecast = weight @ nn.functional.huber_loss(reading.results, recorded, reduction="none") @ matters
        return outcome + _FORECAST * forecast / weight.sum() + penalty * (first.norm(dim=0).sum() + linear.abs().sum())


def _surprise(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy by row, and zero where unlabelled."""
    return nn.functional.cross_entropy(logits.T[None], labels[None], ignore_index=UNLABELLED, reduction="none")[0]


def _calibrate(predictor: CdePredictor, logits: Tensor, labels: Tensor, patients: int) -> None:
    """Fit the logits' scale and shift on validation. A patient counts once, against a prior of no change (sd 0.1)."""
    change = torch.zeros(1 + logits.shape[1], device=logits.device, requires_grad=True)

    def loss() -> Tensor:
        return patients * _surprise(logits * (1 + change[0]) + change[1:], labels).mean() + 50 * change.square().sum()

    descent.settle([change], loss)
    predictor.sharpness, predictor.shift = 1 + change[0].detach(), change[1:].detach()
