"""Small cohorts and stand-in predictors, readable at a glance."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from ras_cli.core.answers import Answers
from ras_cli.core.catalogue import Catalogue
from ras_cli.core.cohort import UNLABELLED, Cohort, Split, offsets_of
from ras_cli.core.model import Fitted
from ras_cli.core.networks import seeded
from ras_cli.core.sensing.policy import SensingPolicy
from ras_cli.core.sensing.predictor import CdePredictor
from ras_cli.spec.task import Column, Offer, Target, Task, Terms, Timing


def task(tests, free=(), threshold=None, **timing):
    """`tests` maps each name to its columns, which here are single letters."""
    priced = dict.fromkeys(column for columns in tests.values() for column in columns)
    return Task(
        columns=[*(Column(name=n, free=True) for n in free), *(Column(name=n, free=False) for n in priced)],
        tests={name: tuple(columns) for name, columns in tests.items()},
        target=Target(classes=("well", "ill"), alert=1, threshold=threshold),
        timing=Timing(**timing) if timing else None,
    )


def terms(**prices):
    return Terms(tests={name: Offer(cost=cost) for name, cost in prices.items()})


def cohort(task, lengths, time, values, labels=None):
    """Of every five patients three are for training, one for validation and one for the test."""
    values, count = np.array(values, np.float32).reshape(len(time), -1), len(lengths)
    done = Catalogue(task).done(~np.isnan(values))
    return Cohort(
        patients=np.arange(count).astype(str).astype(object),
        offsets=offsets_of(np.array(lengths)),
        time=np.array(time, float),
        values=values,
        done=done,
        barred=np.zeros_like(done),
        labels=np.full(len(time), UNLABELLED, np.int8) if labels is None else np.array(labels, np.int8),
        split=np.resize(np.array([Split.TRAIN] * 3 + [Split.VALIDATION, Split.TEST], np.int8), count),
        ended=np.zeros(count, bool),
    )


def ragged(task, seed, patients=12, longest=24):
    """Irregular visits with gaps, and free columns that often only repeat themselves."""
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, longest, patients)
    time = np.concatenate([rng.integers(100) + rng.integers(1, 9, length).cumsum() for length in lengths])
    values = rng.normal(size=(len(time), len(task.columns)))
    free = Catalogue(task).free
    values[:, free] = (values[:, free] > 0.8) * 1.0
    values[rng.random(values.shape) < 0.4] = np.nan
    return cohort(task, lengths, time, values, rng.random(len(time)) < 0.3)


def scrambled(make, seed, scale):
    """Random weights everywhere: the invariants must hold for any, and no path through the network is left at zero."""
    with seeded(seed):
        module = make().requires_grad_(False)
        for parameter in module.parameters():
            parameter.normal_(std=scale)
    return module


def untrained(task, cohort, seed):
    answers = Answers.fit(task, cohort, np.random.default_rng(seed))
    predictor = scrambled(lambda: CdePredictor(task), seed, 0.15)
    return Fitted(task, predictor, answers, 0.5), scrambled(lambda: SensingPolicy(task), seed, 0.3)


class LatestResult:
    """The predictor whose risk is the latest result of the last column."""

    device = torch.device("cpu")

    def start(self, patients):
        return torch.zeros(patients, 1)

    def advance(self, state, time, values):
        states = [state := torch.where(row[:, -1:].isnan(), state, row[:, -1:]) for row in values.unbind(1)]
        return torch.stack(states, dim=1)

    def probabilities(self, state, time):
        return torch.cat([1 - state, state], dim=1)


def transparent(task, cohort):
    return Fitted(task, LatestResult(), Answers.fit(task, cohort, np.random.default_rng(0)), 0.5)


@pytest.fixture(scope="session")
def make():
    return SimpleNamespace(
        task=task, terms=terms, cohort=cohort, ragged=ragged, untrained=untrained, transparent=transparent
    )
