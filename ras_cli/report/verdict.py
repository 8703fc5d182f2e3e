"""What the evaluation comes to, in plain sentences. The page and the terminal say the same."""

from dataclasses import dataclass

from ras_cli.report.words import Words, listed, number, percent
from ras_cli.spec.evaluation import SMALLEST_GROUP, Assessment, Evaluation

_FEW_CASES = 50
_FEW_FRESH = 0.5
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
    words, main = Words(evaluation.setting), evaluation.main
    return Verdict(
        do=_do(words, main),
        saves=_saves(words, main),
        gives_up=_gives_up(words, main),
        basis=_basis(evaluation),
        against_fixed=_against_fixed(words, main),
        bound=_bound(evaluation),
        cautions=_cautions(evaluation),
    )


def _do(words: Words, main: Assessment) -> str:
    chosen = words.setting.chosen
    protocol = chosen.protocol
    if chosen.kind == "none" or chosen.cost == 0:
        why = "nothing within the budget adds to" if words.setting.budget else "tests add too little to"
        return f"Order no tests: {why} what is already known at no cost."
    if protocol:
        every = f" every {words.duration(protocol.every)}" if protocol.every else ""
        return f"Give every patient {listed(protocol.tests)}{every}: no learned policy did better for the money."
    spend = {name: usage.spend for name, usage in main.usage["chosen"].items() if usage and usage.spend}
    leading = [name for name in sorted(spend, key=lambda name: -spend[name]) if spend[name] >= sum(spend.values()) / 10]
    mostly = f", mostly {listed(leading[:3])}" if leading else ""
    if words.one_visit:
        return f"Order tests one at a time as the learned policy names them{mostly}, and stop when it decides."
    waits = [band.wait for band in main.bands.values() if band and band.wait]
    pace = ""
    if waits:
        low, high = words.duration(waits[0]), words.duration(waits[-1])
        pace = f", typically after {low}" + ("" if low == high else f" at low risk and {high} at high risk")
    return f"Let the learned policy choose each patient's tests{mostly}, and the next visit{pace}."


def _saves(words: Words, main: Assessment) -> str:
    ours, theirs = (main.figures(role)["cost"].value for role in ("chosen", "recorded"))
    costs = f"It costs {words.money(ours)} per {words.unit} against {words.money(theirs)} for care as recorded"
    saving = main.compared("recorded")[0].differences.get("saving")
    if saving is None:
        return f"{costs}."
    if saving.value < 0:
        return f"{costs}, so it saves nothing and costs {percent(-saving.value)} more."
    return f"{costs}, a saving of {percent(saving.value)} (95% interval {words.interval('saving', saving)})."


def _gives_up(words: Words, main: Assessment) -> str:
    ours, theirs = main.figures("chosen"), main.figures("recorded")
    parts = []
    if missed := ours.get("missed"):
        share = percent(missed.value) if missed.value else "none"
        parts.append(f"misses {share} of the {words.unit}s that the full record would alert on")
    if "sensitivity" in ours:
        found, usual = (percent(figures["sensitivity"].value) for figures in (ours, theirs))
        when = "patients with the outcome" if words.one_visit else "the times when an alert is due"
        parts.append(f"alerts on {found} of {when}, against {usual} with care as recorded")
    if "auroc" in ours:
        parts[-1] += f" (AUROC {ours['auroc'].value:.3f} against {theirs['auroc'].value:.3f})"
    return (
        f"It {', and '.join(parts)}."
        if parts
        else "What it gives up cannot be told: nobody here has the outcome or an alert."
    )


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
    side = "better" if gain.low > 0 else "worse" if gain.high < 0 else "not clearly different"
    value, low, high = (words.difference(name, each) for each in (gain.value, gain.low, gain.high))
    return (
        f"The best fixed protocol for the money ({fixed.name}) costs {words.money(fixed.figures['cost'].value)}. "
        f"The chosen strategy's {name.upper()} is {side}: {value} ({low} to {high})."
    )


def _bound(evaluation: Evaluation) -> str:
    bound = evaluation.bound
    if not bound.patients:
        return "Missed alerts have no bound: no patient unseen in training has an alert on the full record."
    count = f"{bound.patients:,}" if bound.patients >= SMALLEST_GROUP else f"fewer than {SMALLEST_GROUP}"
    return (
        f"With 95% confidence it misses at most {percent(bound.upper)} of alerts in patients like these, "
        f"judged on {count} unseen patients with an alert."
    )


def _cautions(evaluation: Evaluation) -> list[str]:
    main, setting, found = evaluation.main, evaluation.setting, []
    if setting.trained_on:
        found.append("Patients who were trained on make these figures look better than they will be in use.")
    cases = main.flow.positive_patients
    if cases is None or cases < _FEW_CASES:
        more = (
            ""
            if evaluation.pooled or setting.trained_on is not None
            else " `ras run --folds 5` judges on every patient."
        )
        found.append(f"Fewer than {_FEW_CASES} of these patients have the outcome, so the intervals are wide.{more}")
    if main.time_only and main.time_only.low > _CLOCK_AUROC:
        found.append(
            f"Time since the first record alone reaches an AUROC of {number(main.time_only.value, 2)}, with no test at "
            "all. Part of the accuracy may come from how long patients stay in these records, and may not carry over."
        )
    fresh = main.figures("chosen").get("fresh")
    if fresh and fresh.value < _FEW_FRESH:
        found.append(
            f"The records held a new result for only {percent(fresh.value)} of the tests that it ordered. The rest were "
            "answered by an earlier or a simulated value, so what they add in use is uncertain."
        )
    return found
