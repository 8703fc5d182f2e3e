"""Learns the whole front by PPO, on replays of the training patients at all levels at once."""

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from ras_cli.core import ppo, sampling
from ras_cli.core.descent import Adam
from ras_cli.core.fixed import NO_TESTS, Fixed
from ras_cli.core.follow import to_tensor
from ras_cli.core.networks import perceptron, seeded
from ras_cli.core.policy import Lesson
from ras_cli.core.progress import Progress
from ras_cli.core.rollout import Rollout
from ras_cli.core.sensing.exploration import Decisions, Explorer
from ras_cli.core.sensing.policy import ANCHORS, WIDTH, SensingPolicy
from ras_cli.core.sensing.reward import HINDSIGHT, Draw, score
from ras_cli.core.sensing.tradeoff import Tradeoff

_ROUNDS = 30
_FEW_ROWS = 4000
"""A cohort of half as many gets two runs, and of a third as many three."""
_ROWS = 25_000
"""Replayed in a round for a cohort of as many rows; up to twice as many, or half, for others."""
_COPIES = 4
_FROM_RECORD = 0.15
"""The share of episodes that start from part of the record as given, which is what `schedule` will meet."""
_RATES = (0.015, 0.02, 0.005)
"""Of the network, the anchors and the critic."""
_ENTROPY = 0.03
_DISCOUNT, _DECAY = 0.99, 0.9


def fit_policy(lesson: Lesson, progress: Progress) -> SensingPolicy:
    """On a small cohort the luck of a run counts for much, so several from one start have their weights averaged."""
    rng, cohort = np.random.default_rng(lesson.training.seed), lesson.train.cohort
    trainers = [_Trainer(lesson, rng) for _ in range(np.clip(round(_FEW_ROWS / len(cohort.time)), 1, 3))]
    policy, observed = trainers[0].policy, trainers[0].collect()[2].observed
    for run, trainer in enumerate(trainers):
        trainer.policy.standardise(observed, len(cohort))
        for done in np.arange(_ROUNDS) / _ROUNDS:
            progress("Learning the policy", (run + done) / len(trainers))
            trainer.update(*trainer.collect(), left=1 - done)
    weights = [parameters_to_vector(trainer.policy.parameters()) for trainer in trainers]
    vector_to_parameters(torch.stack(weights).mean(dim=0), policy.parameters())
    progress("Learning the policy", 1)
    return policy.requires_grad_(False)


class _Trainer:
    def __init__(self, lesson: Lesson, rng: np.random.Generator) -> None:
        self._replay, self._training = replay, training = lesson.train, lesson.training
        self._rng, self._device = rng, replay.predictor.device
        self._tradeoff = Tradeoff(lesson.fixed[0], lesson.fixed[1:])
        with seeded(training.seed):
            self.policy = SensingPolicy(replay.task).to(self._device)
            self._critic = perceptron(self.policy.inputs + HINDSIGHT, WIDTH, WIDTH, 1).to(self._device)
        self._start_from_protocols(lesson)
        parts = self.policy.network.parameters(), [self.policy.anchors, self.policy.urgency], self._critic.parameters()
        self._optimisers = [Adam(part) for part in parts]
        # Most patients need nothing. Those whose risk moves unseen without tests are the ones to learn from.
        self._stakes = next(replay.traces(Fixed(replay.catalogue, [NO_TESTS]), 1)).gap
        rows = _ROWS * np.clip((len(replay.cohort.time) / _ROWS) ** 0.25, 0.5, 2)
        self._patients = int(np.clip(rows / replay.cohort.lengths.mean() / _COPIES, 40, 600))

    def _start_from_protocols(self, lesson: Lesson) -> None:
        """Begin near the best fixed protocol of each level, so that no seed starts far from something good."""
        protocols = [point.protocol or NO_TESTS for point in lesson.fixed[1:]]
        favourites, waits = self._tradeoff.favourites(np.linspace(0, 1, ANCHORS)), self.policy.grid[1:]
        tests = favourites @ [self._replay.catalogue.mask(protocol.tests) for protocol in protocols]
        places = [(np.abs(waits - (protocol.every or 0)).argmin() + 0.5) / len(waits) for protocol in protocols]
        tests, mode = np.clip(tests, min(0.1, 0.5 / tests.shape[1]), 0.85), np.clip(favourites @ places, 0.15, 0.85)
        outputs = np.column_stack([logit(tests), np.ones(ANCHORS), logit(mode), np.zeros(ANCHORS)])
        self.policy.anchors.data = to_tensor(outputs, self._device)

    def collect(self) -> tuple[Draw, Rollout, Decisions]:
        rng, count = self._rng, self._patients
        levels = (np.arange(count) + rng.random(count)) / count
        draw = Draw(*sampling.draw(self._stakes, count, rng), levels, _COPIES)
        given = (rng.random(count) < _FROM_RECORD) * (1 + rng.integers(self._replay.cohort.lengths[draw.histories]))
        explorer, patient = Explorer(self.policy, levels, rng), np.arange(count).repeat(_COPIES)
        rollout = self._replay.run(explorer, draw.histories[patient], patient, rng, given[patient])
        return draw, rollout, explorer.decisions(rollout)

    def update(self, draw: Draw, rollout: Rollout, decisions: Decisions, left: float) -> None:
        """The learning rates and the entropy bonus fall with the share of training that is `left`."""
        policy, device, own = self.policy, self._device, np.flatnonzero(rollout.steps.heeded)
        scores = score(self._replay, rollout, draw, self._tradeoff, self._training)
        decisions, patient = decisions[torch.as_tensor(own, device=device)], rollout.steps.episode[own] // _COPIES
        judged = torch.cat([policy.normalise(decisions.observed), to_tensor(scores.hindsight[own], device)], dim=1)
        prices = to_tensor(self._replay.rules.pricing.prices, device)
        with torch.no_grad():
            value, before = self._critic(judged)[:, 0].cpu().numpy(), decisions.judge(policy)
        # What the tests will cost on average is known exactly. Taking the luck of the draw out of the reward, and
        # differentiating that average instead, leaves only their benefit to be found by trial.
        luck = (prices @ (decisions.tests.T * decisions.visited - before.tests)).cpu().numpy()
        reward = scores.reward[own] + scores.thrift[own] * luck
        advantage = ppo.advantages(reward, value, rollout.last[own], _DISCOUNT, _DECAY)

        weights, band = draw.weights[patient], draw.bands[patient]
        weighted, sizes = weights * advantage, np.bincount(band).clip(min=1)
        spread = np.sqrt(np.bincount(band, weighted**2) / sizes)[band] + 1e-9
        scaled = to_tensor((weighted - (np.bincount(band, weighted) / sizes)[band]) / spread, device)
        thrift = to_tensor(weights * scores.thrift[own] / spread, device)

        def judge(steps: Tensor) -> ppo.Judgement:
            now, value = decisions[steps].judge(policy), self._critic(judged.index_select(0, steps))[:, 0]
            return ppo.Judgement(now.log_probability, now.entropy, value, -thrift[steps] * (prices @ now.tests))

        for optimiser, rate in zip(self._optimisers, _RATES, strict=True):
            optimiser.rate = rate * min(1, 0.1 + 2 * left)
        ppo.improve(
            judge,
            self._optimisers,
            before.log_probability,
            scaled,
            to_tensor(advantage + value, device),
            self._rng,
            epochs=2,
            batch=max(256, len(own) // 4),
            entropy=_ENTROPY * left,
        )
