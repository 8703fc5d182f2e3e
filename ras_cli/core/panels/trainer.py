"""Trains the selector by PPO, on replays of the training patients at all levels at once."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from torch import Tensor

from ras_cli.core import ppo
from ras_cli.core.descent import Adam
from ras_cli.core.fixed import NO_TESTS, Fixed
from ras_cli.core.follow import to_tensor
from ras_cli.core.networks import perceptron, seeded
from ras_cli.core.panels.reward import Exchange, worth
from ras_cli.core.panels.selector import HIDDEN, KNOTS, Selector, logit, order_of
from ras_cli.core.policy import Lesson
from ras_cli.core.quality import alert_threshold
from ras_cli.core.replay import Replay
from ras_cli.core.rollout import Rollout
from ras_cli.core.strategy import Order, Situation

_EPISODES = 2048
_RATE = 0.004
_ENTROPY = 0.05
_UNUSUAL = 0.15
"""The share of episodes that start with some tests done, and again of those in which some tests cannot be had."""
_MEMORY = 6
"""Rounds between two settings of the thresholds."""


@dataclass
class _Explorer:
    """The sampled selector, with a log of what it saw and did. Each episode is its own variant."""

    selector: Selector
    rng: np.random.Generator
    levels: NDArray[np.float64]
    """(episodes,)"""
    brought: NDArray[np.int64]
    """(episodes,) how many random tests come first, as for a patient who arrives with results."""
    failed: NDArray[np.bool_]
    """(episodes, tests)"""
    log: list[tuple[Tensor, Tensor, Tensor, Tensor]] = field(default_factory=list)
    """By call: what was observed, the action, its log probability, and whether the selector chose it."""

    def __call__(self, situation: Situation) -> Order:
        episode, device = situation.point, situation.state.device
        allowed = situation.allowed & ~self.failed[episode]
        observed = self.selector.observe(replace(situation, allowed=allowed), self.levels[episode])
        choices = self.selector(observed)
        forced = (len(self.log) < self.brought[episode]) & allowed.any(axis=1)
        any_test = np.pad(np.where(allowed, 0, -np.inf), ((0, 0), (0, 1)), constant_values=-np.inf)
        odds = np.where(forced[:, None], any_test, choices.cpu().numpy())
        actions = (odds + self.rng.gumbel(size=odds.shape)).argmax(axis=1)
        taken = torch.as_tensor(actions, device=device)
        self.log.append((observed, taken, choices.gather(1, taken[:, None])[:, 0], torch.as_tensor(~forced)))
        return order_of(actions, self.selector.tests)


def _first_odds(lesson: Lesson) -> NDArray[np.float64]:
    """(tests + 1,) Stopping is as likely as all tests together, which keeps episodes short.

    Half of the tests' share goes to those that lift the front of fixed subsets, or among many they are found late.
    """
    catalogue = lesson.train.catalogue
    lift = np.full(len(catalogue.names), 1e-9)
    for cheaper, point in pairwise(lesson.fixed):
        lift += catalogue.mask((point.protocol or NO_TESTS).tests) * max(0, point.quality - cheaper.quality)
    return np.append((lift / lift.sum() + 1 / len(lift)) / 2, 1)


def _standardised(advantage: NDArray[np.float64], levels: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scaled among steps of like level, so that the large stakes at one end of the front do not drown the other."""
    band = np.digitize(levels, KNOTS)
    spread = np.sqrt(np.bincount(band, advantage**2)[band] / np.bincount(band)[band])
    return advantage / (spread + advantage.std() / 10 + 1e-8)


class Trainer:
    """Rewards are expected ones: a patient counts as ill by the risk on their whole record, not by their label.

    That risk is the label's expectation given all that tests could show, so the best policy is the same, the noise is
    far less, and the selector cannot learn the labels of single training patients.
    """

    def __init__(self, lesson: Lesson, rng: np.random.Generator) -> None:
        replay = lesson.train
        self._rng, self._target, device = rng, replay.task.target, replay.predictor.device
        with seeded(int(rng.integers(2**31))):
            self.selector = Selector(replay.task).to(device)
            self._critic = perceptron(self.selector.inputs + 2, HIDDEN, HIDDEN, 1).to(device)
        self._optimiser = Adam([*self.selector.parameters(), *self._critic.parameters()], decay=0.01, decoupled=True)
        self.selector.prior.copy_(torch.tensor(np.log(_first_odds(lesson))))
        self.follow(replay)
        ill, threshold = self._ill, alert_threshold(self._ill, self._ill, self._target)
        untested = next(replay.traces(Fixed(replay.catalogue, [NO_TESTS]), 1)).probabilities[:, self._target.alert]
        gain = np.mean(worth(ill, ill, threshold) - worth(untested, ill, threshold))
        self.exchange = Exchange.of(float(gain), replay.rules.pricing)
        ends = logit(np.array([alert_threshold(untested, ill, self._target), threshold]))
        self.selector.boundaries.copy_(torch.tensor(np.interp(KNOTS, [0, 0.5], ends)))
        self._endings: list[NDArray[np.float64]] = []

    def follow(self, replay: Replay) -> None:
        """Train on this replay from now on."""
        self.replay, self._ill = replay, replay.reference[:, self._target.alert].astype(np.float64)
        # Patients who may be ill are drawn more often and weigh less, so that a rare outcome is in every batch.
        self._often = (1 + self._ill / self._ill.mean()) / 2

    def step(self, left: float) -> None:
        """Collect, score, update. The learning rate and the entropy bonus fall with the share of training `left`."""
        rng, tests = self._rng, self.selector.tests
        histories = rng.choice(len(self._often), _EPISODES, p=self._often / self._often.sum())
        brought = rng.integers(1, min(tests, 4) + 1, _EPISODES) * (rng.random(_EPISODES) < _UNUSUAL)
        failed = (rng.random((_EPISODES, tests)) < 0.3) & (rng.random((_EPISODES, 1)) < _UNUSUAL)
        explorer = _Explorer(self.selector, rng, rng.random(_EPISODES), brought, failed)
        rollout = self.replay.run(explorer, histories, np.arange(_EPISODES), rng)
        self._update(explorer, rollout, left)
        self._move_thresholds(explorer, rollout)

    def _update(self, explorer: _Explorer, rollout: Rollout, left: float) -> None:
        steps, device = rollout.steps, self.replay.predictor.device
        observed, actions, before, chosen = (torch.cat(part)[rollout.order] for part in zip(*explorer.log, strict=True))
        levels, ill = explorer.levels[steps.episode], self._ill[steps.row]
        threshold, unit = expit(self.selector.boundary(levels)), self.exchange.unit(levels) * self._often[steps.row]
        # Each test is paid at once for what it adds to the decision, and stopping pays nothing. The sum is unchanged.
        now = worth(steps.probabilities[:, self._target.alert], ill, threshold)
        reward = (np.where(rollout.last, 0, np.roll(now, -1) - now) - self.exchange.rate(levels) * steps.bill) / unit
        # The critic also sees the whole record: how much is still to be gained, and how much this patient weighs.
        hindsight = np.column_stack([(worth(ill, ill, threshold) - now) / unit, 1 / self._often[steps.row]])
        judged = torch.cat([observed, to_tensor(hindsight, device)], dim=1)
        with torch.no_grad():
            value = self._critic(judged)[:, 0].cpu().numpy()
        advantage = ppo.advantages(reward, value, rollout.last, discount=1, decay=0.9)

        # An `always` test is the rules' choice, whatever the selector asked for.
        own = chosen.numpy() & (order_of(actions.cpu().numpy(), self.selector.tests).tests == steps.tests).all(axis=1)
        observed, judged, actions = observed[own], judged[own], actions[own]

        def judge(batch: Tensor) -> ppo.Judgement:
            choices = self.selector(observed[batch])
            entropy = (choices.exp() * (self.selector.prior - choices)).sum(1)  # relative to the prior
            taken = choices.gather(1, actions[batch, None])[:, 0]
            return ppo.Judgement(taken, entropy, self._critic(judged[batch])[:, 0])

        self._optimiser.rate = _RATE * min(1, 2 * left)
        scaled, returns = _standardised(advantage[own], levels[own]), (advantage + value)[own]
        ppo.improve(
            judge,
            [self._optimiser],
            before[own],
            to_tensor(scaled, device),
            to_tensor(returns, device),
            self._rng,
            epochs=2,
            batch=1024,
            entropy=_ENTROPY * left,
        )

    def _move_thresholds(self, explorer: _Explorer, rollout: Rollout) -> None:
        """Move each level's lambda towards the one that its own decisions call for.

        That is 2 / F1 - 1, or whatever reaches the study's sensitivity, and it changes along the front.
        """
        steps, last = rollout.steps, rollout.last
        ordinary = (explorer.brought == 0) & ~explorer.failed.any(axis=1)
        fair = self._rng.random(_EPISODES) < 0.5 / self._often[rollout.histories]  # undoes the uneven drawing
        ending = explorer.levels, steps.probabilities[last, self._target.alert], self._ill[rollout.histories]
        self._endings.append(np.column_stack(ending)[ordinary & fair])
        if len(self._endings) < _MEMORY:
            return
        (levels, risk, ill), self._endings = np.concatenate(self._endings).T, []
        nearby = np.abs(levels - KNOTS[:, None]) < KNOTS[1]
        wanted = logit(np.array([alert_threshold(risk[near], ill[near], self._target) for near in nearby]))
        boundaries = self.selector.boundaries
        boundaries += (to_tensor(wanted, boundaries.device) - boundaries).clamp(-2, 2) / 2
