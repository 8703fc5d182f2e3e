from dataclasses import replace

import numpy as np
import pytest

from ras_cli.core.cohort import Split
from ras_cli.core.evidence.bound import Misses
from ras_cli.core.evidence.certify import certified, last_certified
from ras_cli.core.evidence.figures import Ratio
from ras_cli.store.folder import Folder


def test_it_takes_59_alerts_with_none_missed_to_certify_one_in_twenty():
    assert Misses(0, 58).bound > 0.05 > Misses(0, 59).bound == pytest.approx(1 - 0.05 ** (1 / 59))
    assert Misses(0, 10).alerts_needed(0.05) == 59


def test_the_alerts_said_to_be_needed_are_enough():
    needed = Misses(1, 50).alerts_needed(0.05)
    assert Misses(needed // 50, needed).bound <= 0.05 < Misses(needed // 100, needed // 2).bound
    least = Misses(3, 50).alerts_needed(0.05)
    assert Misses(3, least).bound <= 0.05 < Misses(3, least - 1).bound


def test_nothing_is_promised_without_alerts():
    assert Misses(0, 0).bound == Misses(4, 4).bound == 1


def test_a_patient_is_one_trial_however_many_episodes():
    missed = Ratio(part=np.array([1, 1, 0, 0, 1], bool), whole=np.array([1, 1, 1, 1, 1], bool))
    assert Misses.of(missed, np.array([0, 0, 0, 1, 2])) == Misses(2, 3)
    assert Misses.of(missed, np.array([0, 0, 0, 1, 2]), counted=np.arange(5) < 4) == Misses(1, 2)


@pytest.mark.parametrize("alerts", [5, 30, 300])
@pytest.mark.parametrize("share", [0.01, 0.08, 0.5])
def test_the_bound_covers_the_true_share_in_simulation(alerts, share):
    draws = np.random.default_rng(0).binomial(alerts, share, 5000)
    assert np.mean([Misses(missed, alerts).bound >= share for missed in draws]) >= 0.945


def test_choosing_among_many_strategies_keeps_the_coverage():
    """Twenty strategies just over the limit fool a choice of any that passes, but not one in order."""
    rng, limit, alerts = np.random.default_rng(0), 0.1, 300
    shares = [0.01, 0.03, *[0.101] * 20]
    in_order, any_that_passes = [], []
    for missed in rng.binomial(alerts, shares, (2000, len(shares))):
        tried = [(share, Misses(count, alerts)) for share, count in zip(shares, missed, strict=True)]
        in_order.append(last_certified(tried, limit) or 0)
        any_that_passes.append(max(share for share, misses in tried if misses.bound <= limit))
    assert np.mean(np.array(in_order) > limit) <= 0.05 < 0.3 < np.mean(np.array(any_that_passes) > limit)
    assert np.mean(np.array(in_order) == 0.03) > 0.9


def test_the_certified_choice_never_reads_the_test_split(trained):
    generation = Folder(trained.project).read(cohort=True)
    model, cohort = generation.model(), generation.cohort()
    test = (cohort.split == Split.TEST)[cohort.owner]
    scrambled = replace(cohort, values=np.where(test[:, None], np.flipud(cohort.values), cohort.values))
    loose, tight = certified(model, cohort, 0.95), certified(model, cohort, 0.8)
    assert (certified(model, scrambled, 0.95), certified(model, scrambled, 0.8)) == (loose, tight)
    assert loose.eligible and loose.cost <= tight.cost


@pytest.mark.parametrize("command", ["evaluate", "train-policy"])
def test_a_limit_out_of_reach_says_what_it_would_take(ras, project, command):
    refused = ras(command, "--max-missed", "0.01")
    assert refused.code == 3
    assert "no strategy can be certified" in refused.err and "more patients" in refused.err
