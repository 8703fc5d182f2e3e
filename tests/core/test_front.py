"""The search of fixed protocols, and the choice of a point."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ras_cli.core.catalogue import Catalogue
from ras_cli.core.fixed import NO_TESTS, search, waits
from ras_cli.core.front import choose
from ras_cli.core.quality import alert_threshold, predicted
from ras_cli.core.survey import smoothed
from ras_cli.spec.errors import UsageError
from ras_cli.spec.front import Budget, Front, Point
from ras_cli.spec.task import Target, Timing


def point(kind, cost, quality, **details):
    return Point(name=f"{kind} {cost}", kind=kind, cost=cost, quality=quality, threshold=0.5, **details)


def front(*points, none=True):
    ends = point("none", 0, -1, eligible=none), point("full", 1000, 0), point("recorded", 1, 0, eligible=False)
    return Front(points=(*points, *ends), follow_up=2, alpha=0.1)


figures = st.lists(st.tuples(st.sampled_from(["policy", "fixed"]), st.integers(1, 9), st.integers(-9, 0)), max_size=12)


@given(figures, st.integers(0, 10))
def test_the_choice_is_never_worse_than_a_fixed_protocol(drawn, budget):
    points = [point(kind, cost, quality / 10) for kind, cost, quality in drawn]
    chosen = choose(front(*points), Budget(amount=budget))
    assert chosen.cost <= budget
    for rival in (p for p in points if p.kind == "fixed" and p.cost <= budget):
        assert chosen.quality >= rival.quality
        assert chosen.kind != "policy" or (chosen.quality, -chosen.cost) > (rival.quality, -rival.cost)


@given(figures.filter(lambda drawn: any(kind == "policy" for kind, _, _ in drawn)))
def test_smoothing_lifts_no_policy_over_a_fixed_protocol_that_it_did_not_beat(drawn):
    points = [point(kind, cost, quality / 10, level=number) for number, (kind, cost, quality) in enumerate(drawn)]
    policies, rivals = ([p for p in points if p.kind == kind] for kind in ("policy", "fixed"))
    for kept in smoothed(policies, rivals):
        assert all(kept.quality < r.quality for r in rivals if points[int(kept.level)].quality <= r.quality)


def test_one_lucky_point_leaves_no_hole_in_the_front():
    qualities = {10: -0.9, 20: -0.4, 30: -0.45, 40: -0.42, 50: -0.2}
    kept = smoothed([point("policy", cost, quality) for cost, quality in qualities.items()], [])
    assert [p.cost for p in kept] == list(qualities)


def test_smoothing_spends_nothing_on_a_plateau():
    qualities = {10: 0.5, 12: 1, 20: 1, 30: 1}
    kept = smoothed([point("policy", cost, quality) for cost, quality in qualities.items()], [])
    assert [(p.cost, p.quality) for p in kept] == [(10, 0.5), (12, 1)]


def test_without_a_budget_the_cheapest_that_keeps_95_percent_is_chosen():
    assert choose(front(point("policy", 5, -0.06), point("policy", 8, -0.04), point("policy", 9, -0.01))).cost == 8


def test_a_budget_per_year_counts_the_years_of_follow_up():
    points = front(point("policy", 5, -0.5), point("policy", 9, -0.1))
    assert [choose(points, Budget(amount=amount, per=1)).cost for amount in (2, 2.5, 4.5)] == [0, 5, 9]


def test_a_budget_under_what_the_rules_demand_is_refused():
    with pytest.raises(UsageError, match="rules alone cost 5"):
        choose(front(point("fixed", 5, -0.5), none=False), Budget(amount=4))


def test_the_search_finds_three_useful_tests_among_forty_in_few_trials(make):
    task = make.task({f"t{n}": [f"c{n}"] for n in range(40)}, shortest=1, longest=8)
    gains, trials = {"t7": 4, "t20": 2, "t33": 1}, []

    def score(protocols):
        trials.extend(protocols)
        return [
            point("fixed", len(p.tests) / p.every, sum(gains.get(t, 0) for t in p.tests) - p.every / 10, protocol=p)
            for p in protocols
        ]

    best = search(Catalogue(task), task.timing, point("none", 0, -1, protocol=NO_TESTS), score)
    assert (best[0].protocol.tests, best[0].protocol.every) == (("t7",), 8)
    assert (best[-1].protocol.tests, best[-1].protocol.every) == (("t7", "t20", "t33"), 1)
    assert len(trials) == len(set(trials)) < 300


def test_waits_are_whole_days_within_the_bounds():
    grid = waits(Timing(shortest=182.625, longest=547.875, tick=1), 9)
    assert (grid[0], grid[-1]) == (183, 547)
    assert (grid == grid.round()).all()


@pytest.mark.parametrize(
    ("setting", "expected"), [({}, 0.45), ({"sensitivity": 1.0}, 0.05), ({"threshold": 0.3}, 0.3)], ids=str
)
def test_alert_threshold(setting, expected):
    risk, positive = np.array([0.1, 0.2, 0.25, 0.3, 0.6, 0.8]), np.array([1, 0, 0, 0, 1, 1], bool)
    assert alert_threshold(risk, positive, Target(classes=("a", "b"), alert=1, **setting)) == pytest.approx(expected)


def test_below_the_threshold_the_likeliest_other_class_is_predicted():
    probabilities = np.array([[0.7, 0.1, 0.2], [0.1, 0.3, 0.6]], np.float32)
    assert predicted(probabilities, 2, 0.2).tolist() == [2, 2]
    assert predicted(probabilities, 2, 0.9).tolist() == [0, 1]
