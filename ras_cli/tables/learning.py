"""Reading a cohort for the first time: find each named column, and learn from the cells how it is written."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from ras_cli.core.cohort import Cohort
from ras_cli.core.progress import Progress
from ras_cli.spec.errors import InvalidInput, Problem
from ras_cli.spec.reading import Reading
from ras_cli.spec.study import EVERY_COLUMN, Interval, Outcome, Study
from ras_cli.spec.task import Column, Target, Task
from ras_cli.tables.assembly.piece import Piece
from ras_cli.tables.assembly.whole import whole
from ras_cli.tables.cells.categories import is_numeral
from ras_cli.tables.extract import Extract
from ras_cli.tables.files.part import folded
from ras_cli.tables.names import did_you_mean, nearest, some
from ras_cli.tables.reading.plan import AGE, Plan, learning_plan, series, subgroup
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
    keys = _locate(plan, extract, written)
    with Scan(extract, plan) as scan:
        scan.run(keys, progress)
        if not scan.rows.any():
            raise InvalidInput(extract.rows.problem("the table has no row that can be used", "Check the export"))
        if problems := [*_unseen_codes(scan, written), *_doubtful_categories(scan, written)]:
            raise InvalidInput(*problems)
        written.check_durations(plan.clock)
        reading = _reading(scan, written, keys)
        groups = {name: plan.fields[subgroup(name)].levels.names for name in study.subgroups}
        chunk = whole(Piece(reading, rows, facts, labelled=True, groups=groups) for rows, facts in scan.pieces())
        findings = Findings(list(scan.parser.guesses.values()), scan.parser.counts + chunk.counts, _ignored(scan))
        _remark(findings, scan, reading, written)
    return chunk.cohort, reading, findings


def _locate(plan: Plan, extract: Extract, written: Written) -> list[str]:
    """The fields that are columns of some table. In a long table, the other series are its codes."""
    study = plan.study
    names = [
        about.column for key, about in plan.fields.items() if key == series(about.column) and key not in plan.computed
    ]
    plan.coded = tuple(name for name in names if study.long and (name in study.columns or not extract.holder(name)))
    keys = [key for key in plan.fields if key not in plan.computed]
    problems = [*_in_structure(study, extract, written), *_in_fields(plan, keys, extract, written)]
    if problems:
        raise InvalidInput(*list(dict.fromkeys(problems))[:20])
    return keys


def _in_structure(study: Study, extract: Extract, written: Written) -> Iterator[Problem]:
    optional = filter(None, (study.long.text, study.long.operator) if study.long else ())
    for name in (*study.structure, *optional):
        if not extract.rows.has(name):
            yield _absent(name, extract, written)
        elif name in study.structure and (part := extract.rows.lacking(name)):
            yield extract.rows.problem("the column is missing", "Give every file the same header", name, part)
    for table in extract.facts:
        if extract.rows.has(id := str(study.id)) and (part := table.lacking(id)):
            yield table.problem("the column is missing", "Name the id as the main table does", id, part)


def _in_fields(plan: Plan, keys: list[str], extract: Extract, written: Written) -> Iterator[Problem]:
    study = plan.study
    for key in keys:
        name = plan.fields[key].column
        timed = name in written.costs.measured or (key in ("event", "exit") and f"{key}_at" not in plan.fields)
        if not (table := extract.holder(name)):
            yield _absent(name, extract, written)
        elif timed and study.time and table is not extract.rows:
            cause = f"{name} is in a table of one row per patient, so it has no time"
            yield written.about(name, cause, "Move it to the main table, or give an event its `at`")
    known = {about.column for about in plan.fields.values()} | {EVERY_COLUMN}
    for name in (*study.missing, *study.dates, *study.categories):
        if name not in known and (not extract.holder(name) or folded(name) in map(folded, known)):
            yield written.about(name, f"no column is named {name}", did_you_mean(name, known, "Remove it"))


def _absent(name: str, extract: Extract, written: Written) -> Problem:
    spare = [column for column in extract.names if name not in written.columns or column not in written.columns]
    hint = "; a table with one row per result needs `long:` in the study" if name in written.costs.measured else ""
    remedy = did_you_mean(name, spare, f"Correct the name{hint}")
    return written.about(name, f"{extract.rows.parts[0].name} has no column {name}", remedy)


def _unseen_codes(scan: Scan, written: Written) -> Iterator[Problem]:
    """A test may never have been done. It is a mistake where the table has a name much like it, or none is found."""
    if not (results := scan.parser.results):
        return
    spare = [code for code in results.codes if not is_numeral(code) and not results.is_named(code)]
    vital = (written.study.outcome.column, *written.unless.values())
    for name in (name for name in scan.plan.coded if name not in results.found):
        code = next(iter(written.study.columns[name].codes), name) if name in written.study.columns else name
        digits = [character for character in code if character.isdigit()]
        alike = [other for other in spare if [character for character in other if character.isdigit()] == digits]
        like = nearest(code, alike, 0.85)
        if like or name in vital or name in written.costs.free or not results.found:
            like = like or nearest(code, [*spare, *scan.extract.names])
            remedy = f"The nearest name is {like}" if like else "Give its codes under `columns:` in the study"
            yield written.about(name, f"{code} is neither a column nor a code of the table", remedy)


def _doubtful_categories(scan: Scan, written: Written) -> Iterator[Problem]:
    """A column that began with words alone, but is no list of categories."""
    for name in written.columns:
        about = scan.plan.field_of(name)
        if about.kind == "category" and name not in written.study.categories:
            levels = about.levels.names
            if any(map(is_numeral, levels)) or (len(levels) == 1 and name not in written.costs.free):
                yield scan.parser.values.about_words(name, "its results are not numbers")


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
        others = [code for code, _ in results.codes.most_common() if not results.is_named(code)]
        findings.counts[f"rows of {len(others):,} codes that are named nowhere, left out"] = sum(
            results.codes[code] for code in others
        )
    if empty := [
        name
        for name in written.columns
        if not scan.parser.values.filled[name] and not (name == AGE and reading.study.birth)
    ]:
        findings.notes.append(f"no patient has a value of {some(empty)}")
    if scan.extract.unused:
        findings.notes.append(f"files that were not read: {some(Path(name).name for name in scan.extract.unused)}")
    if reading.partial:
        findings.warnings.append(f"only some of the files have {some(reading.partial)}")
