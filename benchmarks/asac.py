"""ASAC (Yoon, Jordon and van der Schaar, 2019) as a Strategy on the product's replay.

A selector draws each test independently at every step of a fixed grid, and learns by policy gradient from the bill
and the predictor's loss on the labels. Unlike the version in the RAS repository, it sees only what it has paid for,
and shares the other methods' predictor. If it selects nothing up to the longest interval, it has stopped.
"""

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Bernoulli

from ras_cli.core.follow import to_tensor
from ras_cli.core.networks import perceptron, seeded
from ras_cli.core.replay import Replay
from ras_cli.core.sensing.predictor import HIDDEN, State
from ras_cli.core.strategy import Order, Situation

_ROUNDS, _PATIENTS, _COPIES = 120, 128, 4


class Asac:
    def __init__(self, train: Replay, mu: float, seed: int) -> None:
        """`mu` is the weight of cost beside the loss."""
        self._timing, self._rng = train.task.timing, np.random.default_rng(seed)
        self._shape = int(self._timing.longest / self._timing.shortest + 1e-6), len(train.task.tests)
        with seeded(seed):
            self._network = perceptron(HIDDEN + 2 * train.predictor.scaler.width + 1, 32, 32, np.prod(self._shape))
        optimiser = torch.optim.Adam(self._network.parameters(), 0.01)
        for _ in range(_ROUNDS):
            optimiser.zero_grad()
            self._loss(train, mu).backward()
            optimiser.step()

    def _draw(self, situation: Situation) -> tuple[Order, Tensor, Tensor]:
        """The order, the selector's input, and its (patients, steps of the grid, tests) draws."""
        state, now = State.of(situation.state), to_tensor(situation.now[:, None], situation.state.device)
        seen = torch.cat([state.hidden, state.latest, state.known, now / self._timing.longest], dim=1)
        drawn = self._rng.random((len(situation), *self._shape)) < self._selector(seen).probs.numpy()
        step = drawn.any(axis=2).argmax(axis=1)
        wait = (step + situation.done.any(axis=1)) * self._timing.shortest
        return Order(drawn[np.arange(len(step)), step], wait), seen, torch.from_numpy(drawn).float()

    def _selector(self, seen: Tensor) -> Bernoulli:
        return Bernoulli(logits=self._network(seen).unflatten(1, self._shape), validate_args=False)

    def __call__(self, situation: Situation) -> Order:
        return self._draw(situation)[0]

    def _loss(self, train: Replay, mu: float) -> Tensor:
        """REINFORCE, with the patient's other episodes as the baseline."""
        notes = []

        def noting(situation: Situation) -> Order:
            order, *note = self._draw(situation)
            notes.append(note)
            return order

        histories = self._rng.integers(len(train.cohort), size=_PATIENTS).repeat(_COPIES)
        rollout = train.run(noting, histories, np.zeros_like(histories), self._rng)
        trace = rollout.trace
        harm = (np.add.reduceat(trace.surprise * trace.duration, trace.offsets[:-1]) + mu * trace.cost).reshape(
            -1, _COPIES
        )
        excess = (harm - harm.mean(axis=1, keepdims=True)).ravel()[rollout.steps.episode]
        seen, drawn = (torch.cat(part)[rollout.order] for part in zip(*notes, strict=True))
        visit = drawn.amax(dim=2)
        reached = visit.cumsum(dim=1) == visit  # draws after the first visit are never used
        likelihood = (self._selector(seen).log_prob(drawn).sum(dim=2) * reached).sum(dim=1)
        return (likelihood * torch.from_numpy(excess / (excess.std() + 1e-12))).mean()
