"""What the evaluation comes to, in plain sentences. The page and the terminal say the same."""

import math
from dataclasses import dataclass

from ras_cli.report.words import Words, listed, percent
from ras_cli.spec.evaluation import SMALLEST_GROUP, Assessment, Evaluation

_FEW_CASES = 50
_FEW_FRESH = 0.5
_MANY_MISSED = 0.1
_LITTLE_GAIN = 0.02
"""Tests add little when the whole interval of their gain in AUROC lies below this."""
_CLOCK_AUROC = 0.6
"""Elapsed time alone is worth a warning when its whole interval lies above this."""


@dataclass(frozen=True)
class Verdict:
    do: str
    saves: str
    gives_up: str
    basis: str
    """The patients behind the figures."""
    against_fixed: str | None
    bound: str
    cautions: list[str]


def verdict(evaluation: Evaluation) -> Verdict:
    words, main = Words(evaluation), evaluation.main
    return Verdict(
        do=_do(words, main),
        saves=_saves(words, main),
        gives_up=_gives_up(main),
        basis=_basis(evaluation),
        against_fixed=_against_fixed(words, main),
        bound=_bound(evaluation),
        cautions=_cautions(evaluation),
    )


def _do(words: Words, main: Assessment) -> str:
    setting = words.setting
    protocol = setting.chosen.protocol
    if not setting.chosen.cost and not words.evaluation.held_out.figures("chosen")["visits"].value:
        if setting.max_missed:
            return "Order no tests: what is known at no cost is enough to keep missed alerts within the limit."
        why = "no test within the budget adds to" if setting.budget else "tests add too little to"
        return f"Order no tests: {why} what is already known at no cost."
    if protocol:
        every = f" every {words.duration(protocol.every)}" if protocol.every else ""
        why = "no cheaper strategy could be certified" if setting.max_missed else "no learned policy did better"
        ruled = (
            setting.unless
            or setting.terms.on_alert
            or any(offer.always or offer.min_gap or offer.max_gap for offer in setting.terms.tests.values())
        )
        who = "all patients, within the clinic's rules" if ruled else "all patients"
        return f"Order {listed(protocol.tests)}{every} for {who}: {why}."
    return _follow_the_policy(words, main)


def _follow_the_policy(words: Words, main: Assessment) -> str:
    spend = {name: usage.spend for name, usage in main.usage["chosen"].items() if usage and usage.spend}
    leading = [name for name in sorted(spend, key=lambda name: -spend[name]) if spend[name] >= sum(spend.values()) / 10]
    tests = f"mostly {listed(leading[:3])}" if leading else "few tests"
    if words.one_visit:
        return f"Follow the learned policy: it orders {tests}, one at a time, and stops once the answer is clear."
    waits = [band.wait for band in main.bands.values() if band and band.wait]
    pace = ""
    if waits:
        low, high = words.duration(waits[0]), words.duration(waits[-1])
        pace = f", and calls patients back after about {low}"
        if not math.isclose(waits[0], waits[-1], rel_tol=0.15):
            pace += f" at lower risk and {high} at higher risk"
    return f"Follow the learned policy: it orders {tests}{pace}."


def _saves(words: Words, main: Assessment) -> str:
    ours, theirs = (main.figures(role)["cost"].value for role in ("chosen", "recorded"))
    subject = "Over the folds, the strategy chosen this way" if words.evaluation.pooled else "It"
    costs = f"{subject} costs {words.money(ours)} per {words.unit} against {words.money(theirs)} for care as recorded"
    saving = main.compared("recorded")[0].differences.get("saving")
    if saving is None:
        return f"{costs}."
    if saving.value < 0:
        return f"{costs}, so it saves nothing and costs {percent(-saving.value)} more."
    interval = words.interval("saving", saving)
    return f"{costs}, a saving of {percent(saving.value)}{interval and f' (95% interval {interval})'}."


def _gives_up(main: Assessment) -> str:
    ours, theirs = main.figures("chosen"), main.figures("recorded")
    parts = []
    if missed := ours.get("missed"):
        share = percent(missed.value) if missed.value else "none"
        parts.append(f"misses {share} of the alerts that care as recorded would raise")
    for name, claim in (("sensitivity", "catches the outcome"), ("ppv", "when it alerts is right")):
        if name in ours and name in theirs:
            new, old = percent(ours[name].value), percent(theirs[name].value)
            often = f"just as often ({new})" if new == old else f"{new} of the time instead of {old}"
            parts.append(f"{claim} {often}")
    if not parts:
        return "That cannot be told: none of these patients has the outcome or an alert."
    area = f" (AUROC {ours['auroc'].value:.3f} against {theirs['auroc'].value:.3f})" if "auroc" in ours else ""
    return f"It {listed(parts)}{area}."


def _basis(evaluation: Evaluation) -> str:
    patients, trained_on = f"{evaluation.main.patients:,} patients", evaluation.setting.trained_on
    if evaluation.pooled:
        return f"Pooled over {evaluation.folds} folds: {patients}, each left out of the training and choice in turn."
    if trained_on is None:
        return f"Measured on the test split: {patients} who played no part in training or in the choice."
    return f"Measured on another cohort: {patients}, of whom {trained_on:,} were trained on."


def _against_fixed(words: Words, main: Assessment) -> str | None:
    fixed, name = next(iter(main.compared("fixed")), None), "f1" if words.one_visit else "auroc"
    if fixed is None or name not in fixed.differences:
        return None
    gain = fixed.differences[name]
    side = words.side(name, gain) or "not clearly different"
    value, low, high = (words.difference(name, each) for each in (gain.value, gain.low, gain.high))
    return (
        f"The best fixed protocol for the money ({fixed.name}) costs {words.money(fixed.figures['cost'].value)}. "
        f"The chosen strategy's {name.upper()} is {side}: {value} ({low} to {high})."
    )


def _bound(evaluation: Evaluation) -> str:
    bound = evaluation.bound
    if not bound.patients:
        return "Missed alerts have no bound: no patient unseen in training has an alert under care as recorded."
    count = f"{bound.patients:,}" if bound.patients >= SMALLEST_GROUP else f"fewer than {SMALLEST_GROUP}"
    subject = "the stored strategy" if evaluation.pooled else "it"
    return (
        f"With 95% confidence {subject} misses the alert in at most {percent(bound.upper)} of the patients "
        f"who have one, judged on {count} such patients unseen in training."
    )


def _cautions(evaluation: Evaluation) -> list[str]:
    main, setting, found = evaluation.main, evaluation.setting, []
    if setting.trained_on:
        found.append("Patients who were trained on (told by their ids) make these figures look better than they are.")
    cases = main.flow.positive_patients
    if cases is None or cases < _FEW_CASES:
        more = (
            ""
            if evaluation.pooled or setting.trained_on is not None
            else " Training with --folds 5 would judge on every patient."
        )
        found.append(f"Fewer than {_FEW_CASES} of these patients have the outcome, so the intervals are wide.{more}")
    if main.time_only and main.time_only.low > _CLOCK_AUROC:
        found.append(
            f"Time since the first record alone reaches an AUROC of {main.time_only.value:.2f}, with no test at "
            "all. Part of the accuracy may come from how long patients stay in these records, and may not carry over."
        )
    for untested in main.compared("none"):
        gain = untested.differences.get("auroc")
        if gain and gain.high < _LITTLE_GAIN and main.figures("chosen")["cost"].value:
            area = untested.figures["auroc"].value
            found.append(f"With no tests at all the AUROC is about the same ({area:.3f}), so tests add little here.")
    for full in main.compared("full"):
        missed = full.figures.get("missed")
        if missed and missed.value > _MANY_MISSED and not Words(evaluation).one_visit:
            found.append(
                f"Even every test at the shortest interval misses {percent(missed.value)} of the alerts here. The "
                "records answer a planned visit with an older or a simulated result, so part of what is given up comes "
                "from them, and not from testing less."
            )
    fresh = main.figures("chosen").get("fresh")
    if fresh and fresh.value < _FEW_FRESH:
        found.append(
            f"The records held a new result for only {percent(fresh.value)} of the tests ordered. The rest were "
            "answered by an earlier or a simulated value, so what they add in use is uncertain."
        )
    return found
