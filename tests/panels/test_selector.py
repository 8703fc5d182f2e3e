"""Problems whose best adaptive policy can be worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest

from ras_cli.core.evidence.figures import figures
from ras_cli.core.front import choose
from ras_cli.core.model import Model
from ras_cli.spec.front import Budget

NAN = np.nan


def followed(model, budget, patients):
    """The point chosen for a budget, its trace, and the trace's figures."""
    point = choose(model.front, Budget(amount=budget))
    trace = next(model.traces([point], patients))
    return point, trace, figures(trace, 1, point.threshold)


def bought(trace):
    """(patients, tests)"""
    tests = np.zeros((len(trace), trace.visits.tests.shape[1]), bool)
    np.logical_or.at(tests, trace.visits.history, trace.visits.tests)
    return tests


@pytest.fixture(scope="module")
def signpost(clinic):
    """`side` says whether `left` or `right` is the diagnosis. So F1 = 1 costs 2 + 10, or 22 with fixed tests."""
    values = np.random.default_rng(0).random((2000, 4)) < [0.5, 0.3, 0.3, 0.5]
    ill = np.where(values[:, 0], values[:, 2], values[:, 1])
    return clinic(values, ill, {"side": 2, "left": 10, "right": 10, "useless": 1})


@pytest.fixture(scope="module", params=["pretrained", "end-to-end"])
def model(request, signpost):
    trained = signpost.model(mode=request.param)
    assert (trained.policy.predictor is not None) == (request.param == "end-to-end")
    return Model.load(trained.fitted, trained.terms, trained.front, trained.export())


def test_the_best_adaptive_policy_is_found(signpost, model):
    point, trace, found = followed(model, 15, signpost.test)
    side = signpost.test.values[:, 0] == 1
    assert (point.kind, found.f1, found.cost) == ("policy", 1, 12)
    assert np.array_equal(bought(trace), np.column_stack([side | ~side, ~side, side, side & ~side]))


def test_an_unbought_value_changes_no_decision(signpost, model):
    patients = signpost.test
    _, trace, _ = followed(model, 15, patients)
    _, again, _ = followed(model, 15, replace(patients, values=np.where(bought(trace), patients.values, 7)))
    assert np.array_equal(again.visits.tests, trace.visits.tests)
    assert np.array_equal(again.probabilities, trace.probabilities)


def test_advice_starts_from_the_results_at_hand(signpost, model):
    patients = signpost.showing([[1, NAN, NAN, NAN], [0, NAN, 1, 0], [1, NAN, 0, NAN], [NAN, 1, 1, NAN]])
    advice = model.advise(choose(model.front, Budget(amount=15)), patients)
    assert [model.fitted.catalogue.named(tests) for tests in advice.tests] == [("right",), ("left",), (), ()]


def test_three_tests_in_thirty_are_found(clinic):
    values = np.random.default_rng(0).normal(size=(1600, 30))
    ill = (values[:, [4, 11, 23]] > 0).all(axis=1)
    wide = clinic(values, ill, {f"test{number}": 1 for number in range(30)})
    # Stopping at the first result below zero costs 1 + 1/2 + 1/4.
    point, _, found = followed(wide.model(mode="pretrained"), 2.2, wide.test)
    assert point.kind == "policy"
    assert found.f1 > 0.9


def test_a_set_sensitivity_buys_the_test_for_a_rare_form(clinic):
    """`common` finds nine cases in ten. The tenth is among the exposed, and only `rare` finds it."""
    rng = np.random.default_rng(0)
    exposed = rng.random(3000) < 0.2
    common, rare = rng.random(3000) < 0.15, exposed & (rng.random(3000) < 0.08)
    values, prices = np.column_stack([exposed, common, rare]), {"common": 5, "rare": 20}
    laboratory = clinic(values, common | rare, prices, free=["exposed"], sensitivity=0.99)
    model = laboratory.model(mode="pretrained")
    # Both tests for the exposed, the second only if the first is negative: 5 + 0.2 * 0.85 * 20.
    _, _, ample = followed(model, 10, laboratory.test)
    assert (ample.sensitivity, ample.ppv, ample.cost) == pytest.approx((1, 1, 8.4), rel=0.1)
    # With less, sensitivity stands and precision gives way: the exposed are all alerted on.
    _, _, tight = followed(model, 5, laboratory.test)
    assert tight.sensitivity == 1
    assert tight.ppv == pytest.approx(0.5, abs=0.08)
