"""What must hold for any weights: no look ahead, the same answer in any batch, and replay agreeing with advice."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from ras_cli.core.model import Model
from ras_cli.core.sensing.cde import Cde
from ras_cli.core.threads import side_by_side
from ras_cli.spec.front import Front, Point
from ras_cli.spec.task import Offer, Terms

seeds = st.integers(0, 10_000)
TERMS = Terms(
    visit=5,
    fees={"draw": 2},
    on_alert=6,
    tests={
        "small": Offer(cost=3, fee="draw"),
        "large": Offer(cost=4, fee="draw"),
        "scan": Offer(cost=20, min_gap=10, max_gap=40),
    },
)
POINT = Point(name="policy", kind="policy", level=0.6, threshold=0.5, cost=0, quality=0)


def setting(make, seed):
    task = make.task({"small": "a", "large": "abc", "scan": "d"}, free="fg", shortest=4, longest=20, tick=1)
    cohort = make.ragged(task, seed)
    fitted, policy = make.untrained(task, cohort, seed)
    return cohort, Model(fitted, TERMS, policy, Front(points=[POINT], follow_up=1, alpha=0.1))


@given(seeds)
@settings(max_examples=12)
def test_later_rows_change_no_earlier_risk(make, seed):
    cohort, model = setting(make, seed)
    kept = np.random.default_rng(seed).integers(cohort.lengths) + 1
    earlier = np.arange(len(cohort.time)) - cohort.offsets[cohort.owner] < kept[cohort.owner]
    changed = replace(cohort, values=np.where(earlier[:, None], cohort.values, np.float32(7)))
    alone = model.fitted.predict(cohort.take(np.arange(len(cohort)), kept))
    for longer in (cohort, changed):
        np.testing.assert_allclose(model.fitted.predict(longer)[earlier], alone, atol=1e-5)


@given(seeds)
@settings(max_examples=8)
def test_later_rows_change_no_earlier_order_in_replay(make, seed):
    cohort, model = setting(make, seed)
    changed = replace(cohort, values=np.where(cohort.elapsed[:, None] > 30, cohort.values + 1, cohort.values))
    first, second = (next(model.traces([POINT], records)).visits for records in (cohort, changed))
    for part in ("history", "time", "tests", "bill"):
        np.testing.assert_array_equal(getattr(first, part)[first.time <= 30], getattr(second, part)[second.time <= 30])


@given(seeds)
@settings(max_examples=8)
def test_a_patient_gets_the_same_answer_alone_as_in_a_batch(make, seed):
    cohort, model = setting(make, seed)
    risks, advice = model.fitted.predict(cohort), model.advise(POINT, cohort)
    for history in range(len(cohort)):
        alone = cohort.take(np.array([history]))
        np.testing.assert_allclose(model.fitted.predict(alone), risks[cohort.owner == history], atol=1e-5)
        own = model.advise(POINT, alone)
        np.testing.assert_allclose(own.probabilities[0], advice.probabilities[history], atol=1e-5)
        assert (own.tests[0] == advice.tests[history]).all()
        assert own.next_visit[0] == advice.next_visit[history]


@given(seeds)
@settings(max_examples=12)
def test_advice_on_each_prefix_of_a_replay_gives_its_orders_and_bills(make, seed):
    cohort, model = setting(make, seed)
    everyone = np.arange(len(cohort))
    replay = model.fitted.replay(TERMS, cohort)
    rollout = replay.run(model.strategy([POINT]), everyone, 0 * everyone, np.random.default_rng(seed))
    steps = rollout.steps
    own_row = rollout.last | (steps.until > steps.now)
    prefixes = [
        [s for s in range(step + 1) if steps.episode[s] == steps.episode[step] and (own_row[s] or s == step)]
        for step in range(len(own_row))
    ]
    rows = np.concatenate(prefixes)
    written = make.cohort(model.fitted.task, [len(p) for p in prefixes], steps.now[rows], steps.values[rows])
    advice = model.advise(POINT, written)
    assert steps.visited.any()
    np.testing.assert_array_equal(advice.tests, steps.tests)
    np.testing.assert_array_equal(advice.next_visit, steps.due)
    np.testing.assert_array_equal(advice.cost[steps.visited], rollout.trace.visits.bill)
    np.testing.assert_allclose(advice.probabilities, steps.probabilities, atol=1e-5)


@given(seeds, st.sampled_from([1, 400, 10**6]), st.sampled_from([2**12, 2**24]), st.integers(0, 4))
@settings(max_examples=12)
def test_a_strategy_replays_the_same_alone_as_in_any_batch_on_any_thread(make, seed, rows, cells, variants):
    cohort, model = setting(make, seed)
    replay, levels, everyone = model.fitted.replay(TERMS, cohort), np.linspace(0, 1, variants), np.arange(len(cohort))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ras_cli.core.replay._ROWS_TOGETHER", rows)
        patch.setattr("ras_cli.core.replay._BATCH_CELLS", cells)
        patch.setattr("ras_cli.core.replay.side_by_side", lambda work, pieces, _: side_by_side(work, pieces, 2))
        traces = list(replay.traces(model.policy.at(levels), variants))
    for variant, beside in zip(range(variants), traces, strict=True):
        alone = replay.run(model.policy.at(levels), everyone, 0 * everyone + variant, np.random.default_rng(0)).trace
        for part in ("history", "time", "tests", "fresh", "bill"):
            np.testing.assert_array_equal(getattr(alone.visits, part), getattr(beside.visits, part))
        for part in ("offsets", "time", "labels", "probabilities", "reference"):
            np.testing.assert_allclose(getattr(alone, part), getattr(beside, part), atol=1e-5)


def test_a_row_without_values_is_a_forecast_that_changes_nothing(make):
    cohort, model = setting(make, 0)
    task, values = model.fitted.task, np.nan_to_num(cohort.values[:2])
    plain = make.cohort(task, [2], [0, 10], values)
    asked = make.cohort(task, [3], [0, 4, 10], np.insert(values, 1, np.nan, axis=0))
    risks = model.fitted.predict(asked)
    np.testing.assert_allclose(risks[[0, 2]], model.fitted.predict(plain), atol=1e-6)
    assert risks[1, 1] != pytest.approx(risks[0, 1], abs=1e-4)


def test_restating_a_patient_s_sex_is_no_news_but_measuring_again_is(make):
    task, rng = make.task({"lab": "a"}, free="sm", shortest=1, longest=4), np.random.default_rng(0)
    sparse = np.where(rng.random(200) < 0.5, rng.integers(3, size=200), np.nan)
    values = np.column_stack([np.arange(200) // 10 % 2, sparse, rng.normal(size=200)])
    fitted, _ = make.untrained(task, make.cohort(task, [10] * 20, np.tile(np.arange(10), 20), values), 0)
    blank, sex, measured = (
        fitted.predict(make.cohort(task, [2], [0, 3], [[1, 2, 0], [*again, np.nan]]))[1, 1]
        for again in ((np.nan, np.nan), (1, np.nan), (np.nan, 2))
    )
    assert blank == sex != measured


@torch.no_grad()
def test_the_solver_takes_one_euler_step_a_row():
    generator = torch.Generator().manual_seed(0)
    cde, increments = Cde(3, 4), torch.rand(5, 2, 3, generator=generator)
    start = hidden = torch.rand(2, 4, generator=generator)
    by_hand = [hidden := hidden + cde.prod(None, hidden, step) for step in increments]
    torch.testing.assert_close(cde(start, increments), torch.stack(by_hand))
