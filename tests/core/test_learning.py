"""What training must find in cohorts whose answer is known."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import expit

from ras_cli.core.cohort import Split
from ras_cli.core.evidence.figures import figures
from ras_cli.core.fixed import Fixed
from ras_cli.core.front import choose, undominated
from ras_cli.core.model import Fitted, Model
from ras_cli.spec.front import Budget
from ras_cli.spec.task import Protocol
from ras_cli.spec.training import Training

ROWS = 10


def clinic(make, patients, seed=0):
    """A marker that stays low in most and climbs in some, and pure noise that was measured far more in the sick."""
    rng = np.random.default_rng(seed)
    task = make.task({"marker": "m", "noise": "n"}, threshold=0.5, shortest=1, longest=6, tick=1)
    time = np.tile(np.arange(ROWS), (patients, 1))
    climbs = rng.random((patients, 1)) < 0.35
    steps = np.where(climbs, rng.normal(0.35, 0.5, time.shape), rng.normal(0, 0.03, time.shape))
    marker = np.where(climbs, -1.5, -4) + steps.cumsum(axis=1)
    ill = rng.random(time.shape) < expit(1.5 * marker)
    noise = np.where(rng.random(time.shape) < np.where(ill, 0.9, 0.1), rng.normal(size=time.shape), np.nan)
    return task, make.cohort(task, [ROWS] * patients, time.ravel(), np.stack([marker, noise], axis=-1), ill.ravel())


@pytest.fixture(scope="module")
def learned(make):
    task, cohort = clinic(make, 1000)
    model = Model.fit(Fitted.fit(task, cohort, Training()), make.terms(marker=1, noise=1), cohort, Training())
    return model, clinic(make, 1500, seed=1)[1]


def test_a_useless_test_is_not_bought(learned):
    model, fresh = learned
    for budget in (3, 6):
        bought = next(model.traces([choose(model.front, Budget(amount=budget))], fresh)).visits.tests.sum(axis=0)
        assert bought[1] <= 0.01 * bought[0]


def test_a_patient_near_the_threshold_is_recalled_sooner_than_a_stable_one(make, learned):
    model, _ = learned
    point = choose(model.front, Budget(amount=4))
    two = make.cohort(model.fitted.task, [2, 2], [0, 2, 0, 2], [[m, np.nan] for m in (-1.2, -0.3, -4, -4)])
    near, stable = model.advise(point, two).next_visit
    assert point.kind == "policy"
    assert near + 2 <= stable


def test_the_policy_beats_the_best_fixed_protocol_on_fresh_patients(learned):
    model, fresh = learned
    fixed = [p for p in undominated(p for p in model.front.points if p.kind == "fixed") if p.cost <= 5][-1]
    ours, theirs = model.traces([choose(model.front, Budget(amount=fixed.cost)), fixed], fresh)
    assert ours.cost.mean() <= 1.05 * theirs.cost.mean()
    assert ours.gap.mean() < 0.8 * theirs.gap.mean()


def test_an_order_is_not_evidence_in_replay(learned):
    model, fresh = learned
    replay = model.fitted.replay(model.terms, fresh)
    protocols = [Protocol(tests=()), Protocol(tests=("noise",), every=1)]
    none, noise = (figures(trace, 1, 0.5).auroc for trace in replay.traces(Fixed(replay.catalogue, protocols), 2))
    assert noise < none + 0.01


def test_an_order_is_not_evidence_in_predict(learned):
    model, fresh = learned
    unknown, noise = np.full(len(fresh.time), np.nan), np.random.default_rng(0).normal(size=len(fresh.time))
    for marker in (fresh.values[:, 0], unknown):
        never, always = (
            model.fitted.predict(replace(fresh, values=np.column_stack([marker, results]).astype(np.float32)))[:, 1]
            for results in (unknown, noise)
        )
        np.testing.assert_array_equal(always, never)
    assert model.fitted.useless == ("noise",)


def test_where_free_columns_say_it_all_nothing_is_bought(make):
    records = clinic(make, 300)[1]
    task = make.task({"noise": "n"}, free="m", shortest=1, longest=6, tick=1)
    cohort = make.cohort(task, records.lengths, records.time, records.values, records.labels)
    model = Model.fit(Fitted.fit(task, cohort, Training()), make.terms(noise=1), cohort, Training())
    assert choose(model.front).kind == choose(model.front, Budget(amount=100)).kind == "none"


def test_a_stored_model_gives_the_same_advice(learned):
    model, fresh = learned
    fitted = Fitted.load(model.fitted.task, model.fitted.export())
    loaded, point = Model.load(fitted, model.terms, model.front, model.export()), choose(model.front, Budget(amount=4))
    np.testing.assert_array_equal(loaded.advise(point, fresh).next_visit, model.advise(point, fresh).next_visit)
    np.testing.assert_array_equal(fitted.predict(fresh), model.fitted.predict(fresh))


def test_training_never_reads_the_test_split_and_repeats_exactly(make):
    task, cohort = clinic(make, 60)
    held_out = (cohort.split == Split.TEST)[cohort.owner]
    values, labels = np.where(held_out[:, None], 99, cohort.values), np.where(held_out, 1, cohort.labels)
    first, second = (
        Model.fit(Fitted.fit(task, records, Training()), make.terms(marker=1, noise=1), records, Training())
        for records in (cohort, replace(cohort, values=values, labels=labels))
    )
    assert first.front == second.front
    for export in (lambda model: model.fitted.export(), lambda model: model.export()):
        torch.testing.assert_close(export(first), export(second), rtol=0, atol=0)
