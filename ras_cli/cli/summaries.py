"""What each command says when it is done, as lines of plain text."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from ras_cli.cli.options import project_path
from ras_cli.spec.errors import RasError

if TYPE_CHECKING:
    from ras_cli.spec.front import Point
    from ras_cli.spec.reading import Summary
    from ras_cli.spec.training import Training
    from ras_cli.steps.train import Trained
    from ras_cli.store.folder import Folder
    from ras_cli.store.generation import Generation

_MOST_NAMES = 40
_ARGUMENTS = {"ingest": ("FILE", "--costs", "costs.yaml"), "schedule": ("FILE",)}


def command(*words: object) -> str:
    return shlex.join(["ras", *map(str, words)])


def next_step(folder: Folder, generation: Generation) -> str:
    from ras_cli.steps.status import Status

    step = Status.of(folder, generation).next
    try:
        found_by_default = project_path(None).resolve() == folder.path.resolve()
    except RasError:
        found_by_default = False
    named = () if found_by_default and step != "ingest" else ("-p", folder.path)
    return f"Next: {command(step, *_ARGUMENTS.get(step, ()), *named)}"


def understood(summary: Summary) -> list[str]:
    episodes = f", {summary.histories:,} episodes" if summary.histories > summary.patients else ""
    facts = {
        **summary.roles,
        **{
            name: f"{split.patients:,} patients; rows: {_counts({**split.labels, 'unlabelled': split.unlabelled})}"
            for name, split in summary.splits.items()
        },
        "tests": _counts(summary.tests),
        "ignored": _some(summary.ignored),
    }
    remarks = {"guess": summary.guesses, "note": summary.notes, "warning": summary.warnings}
    return [
        f"Read {summary.patients:,} patients{episodes}, {summary.rows:,} rows, {summary.visits:,} visits with a test.",
        *(f"  {name:<11} {fact}" for name, fact in facts.items() if fact),
        *(f"{kind}: {remark}." for kind, sentences in remarks.items() for remark in sentences),
    ]


def predictor(generation: Generation, device: str) -> list[str]:
    target, fitted = generation.task.target, generation.fitted(device)
    alert = f"It alerts when the risk of {target.classes[target.alert]} reaches {fitted.threshold:.3f}."
    useless = f"It found next to nothing in these tests, and ignores their results: {_some(fitted.useless)}."
    return [f"Trained the predictor. {alert}", *([useless] if fitted.useless else [])]


def front(trained: Trained) -> str:
    policy = trained.generation.policy
    kinds = Counter(point.kind for point in policy.front.points)
    verb = "Learned the front" if trained.retrained else "Kept the front, which is up to date"
    return (
        f"{verb} ({_settings(policy.training)}): {kinds['policy']} learned points and {kinds['fixed']} fixed protocols."
    )


def choice(generation: Generation) -> list[str]:
    point, policy = generation.chosen, generation.policy
    recorded = next(point for point in policy.front.points if point.kind == "recorded")
    goal = "with no budget"
    if policy.choice.budget is not None:
        goal = f"for a budget of {policy.choice.budget}"
    elif policy.choice.max_missed is not None:
        goal = f"to miss at most {policy.choice.max_missed:g} of alerts"
    costs = f"{_spend(point, generation)} on validation, against {_spend(recorded, generation)} for care as recorded"
    return [f"Chosen {goal}: {point.name}. It costs {costs}.", *caveats(point)]


def caveats(point: Point) -> list[str]:
    """What nobody should have to infer from the rows."""
    if point.kind == "none" or not point.cost:
        return ["The chosen strategy buys no test: none that the budget allows adds enough to what is known for free."]
    if point.kind != "policy":
        return ["The chosen strategy is a fixed protocol: the learned policy did no better for the money."]
    return []


def holdings(folder: Folder, generation: Generation) -> list[str]:
    from ras_cli.steps.status import Status
    from ras_cli.store.generation import STALE_BECAUSE

    manifest, parts = generation.manifest, Status.of(folder, generation).parts
    job = "followed over time" if generation.task.timing else "for one-visit diagnosis"
    cohort = manifest.cohort
    size = f"{cohort.histories:,} histories, {cohort.rows:,} rows, {len(cohort.task.tests)} tests"
    details = {
        ("cohort", "ready"): f"{size}, {job}",
        ("predictor", "ready"): manifest.predictor and f"seed {manifest.predictor.training.seed}",
        ("policy", "ready"): manifest.policy and _settings(manifest.policy.training),
        ("report", "ready"): str(folder.report),
        ("report", "stale"): "it describes an earlier model or choice",
        **{(part, "stale"): cause for part, cause in STALE_BECAUSE.items()},
    }
    return [
        f"{folder.path} (format {manifest.format})",
        *(f"  {part:<10} {state:<8} {details.get((part, state), '')}".rstrip() for part, state in parts.items()),
        *(choice(generation) if parts["predictor"] == parts["policy"] == "ready" else ()),
    ]


def _spend(point: Point, generation: Generation) -> str:
    from ras_cli.report.words import number

    timing, follow_up = generation.task.timing, generation.policy.front.follow_up
    each = "per episode" if generation.reading.study.episode else "per patient"
    spend = " ".join(filter(None, [number(point.cost), generation.terms.currency, each]))
    if timing and timing.year and follow_up >= timing.year / 2:
        spend += f" ({number(point.cost * timing.year / follow_up)}/year)"
    return spend


def _settings(training: Training) -> str:
    return f"seed {training.seed}, alpha {training.alpha:g}"


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())


def _some(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more
