"""Whatever a strategy asks for, no order breaks a rule."""

from dataclasses import replace

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from ras_cli.core.cohort import latest_row
from ras_cli.core.rules import Rules
from ras_cli.core.strategy import Order, Situation
from ras_cli.spec.task import Offer, Terms

SHORTEST, LONGEST = 4, 20
TESTS = {"exam": "e", "scan": "s", "small": "a", "large": "ab"}
EXAM, SCAN, SMALL, LARGE = range(4)


def wilful(rng):
    def strategy(situation):
        tests = rng.random(situation.allowed.shape) < 0.3
        tests[np.arange(len(tests)), rng.integers(len(TESTS), size=len(tests))] = True
        return Order(tests, rng.integers(0, 40, len(tests)) * 1.0)

    return strategy


def followed(make, task, terms, seed):
    """The steps of a replay in which the scan and the small panel become forbidden for some, part of the way."""
    rng, cohort = np.random.default_rng(seed), make.ragged(task, seed, longest=24 if task.timing else 2)
    marked = (rng.random(cohort.done.shape) < (0.03 if task.timing else 0.3)) & [False, True, True, False]
    barred = latest_row(marked) >= cohort.offsets[cohort.owner, None]
    cohort, everyone = replace(cohort, barred=barred), np.arange(len(cohort))
    replay = make.transparent(task, cohort).replay(terms, cohort)
    return cohort, replay.run(wilful(rng), everyone, everyone, rng).steps


@given(
    seed=st.integers(0, 10_000),
    always=st.booleans(),
    min_gap=st.integers(1, 30),
    slack=st.integers(SHORTEST, 30),
    on_alert=st.integers(SHORTEST, LONGEST),
)
def test_no_order_over_time_breaks_a_rule(make, seed, always, min_gap, slack, on_alert):
    task = make.task(TESTS, free="f", shortest=SHORTEST, longest=LONGEST, tick=1)
    offers = {
        "exam": Offer(cost=5, always=always),
        "scan": Offer(cost=50, min_gap=min_gap, max_gap=min_gap + slack),
        "small": Offer(cost=2, min_gap=min_gap),
        "large": Offer(cost=3),
    }
    cohort, steps = followed(make, task, Terms(tests=offers, on_alert=on_alert), seed)
    wait, barred = steps.due - steps.last_visit, cohort.barred[steps.row]
    assert steps.tests.any(axis=1).all()
    assert not (steps.tests & barred).any()
    assert not (steps.tests[:, LARGE] & (barred[:, SMALL] | steps.tests[:, SMALL])).any()
    assert steps.tests[:, EXAM].all() or not always
    assert (wait[steps.probabilities[:, 1] >= 0.5] <= on_alert).all()
    for episode in range(len(cohort)):
        scanned = panelled = visited = -np.inf
        for step in np.flatnonzero(steps.episode == episode):
            tests, due = steps.tests[step], steps.due[step]
            assert due - visited >= SHORTEST
            assert wait[step] <= LONGEST
            assert not tests[SCAN] or due - scanned >= min_gap
            assert not tests[SMALL:].any() or due - panelled >= min_gap
            assert barred[step, SCAN] or steps.until[step] <= max(scanned, 0) + min_gap + slack
            if steps.visited[step]:
                visited = steps.until[step]
                scanned, panelled = visited if tests[SCAN] else scanned, visited if tests[SMALL:].any() else panelled


@given(st.integers(0, 10_000))
def test_no_order_in_one_visit_breaks_a_rule(make, seed):
    offers = {name: Offer(cost=1 + len(name), always=name == "exam") for name in TESTS}
    cohort, steps = followed(make, make.task(TESTS), Terms(tests=offers), seed)
    assert (steps.tests.sum(axis=1) <= 1).all()
    assert not (steps.tests & cohort.barred[steps.row]).any()
    for episode in range(len(cohort)):
        ordered = np.nonzero(steps.tests[steps.episode == episode])[1].tolist()
        assert ordered[0] == EXAM
        assert len(ordered) == len(set(ordered))
        assert LARGE not in ordered or SMALL not in ordered[ordered.index(LARGE) :]


def test_a_patient_who_may_have_no_test_gets_no_visit(make):
    task = make.task({"scan": "s"}, shortest=SHORTEST, longest=LONGEST)
    rules = Rules(task, Terms(tests={"scan": Offer(cost=1, max_gap=10)}), 0.5)
    now, never, allowed = np.zeros(2), np.full((2, 1), -np.inf), np.array([[True], [False]])
    situation = Situation(torch.zeros(2, 1), np.full((2, 2), 0.1), now, never, allowed, now.astype(int))
    ruling = rules(lambda _: Order(np.ones((2, 1), bool), np.full(2, 15.0)), situation)
    assert ruling.due.tolist() == [10, np.inf]
    assert ruling.bill.tolist() == [1, 0]
    assert (ruling.applied["max_gap"].tolist(), ruling.applied["unless"].tolist()) == ([True, False], [False, True])
