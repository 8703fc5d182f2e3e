"""The two ways to train a policy, pretrained and end to end, and the choice between them."""

import copy
from typing import cast

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ras_cli.core.cohort import UNLABELLED
from ras_cli.core.panels.examples import Examples, Masking
from ras_cli.core.panels.predictor import PanelPredictor
from ras_cli.core.panels.reward import worth
from ras_cli.core.panels.selector import KNOTS, PanelPolicy
from ras_cli.core.panels.trainer import Trainer
from ras_cli.core.policy import Lesson
from ras_cli.core.progress import Progress
from ras_cli.core.replay import Replay

_ROUNDS = 60
_FURTHER_ROUNDS = 18
_MOST_EPISODES = 20_000
_WORK = "Training the policy"


def fit_policy(lesson: Lesson, progress: Progress) -> PanelPolicy:
    """PPO on the frozen predictor; then, end to end, a predictor tuned to that selector and more PPO on it."""
    rng, mode = np.random.default_rng(lesson.training.seed), lesson.training.mode
    trainer = Trainer(lesson, rng)
    for done in range(_ROUNDS):
        progress(_WORK, 0.65 * done / _ROUNDS)
        trainer.step(left=1 - done / _ROUNDS)
    policy = pretrained = PanelPolicy(copy.deepcopy(trainer.selector))
    if mode != "pretrained":
        tuned = _tune(pretrained, lesson, rng)
        trainer.follow(lesson.train.using(tuned))
        for done in range(_FURTHER_ROUNDS):
            progress(_WORK, 0.8 + 0.2 * done / _FURTHER_ROUNDS)
            trainer.step(left=0.3 * (1 - done / _FURTHER_ROUNDS))
        policy = PanelPolicy(trainer.selector, tuned)
    if mode == "auto":
        lead = _returns(policy, lesson.validation, trainer) - _returns(pretrained, lesson.validation, trainer)
        # A lead within its own standard error is a tie, which goes to the policy that needs no second predictor.
        if lead.mean() <= lead.std() / np.sqrt(len(lead)):
            policy = pretrained
    progress(_WORK, 1)
    return policy


def _tune(policy: PanelPolicy, lesson: Lesson, rng: np.random.Generator) -> PanelPredictor:
    """The predictor, trained further on the states that the selector visits.

    Random sets of tests stay in the mix, since patients also arrive with results that the selector would not buy.
    """
    predictor = cast(PanelPredictor, lesson.train.predictor)
    masking = Masking(lesson.train.catalogue, predictor.scaler, lesson.train.answers, rng)

    def examples(replay: Replay) -> Examples:
        labelled = np.flatnonzero(replay.cohort.labels != UNLABELLED)
        histories = np.resize(rng.permutation(labelled), min(2 * len(labelled), _MOST_EPISODES))
        steps = replay.run(policy.at(rng.random(len(histories))), histories, np.arange(len(histories)), rng).steps
        return masking.of(replay.cohort, steps.row, steps.values) + masking.at_random(replay.cohort)

    patients = len(lesson.train.cohort), len(lesson.validation.cohort)
    return predictor.tuned(examples(lesson.train), examples(lesson.validation), patients, rng)


def _returns(policy: PanelPolicy, replay: Replay, trainer: Trainer) -> NDArray[np.float64]:
    """Each labelled patient's shaped reward by their true label, summed over levels along the front."""
    replay, alert = replay.using(policy.predictor or replay.predictor), replay.task.target.alert
    traces, labels = replay.traces(policy.at(KNOTS), len(KNOTS)), replay.cohort.labels
    terms = zip(traces, expit(trainer.selector.boundary(KNOTS)), trainer.exchange.rate(KNOTS), strict=True)
    returns = [
        worth(trace.probabilities[:, alert], 1.0 * (labels == alert), t) - rate * trace.cost for trace, t, rate in terms
    ]
    return np.sum(returns, axis=0)[labels != UNLABELLED]
