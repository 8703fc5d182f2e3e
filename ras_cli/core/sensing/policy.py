"""The feature selector and the scheduler (RAS, section 3), conditioned on how much quality is worth."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from ras_cli.core.fixed import waits
from ras_cli.core.follow import to_tensor
from ras_cli.core.networks import perceptron, tensors_of
from ras_cli.core.predictor import Weights
from ras_cli.core.scaling import Scaler
from ras_cli.core.sensing.predictor import State
from ras_cli.core.strategy import Order, Situation, Strategy
from ras_cli.spec.task import Task

WAITS = 16
ANCHORS = 9
WIDTH = 48


@dataclass(frozen=True)
class Choice:
    """The distribution of an order. Patients are on the last axis, where torch's reductions are fastest."""

    tests: Tensor
    """(tests, patients) logits of independent Bernoulli draws, given that at least one test is drawn."""
    waits: Tensor
    """(waits, patients) log-probabilities; the first wait is "at once"."""

    def likeliest(self) -> tuple[Tensor, Tensor]:
        """The deterministic order: each test that is more likely than not, or else the likeliest; the median wait."""
        tests = (self.tests > 0) | (self.tests == self.tests.amax(dim=0))
        return tests, (self.waits.exp().cumsum(dim=0) < 0.5).sum(dim=0)

    def first_test(self) -> Tensor:
        """(tests, patients) log-probability of each being the first one drawn. Its total is that of a real visit."""
        skipped = logsigmoid(-self.tests)
        return self.tests + skipped.cumsum(dim=0)


class SensingPolicy(nn.Module):
    """Reads the predictor's view of a patient, and gives the next tests and the wait before them.

    The wait follows a Beta distribution with both parameters at least 1, as in the paper, but on a grid of whole
    days or ticks. A grid gives exact chances for "not yet", which deciding again at each free result needs.
    """

    predictor = None
    places: Tensor
    centre: Tensor
    spread: Tensor

    def __init__(self, task: Task) -> None:
        super().__init__()
        assert task.timing
        self._timing, self._alert = task.timing, task.target.alert
        self.grid = np.concatenate([[0], waits(task.timing, WAITS)])
        """The waits that can be ordered."""
        tests, self._results = len(task.tests), 2 * Scaler(task.columns).width
        self._sizes = [tests, 1, 1, 1]
        self.inputs = 2 * len(task.target.classes) + 2 * tests + self._results + 8
        self.network = perceptron(self.inputs, WIDTH, WIDTH, tests + 3)
        self.anchors = nn.Parameter(torch.zeros(ANCHORS, tests + 3))
        """Outputs at even levels, to which the network adds what depends on the patient."""
        hurry = 2 / max(0.5, np.log(task.timing.longest / task.timing.shortest))
        self.urgency = nn.Parameter(torch.tensor([0.5] * tests + [0, -hurry, 0], dtype=torch.float32))
        """What an unsettled risk adds. The gap grows with risk * (1 - risk), so waits start as its inverse root."""
        place = (torch.arange(len(self.grid) - 1) + 0.5) / (len(self.grid) - 1)
        self.register_buffer("places", torch.stack([place.log(), (1 - place).log()], dim=1), persistent=False)
        self.register_buffer("centre", torch.full([self.inputs], -3.0))
        self.register_buffer("spread", torch.ones(self.inputs))

    def observe(self, situation: Situation, levels: NDArray[np.float64]) -> Tensor:
        """(patients, inputs), starting with the level, whether untested, and how unsettled the risk is."""
        timing, now, last = self._timing, situation.now[:, None], situation.last_visit[:, None]
        done, probabilities = situation.done, situation.probabilities
        ages = np.log1p(np.where(done, last - situation.last_done, 4 * timing.longest) / timing.shortest)
        risk = probabilities[:, [self._alert]]
        unease = risk.clip(0.005, 0.5)
        parts = [
            levels[:, None],
            ~done.any(axis=1, keepdims=True),
            np.log(unease * (1 - unease)),
            np.log1p(now / timing.shortest),
            np.minimum(now / timing.longest, 10),
            np.minimum((now - last) / timing.longest, 1),
            np.sqrt(risk * (1 - risk)),
            np.log(risk + 1e-4) * (levels[:, None] - 0.5),
            np.log(probabilities + 1e-4),
            probabilities,
            np.minimum(ages, np.log1p(4 * timing.longest / timing.shortest)),
            situation.allowed,
        ]
        known = to_tensor(np.concatenate(parts, axis=1, dtype=np.float32), situation.state.device)
        state = State.of(situation.state)
        return torch.cat([known, state.latest, state.trend], dim=1)

    def standardise(self, observed: Tensor, patients: int) -> None:
        """Set the inputs' scale from a first rollout.

        Single results stay small beside the risk that sums them up, and the more so the fewer patients there are for
        each: they would let the policy recognise training patients.
        """
        self.centre, self.spread = observed.mean(dim=0), observed.std(dim=0).clamp(min=0.05)
        results = self.spread[-self._results :]
        results.clamp_(min=0.3).mul_(max(1.5, 150 * self._results / patients))

    def normalise(self, observed: Tensor) -> Tensor:
        return ((observed - self.centre) / self.spread).clamp(-6, 6)

    def forward(self, observed: Tensor, allowed: Tensor) -> Choice:
        """(patients, inputs) and (tests, patients)."""
        place = observed[:, :1] * (ANCHORS - 1) - torch.arange(ANCHORS, device=observed.device)
        output = (1 - place.abs()).clamp(min=0) @ self.anchors + self.network(self.normalise(observed))
        output = output + (observed[:, 2:3] - self.centre[2]) * self.urgency
        tests, at_once, mode, sharpness = output.T.contiguous().split(self._sizes)
        mode, sharpness = mode.sigmoid(), 4 * (sharpness.clamp(max=4)).exp()
        later = (self.places @ (sharpness * torch.cat([mode, 1 - mode]))).log_softmax(dim=0)
        at_once = torch.where(observed[:, 1] > 0, at_once, -30)
        waits = torch.cat([logsigmoid(at_once), later + logsigmoid(-at_once)])
        return Choice(torch.where(allowed, tests.clamp(-12, 12), -30), waits)

    def order(self, tests: Tensor, slots: Tensor) -> Order:
        return Order(tests.T.cpu().numpy(), self.grid[slots.cpu().numpy()])

    def at(self, levels: NDArray[np.float64]) -> Strategy:
        @torch.no_grad()
        def strategy(situation: Situation) -> Order:
            allowed = torch.as_tensor(situation.allowed.T, device=situation.state.device)
            return self.order(*self(self.observe(situation, levels[situation.point]), allowed).likeliest())

        return strategy

    def export(self) -> Weights:
        return tensors_of(self)
