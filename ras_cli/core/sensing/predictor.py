"""The outcome predictor for follow-up: a neural CDE beside a plain memory of each column."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ras_cli.core.networks import perceptron, tensors_of
from ras_cli.core.predictor import Weights
from ras_cli.core.scaling import Scaler
from ras_cli.core.sensing.cde import Cde
from ras_cli.spec.task import Task

HIDDEN = 16
STAGES = 12
_MUTED = 0.3
"""How loudly the CDE speaks to the outcome. It can learn patients by heart, so its weights must cost more."""


class State(NamedTuple):
    """The parts of a state. The last four are per input."""

    time: Tensor
    """Of the last row with a result."""
    hidden: Tensor
    """The CDE's."""
    latest: Tensor
    """Zero, the training mean, until there is a result."""
    trend: Tensor
    """How far the latest result is from a running mean."""
    known: Tensor
    when: Tensor

    @staticmethod
    def of(state: Tensor) -> "State":
        return State(state[..., :1], state[..., 1 : 1 + HIDDEN], *state[..., 1 + HIDDEN :].chunk(4, dim=-1))


class Reading(NamedTuple):
    results: Tensor
    """(n, inputs) what each test would show now, scaled."""
    logits: Tensor
    """(n, classes) before calibration."""


class CdePredictor(nn.Module):
    """First forecasts what every test would show now, and then reads the outcome off that:

        results = latest + forecast(latest, course)
        logits = linear(results) + head(results, course, stage of follow-up)

    where the course is the CDE's state with each result's trend and age. The paper reads the outcome off the CDE
    alone, which must then learn from noisy labels how patients change between visits. Recorded results teach that
    far more exactly, and the linear term carries what a logistic regression would find in a small cohort.
    """

    stages: Tensor
    """(STAGES + 1,) times that divide follow-up."""
    heeded: Tensor
    """(columns,) false for those that training found useless. Their results change nothing at all."""
    sharpness: Tensor
    shift: Tensor
    """Calibration: logits * sharpness + shift."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        assert task.timing
        self._shortest, self._pace = task.timing.shortest, math.sqrt(task.timing.shortest * task.timing.longest)
        self.scaler = Scaler(task.columns)
        inputs, classes = self.scaler.width, len(task.target.classes)
        self.cde = Cde(1 + 3 * inputs, HIDDEN)
        self.forecast = perceptron(HIDDEN + 4 * inputs, 32, 32, inputs)
        self.linear = perceptron(inputs, classes)
        self.head = perceptron(HIDDEN + 4 * inputs + STAGES, 48, 16, classes, silent=False)
        self.register_buffer("stages", torch.arange(STAGES + 1.0))
        self.register_buffer("heeded", torch.ones(len(task.columns), dtype=torch.bool))
        self.register_buffer("sharpness", torch.tensor(1.0))
        self.register_buffer("shift", torch.zeros(classes))

    @property
    def device(self) -> torch.device:
        return self.stages.device

    def start(self, patients: int) -> Tensor:
        return torch.zeros(patients, 1 + HIDDEN + 4 * self.scaler.width, device=self.device)

    def advance(self, state: Tensor, time: Tensor, values: Tensor) -> Tensor:
        return torch.cat(self.states(state, time, values), dim=-1).transpose(0, 1)

    def states(self, state: Tensor, time: Tensor, values: Tensor) -> State:
        """`advance`, in parts of shape (rows, patients, width)."""
        clock, hidden, latest, trend, known, when = (part.contiguous() for part in State.of(state))
        scores = self.scaler(values.transpose(0, 1).masked_fill(~self.heeded, torch.nan))
        arrived, scores = (~scores.isnan()).float(), scores.nan_to_num()
        rows = []
        for now, new, score, moves in zip(time.T[..., None], arrived, scores, arrived.amax(-1, True), strict=True):
            tick = moves * (1 - self._kept(now - clock))  # bounded, which keeps Euler's steps stable
            change = new * (score - latest)
            trend = trend.lerp(0.9 * known * self._kept(now - when) * (trend + change), new)
            clock, latest, when = clock.lerp(now, moves), latest.lerp(score, new), when.lerp(now, new)
            known = torch.maximum(known, new)
            rows.append((tick, change, clock, latest, trend, known, when))
        tick, change, clock, *memory = (torch.stack(part) for part in zip(*rows, strict=True))
        return State(clock, self.cde(hidden, torch.cat([tick, change, scores, arrived], dim=-1)), *memory)

    def _kept(self, waited: Tensor) -> Tensor:
        return (waited / -self._pace).clamp(-20, 0).exp()

    def read(self, state: State, time: Tensor) -> Reading:
        """At (n,) times, from (n, width) states."""
        time, latest, known = time[:, None], state.latest.contiguous(), state.known.contiguous()
        ages = known * (1 + (time - state.when) / self._shortest).log() / 2
        course = 2 * state.trend, known, ages
        stage = (2 * (time - self.stages[:-1]) / self.stages.diff() - 1).clamp(-1, 1)
        results = latest + self.forecast(torch.cat([latest, state.hidden, *course], dim=1))
        now = results.detach()  # or the forecast would bend to fit the labels
        seen = torch.cat([now, _MUTED * state.hidden, *course, stage], dim=1)
        return Reading(results, self.linear(now) + self.head(seen))

    def probabilities(self, state: Tensor, time: Tensor) -> Tensor:
        logits = self.read(State.of(state), time).logits.T.contiguous()  # softmax is slow along a short last axis
        return (logits * self.sharpness + self.shift[:, None]).softmax(dim=0).T

    def export(self) -> Weights:
        return tensors_of(self)
