from dataclasses import replace

import numpy as np
import pytest

from ras_cli.core.cohort import UNLABELLED, Split
from ras_cli.core.model import Fitted

NAN = np.nan


@pytest.fixture(scope="module")
def worried(clinic):
    """One real test. A second test and a free column are noise, but are recorded far more often in the ill."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(4000, 3))
    ill = 2 * values[:, 1] + rng.logistic(size=4000) > 2
    for column in (0, 2):
        values[rng.random(4000) > np.where(ill, 0.9, 0.2), column] = NAN
    return clinic(values, ill, {"real": 10, "noise": 1}, free=["pulse"])


@pytest.fixture(scope="module", params=["network", "trees", "blend"])
def fitted(request, worried):
    fitted = worried.fitted(classifier=request.param)
    assert fitted.predictor.blend.kind == request.param
    return fitted


def test_risk_is_the_true_probability(worried, fitted):
    risk = fitted.predict(worried.showing([[NAN, value, NAN] for value in (-1, 1, 2)]))[:, 1]
    assert risk == pytest.approx(1 / (1 + np.exp([4, 0, -2])), abs=0.15)


@pytest.mark.parametrize("column", [0, 2], ids=["free", "bought"])
def test_that_a_result_exists_does_not_raise_the_risk(worried, fitted, column):
    without = np.full((500, 3), NAN)
    present = without.copy()
    present[:, column] = np.random.default_rng(1).normal(size=500)
    before, after = (fitted.predict(worried.showing(values))[:, 1].mean() for values in (without, present))
    # In the record, 4 % are ill where the column is missing and 57 % where it is there.
    assert after == pytest.approx(before, abs=0.03)


def test_a_stored_predictor_gives_the_same_risk_alone_as_in_a_batch(worried, fitted):
    loaded, patients = Fitted.load(worried.task, fitted.export()), worried.test
    alone = np.concatenate([loaded.predict(patients.take(np.array([one]))) for one in range(30)])
    np.testing.assert_allclose(alone, fitted.predict(patients)[:30], atol=1e-5)


def test_validation_picks_trees_for_a_sharp_rule(clinic):
    values = np.random.default_rng(0).uniform(size=(2000, 2)).round(2)
    stripes = (values[:, 0] * 8).astype(int) % 2
    assert clinic(values, stripes, {"a": 1, "b": 1}).fitted().predictor.blend.kind == "trees"


def test_the_model_depends_on_the_seed_and_not_on_test_patients(clinic):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(120, 1))
    labels = np.where(np.arange(120) % 7 == 0, UNLABELLED, values[:, 0] > 0.5)
    small = clinic(values, labels, {"only": 1})
    scrambled = np.where((small.cohort.split == Split.TEST)[:, None], 99, small.cohort.values)
    other = replace(small, cohort=replace(small.cohort, values=scrambled))
    first, again, reseeded = (f.predict(small.test) for f in (small.fitted(), other.fitted(), small.fitted(seed=1)))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, reseeded)
