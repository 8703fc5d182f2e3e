"""Replays small enough to work by hand."""

from dataclasses import replace

import numpy as np
import pytest

from ras_cli.core.fixed import NO_TESTS, Fixed
from ras_cli.core.strategy import Order
from ras_cli.spec.task import Offer, Protocol, Terms

NAN = np.nan


def replayed(make, task, cohort, terms, protocol):
    replay = make.transparent(task, cohort).replay(terms, cohort)
    return next(replay.traces(Fixed(replay.catalogue, [protocol]), 1))


def test_bill_and_gap_by_hand(make):
    task = make.task({"a": "a", "b": "b"}, shortest=1, longest=4)
    cohort = make.cohort(task, [4], [10, 11, 12, 13], [[5, 0], [5, 1], [5, 1], [5, 1]])
    terms = Terms(visit=25, fees={"draw": 2}, tests={"a": Offer(cost=10, fee="draw"), "b": Offer(cost=3, fee="draw")})
    trace = replayed(make, task, cohort, terms, Protocol(tests=("a", "b"), every=2))
    assert trace.visits.time.tolist() == [0, 2]  # the visit at 4 is past the end, and neither done nor billed
    assert trace.cost.tolist() == [2 * (25 + 2 + 10 + 3)]
    assert trace.probabilities[:, 1].tolist() == [0, 0, 1, 1]
    assert trace.gap[0] == pytest.approx(np.log(2))  # wholly wrong for one unit of time


def test_no_tests_means_no_visits_and_no_results(make):
    task = make.task({"a": "a"}, shortest=1, longest=4)
    trace = replayed(make, task, make.cohort(task, [2], [0, 5], [0.9, 0.9]), make.terms(a=1), NO_TESTS)
    assert (len(trace.visits.time), trace.probabilities[:, 1].tolist()) == (0, [0, 0])


@pytest.mark.parametrize(("recorded", "visit"), [(11, 11), (12, 12), (13, 10), (9, 10)])
def test_a_visit_slips_to_a_record_within_half_the_shortest_wait(make, recorded, visit):
    task = make.task({"a": "a"}, shortest=4, longest=20)
    cohort = make.cohort(task, [3], [0, recorded, 14], [0.1, 0.2, 0.3])
    assert replayed(make, task, cohort, make.terms(a=1), Protocol(tests=("a",), every=10)).visits.time[1] == visit


def test_the_last_of_many_float_waits_is_still_within_follow_up(make):
    task = make.task({"a": "a"}, shortest=0.1, longest=1, replay="interpolated")
    cohort = make.cohort(task, [2], [0, 0.3], [0.1, 0.2])
    assert replayed(make, task, cohort, make.terms(a=1), Protocol(tests=("a",), every=0.1)).cost[0] == 4


def test_interpolated_replay_reads_between_records(make):
    task = make.task({"a": "a"}, shortest=1, longest=4, replay="interpolated")
    cohort = make.cohort(task, [3, 9], [0, 3, 4, *range(9)], [0, NAN, 0.8, *np.linspace(0, 1, 9)])
    trace = replayed(make, task, cohort, make.terms(a=1), Protocol(tests=("a",), every=3))
    assert trace.probabilities[:3, 1] == pytest.approx([0, 0.6, 0.6])


def test_a_free_result_can_call_the_visit_in_but_not_backdate_it(make):
    task = make.task({"a": "a"}, free="f", shortest=1, longest=20)
    cohort = make.cohort(task, [4], [0, 3, 7, 8], [[0, 0.1], [0, 0.1], [1, 0.1], [1, 0.1]])
    replay, asked = make.transparent(task, cohort).replay(make.terms(a=1), cohort), []

    def strategy(situation):
        asked.extend(situation.now)
        return Order(np.ones((1, 1), bool), np.where(situation.now > 0, 2.0, 20.0))

    assert next(replay.traces(strategy, 1)).visits.time.tolist() == [7]
    assert asked == [0, 7, 7]  # a free value that only repeats itself is no news


def test_recorded_care_is_billed_as_its_cheapest_cover(make):
    task = make.task({"small": "ab", "large": "abc", "other": "d"}, shortest=1, longest=4)
    cohort = make.cohort(task, [3], [0, 1, 2], [[1, 1, 1, 0], [1, 1, NAN, NAN], [NAN] * 4])
    trace = make.transparent(task, cohort).replay(make.terms(small=26, large=44, other=5), cohort).recorded()
    assert trace.visits.bill.tolist() == [44 + 5, 26]


def test_an_unanswered_order_looks_like_any_other_result(make):
    rng, task = np.random.default_rng(0), make.task({"a": "a"}, shortest=1, longest=4)
    values = rng.random((400, 10))
    dense = make.cohort(task, [10] * 400, np.tile(np.arange(10), 400), values)
    values[:200, 1:], values[200:] = NAN, NAN
    sparse = replace(dense, values=values.reshape(-1, 1).astype(np.float32))
    replay = make.transparent(task, dense).replay(make.terms(a=1), sparse)
    trace = next(replay.traces(Fixed(replay.catalogue, [Protocol(tests=("a",), every=1)]), 1))
    answers = trace.probabilities[:, 1].reshape(400, 10)
    assert trace.visits.fresh.sum() == 200
    assert trace.cost.tolist() == [10] * 400
    assert (answers.mean(), answers.std()) == pytest.approx((0.5, 12**-0.5), abs=0.02)
    assert abs(np.corrcoef(answers[:, :-1].ravel(), answers[:, 1:].ravel())[0, 1]) < 0.06


def test_one_visit_charges_a_shared_fee_once(make):
    task = make.task({"a": "a", "b": "b"})
    terms = Terms(fees={"draw": 2}, tests={"a": Offer(cost=10, fee="draw"), "b": Offer(cost=3, fee="draw")})
    trace = replayed(make, task, make.cohort(task, [1], [0], [4, 0.7]), terms, Protocol(tests=("a", "b")))
    assert trace.visits.bill.tolist() == [3 + 2, 10]
    assert trace.probabilities[0, 1] == pytest.approx(0.7)
