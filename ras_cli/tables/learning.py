"""Reading a cohort for the first time: learning from its cells how it is written."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from ras_cli.core.cohort import Cohort
from ras_cli.core.progress import Progress
from ras_cli.spec.reading import Reading
from ras_cli.spec.study import Interval, Outcome, Study
from ras_cli.spec.task import Column, Target, Task
from ras_cli.tables.assembly.piece import Piece
from ras_cli.tables.assembly.whole import whole
from ras_cli.tables.extract import Extract
from ras_cli.tables.files.part import folded
from ras_cli.tables.locating import check_found, locate
from ras_cli.tables.names import some
from ras_cli.tables.reading.plan import AGE, Plan, learning_plan, subgroup
from ras_cli.tables.reading.scan import Scan
from ras_cli.tables.written import Written


@dataclass
class Findings:
    """What the summary will say besides the cohort's own figures."""

    guesses: list[str]
    counts: Counter[str]
    ignored: list[str]
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def learn(extract: Extract, written: Written, progress: Progress) -> tuple[Cohort, Reading, Findings]:
    """Categories and classes are still numbered as they were met, and the task has no timing yet."""
    study = written.study
    if AGE not in written.columns or AGE in study.columns or extract.holder(AGE):
        study = study.model_copy(update={"birth": None})
    plan = learning_plan(study, written.columns, written.unless.values(), extract.layout)
    keys = locate(plan, extract, written)
    with Scan(extract, plan) as scan:
        scan.run(keys, progress)
        check_found(scan, written)
        written.check_durations(plan.clock)
        reading = _reading(scan, written, keys)
        groups = {name: plan.fields[subgroup(name)].levels.names for name in study.subgroups}
        chunk = whole(Piece(reading, rows, facts, labelled=True, groups=groups) for rows, facts in scan.pieces())
        findings = Findings(list(scan.parser.guesses.values()), scan.parser.counts + chunk.counts, _ignored(scan))
        _remark(findings, scan, reading, written)
    return chunk.cohort, reading, findings


def _reading(scan: Scan, written: Written, keys: list[str]) -> Reading:
    plan, costs, outcome = scan.plan, written.costs, written.study.outcome
    fields = {name: plan.field_of(name) for name in written.columns}
    columns = tuple(
        Column(name=name, free=name in costs.free, categories=tuple(about.levels.names) or None)
        for name, about in fields.items()
    )
    target = Target(
        classes=_classes(outcome, plan), alert=0, threshold=outcome.threshold, sensitivity=outcome.sensitivity
    )
    located = {plan.fields[key].column: scan.extract.holder(plan.fields[key].column) for key in keys}
    return Reading(
        study=_settled(plan, scan),
        task=Task(columns=columns, tests=costs.measures, target=target),
        clock=plan.clock,
        unless=written.unless,
        coded=plan.coded,
        partial=tuple(name for name, table in located.items() if table and table.lacking(name)),
        decimal=plan.decimal,
    )


def _classes(outcome: Outcome, plan: Plan) -> tuple[str, ...]:
    if outcome.classes or outcome.kind != "state":
        return outcome.classes or ("no", "yes")
    if cuts := [f"{cut:g}" for cut in outcome.cuts]:
        return (f"below_{cuts[0]}", *(f"{low}_to_{high}" for low, high in pairwise(cuts)), f"from_{cuts[-1]}")
    return tuple(plan.field_of(outcome.column or "").levels.names)


def _settled(plan: Plan, scan: Scan) -> Study:
    """The study with what the cells showed, and without what has no bearing on reading."""
    fields = plan.fields.values()
    return plan.study.model_copy(
        update={
            "missing": {about.column: about.missing for about in fields if about.missing},
            "dates": {about.column: about.order for about in fields if about.order},
            "columns": scan.parser.results.learnt() if scan.parser.results else {},
            "interval": Interval(),
            "protocols": {},
        }
    )


def _ignored(scan: Scan) -> list[str]:
    study, results, extract = scan.plan.study, scan.parser.results, scan.extract
    named = [study.id, study.episode, *(about.column for about in scan.plan.fields.values())]
    named += results.columns if results else []
    used = {folded(source) for name in named if name for source in extract.rows.sources(name)}
    return [name for name in extract.names if folded(name) not in used]


def _remark(findings: Findings, scan: Scan, reading: Reading, written: Written) -> None:
    if results := scan.parser.results:
        others = [count for code, count in results.codes.items() if not results.is_named(code)]
        findings.counts[f"rows of {len(others):,} codes that are named nowhere, left out"] = sum(others)
    read = [name for name in written.columns if not (name == AGE and reading.study.birth)]
    if empty := [name for name in read if not scan.parser.values.filled[name]]:
        findings.warnings.append(f"no patient has a value of {some(empty)}")
    if scan.extract.unused:
        findings.notes.append(f"files that were not read: {some(Path(name).name for name in scan.extract.unused)}")
    if reading.partial:
        findings.warnings.append(f"only some of the files have {some(reading.partial)}")
