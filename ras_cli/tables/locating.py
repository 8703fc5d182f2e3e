"""Finding each column and code that the settings name."""

from collections.abc import Iterator

from ras_cli.spec.errors import InvalidInput, Problem
from ras_cli.spec.study import EVERY_COLUMN, Study
from ras_cli.tables.cells.categories import is_numeral
from ras_cli.tables.extract import Extract
from ras_cli.tables.files.part import folded
from ras_cli.tables.names import did_you_mean, nearest
from ras_cli.tables.reading.plan import Plan, series
from ras_cli.tables.reading.scan import Scan
from ras_cli.tables.written import Written


def locate(plan: Plan, extract: Extract, written: Written) -> list[str]:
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


def check_found(scan: Scan, written: Written) -> None:
    """Once the cells are read: refuse what was named and is not there, or is not what it seemed."""
    if not scan.rows.any():
        raise InvalidInput(scan.extract.rows.problem("the table has no row that can be used", "Check the export"))
    if problems := [*_unseen_codes(scan, written), *_doubtful_categories(scan, written)]:
        raise InvalidInput(*problems)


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
