"""costs.yaml and study.yaml: their forms, their mistakes, and rules that contradict each other."""

import numpy as np
import pytest

from ras_cli.spec import limits
from ras_cli.spec.clock import Clock
from ras_cli.spec.task import Offer, Protocol

FULL = """\
currency: USD
visit: 25
fees: {draw: 2.10}
free: sex
tests:
  liver: {cost: 1e3, measures: [alb, crp], fee: draw, code: 24325-3, min_gap: 6 months, max_gap: 1 yr}
  alb: {cost: 010, always: yes}
"""


def test_the_full_form(desk, table):
    study = (
        "interval: {min: 3 months, max: 1 year, on_alert: 3 months}\nprotocols: {now: {tests: alb, every: 26 weeks}}"
    )
    ingested = desk.ingest(table, FULL, study)
    terms, timing = ingested.terms, ingested.task.timing
    assert ingested.task.tests == {"liver": ("alb", "crp"), "alb": ("alb",)}
    assert terms.tests["liver"] == Offer(cost=1000, fee="draw", code="24325-3", min_gap=183, max_gap=365)
    assert terms.tests["alb"] == Offer(cost=10, always=True)
    assert (terms.currency, terms.visit, terms.fees, terms.on_alert) == ("USD", 25, {"draw": 2.1}, 92)
    assert terms.protocols == {"now": Protocol(tests=("alb",), every=182)}
    assert (timing.shortest, timing.longest, timing.tick, timing.year) == (92, 365, 1, 365.25)
    assert ingested.cohort.done[:2].tolist() == [[True, True], [False, True]]


@pytest.mark.parametrize(
    "costs",
    [
        "alb: 10\ncrp: 20",
        "\ufeff---\r\n# prices\r\n'alb': \"10\"\r\ncrp:\r\n  cost: 2e1\r\n",
        '{"alb": 10, "crp": 20.0}',
        "tests:\n  alb: &lab {cost: 10}\n  crp: {<<: *lab, cost: 20}",
        "alb: 10\ncrp: 20".encode("utf-16"),
    ],
)
def test_ways_to_write_the_same_prices(costs, desk, table):
    assert desk.ingest(table, costs).terms.tests == {"alb": Offer(cost=10), "crp": Offer(cost=20)}


def test_prices_and_rules_leave_the_reading_as_it_is(desk, table, clean):
    costs = {"free": ["sex"], "visit": 5, "tests": {"alb": {"cost": 99, "max_gap": "2 years"}, "crp": 1}}
    assert desk.ingest(table, costs, {"interval": {"on_alert": "6 months"}}).reading == clean.reading


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("  alb: 5", "alb is given twice"),
        ("  crp: -1", "greater than or equal to 0"),
        ("  crp: true", "must be a plain number"),
        ("  crp: .nan", "must be a plain number"),
        ("  crp: 1,50", "must be a plain number"),
        ("  crp:", "has no value"),
        ("  crp: {cost: 1, meausres: [crp]}", "The nearest name is measures"),
        ("  cpr: 1", "has no column cpr. The nearest name is crp"),
        ("  crp: {cost: 1, fee: draw}", "no fee named draw"),
        ("  crp: {cost: 1, min_gap: 3 fortnights}", "the unit is not one of"),
        ("  crp: {cost: 1, min_gap: 3}", "has no unit"),
        ("  crp: {cost: 1", "not YAML"),
        ("\tcrp: 1", "Indent with spaces"),
        ("  outcome: 1", "outcome is the outcome"),
        ("  a;b: {cost: 1, measures: crp}", "holds `;`"),
        ("free: [patient]", "patient is the id"),
        ("free: [alb]", "both free and measured"),
        ("vist: 25", "The nearest name is visit"),
        ("  crp: {cost: 1, min_gap: 2 years, max_gap: 1 year}", "max_gap of crp is below min_gap of crp"),
        ("  crp: {cost: 1, max_gap: 1 month}", "max_gap of crp is below interval.min (3 months)"),
        ("  crp: {cost: 1, always: true, min_gap: 1 year}", "done at every visit, but min_gap"),
    ],
)
def test_a_mistake_in_the_costs_is_named_with_its_line(line, said, desk, table):
    message = desk.refusal(table, f"tests:\n  alb: 10\n{line}\n", "interval: {min: 3 months}")
    assert "costs.yaml, line 3" in message
    assert said in message


def test_a_mistake_in_the_short_form_has_its_line(desk, table):
    assert "costs.yaml, line 2" in desk.refusal(table, "alb: 1\ncrp: free")
    assert "must be a plain number" in desk.refusal(table, {"alb": True})


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("tiem: date", "The nearest name is time"),
        ("time: dat", "The nearest name is date"),
        ("time_unit: eons", "the unit is not one of"),
        ("subgroups: [sexe]", "The nearest name is sex"),
        ("missing: {albb: [-4]}", "The nearest name is alb"),
        ("replay: live", "'recorded' or 'interpolated'"),
        ("outcome: {column: outcome, alert: dead}", "Set `outcome.alert` to one of 0, 1"),
        ("outcome: {column: alb, cuts: [4, 3]}", "the cuts must rise"),
        ("outcome: {column: alb, cuts: [3], classes: [a, b, c]}", "needs 2 different classes"),
        ("outcome: {column: alb, rises: 1}", "needs `within`"),
        ("outcome: {column: outcome, threshold: 0.5, sensitivity: 0.9}", "only one of"),
        ("outcome: {event: outcome, si: 1, within: 1 year}", "is not a setting"),
        ("exit: {is: 1}", "needs `column`"),
        ("interval: {min: 1 year, max: 6 months}", "interval.max is below interval.min"),
        ("interval: {min: 1 year, on_alert: 6 months}", "interval.on_alert is below interval.min"),
        ("interval: {min: 1 hour, max: 2 hours}", "at least 1 day"),
        ("interval: {min: 1 day, max: 2 days}", "name the column of stays as `episode:`"),
        ("protocols: {now: {tests: [cpr], every: 1 year}}", "The nearest name is crp"),
        ("protocols: {now: {tests: [crp]}}", "no `every`"),
        ("columns: {alb: 50862}", "Add `long:`"),
    ],
)
def test_a_mistake_in_the_study_is_named_with_its_line(line, said, desk, table):
    message = desk.refusal(table, study=f"id: patient\n{line}\n")
    assert "study.yaml, line 2" in message
    assert said in message


@pytest.mark.parametrize(
    "costs",
    [
        "# " + "x" * limits.YAML_BYTES,
        "alb: " + "[" * 400 + "]" * 400,
        "alb: &a [*a]",
        "a0: &a0 [x]\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 12)),
    ],
    ids=["large", "deep", "endless", "repeated"],
)
def test_yaml_past_the_limits(costs, desk, table):
    assert "over 256 KiB, or nests or repeats itself" in desk.refusal(table, costs)


def test_too_many_tests(desk, table):
    assert "more than 200 entries" in desk.refusal(table, {f"t{i}": 1 for i in range(limits.TESTS + 1)})


def test_roles_are_guessed_aloud_and_doubt_lists_the_candidates(desk, table, clean):
    assert clean.summary.guesses == tuple(
        f"{name} is the {role}, by its name"
        for role, name in [("id", "patient"), ("time", "date"), ("outcome", "outcome")]
    )
    doubtful = table.assign(label=table["outcome"])
    assert "which column is the outcome: outcome, label" in desk.refusal(doubtful)
    ingested = desk.ingest(doubtful, study={"outcome": {"column": "alb", "cuts": [3]}}, outcome="label")
    desk.same(ingested.cohort, clean.cohort)
    assert ingested.summary.ignored == ("outcome",)


def test_the_default_interval_is_the_median_gap_and_three_times_that(desk, table):
    table["date"] = np.resize([0, 0.5, 1, 3], len(table))
    timing = desk.ingest(table).task.timing
    assert (timing.shortest, timing.longest, timing.tick, timing.year) == (0.5, 1.5, None, None)
    assert "no time_unit" in desk.refusal(table, study={"interval": {"min": "6 months"}})


def test_whole_times_keep_their_tick_only_if_the_interval_holds_one(desk, table):
    table["date"] = np.resize(range(4), len(table))
    for longest, tick in (("18 months", 1), ("9 months", None)):
        study = {"time_unit": "years", "interval": {"min": "6 months", "max": longest}}
        assert desk.ingest(table, study=study).task.timing.tick == tick


@pytest.mark.parametrize(
    ("days", "words"),
    [(1, "1 day"), (0.5, "12 hours"), (14, "2 weeks"), (20, "20 days"), (183, "6 months"), (365, "1 year")],
)
def test_durations_in_words(days, words):
    assert Clock(kind="date").describe(days) == words
