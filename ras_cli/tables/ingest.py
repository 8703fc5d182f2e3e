"""From a user's table and two settings files to everything that training needs."""

from dataclasses import dataclass, replace

from ras_cli.core.cohort import Cohort
from ras_cli.core.progress import Progress, silent
from ras_cli.spec.costs import Costs
from ras_cli.spec.reading import Reading, Summary
from ras_cli.spec.task import Task, Terms
from ras_cli.tables.drift import profiles
from ras_cli.tables.extract import Extract, open_extract
from ras_cli.tables.learning import Findings, learn
from ras_cli.tables.roles import resolve_roles
from ras_cli.tables.settings import Settings, load
from ras_cli.tables.shaping import check_classes, check_leaks, divided, sort_categories, with_sorted_classes
from ras_cli.tables.source import Source
from ras_cli.tables.summary import summarise
from ras_cli.tables.terms import resolve_terms
from ras_cli.tables.written import Written

__all__ = ["Ingested", "Settings", "ingest"]


@dataclass(frozen=True)
class Ingested:
    cohort: Cohort
    task: Task
    terms: Terms
    reading: Reading
    summary: Summary


def ingest(
    source: Source,
    costs: Settings,
    study: Settings | None = None,
    *,
    id: str | None = None,
    time: str | None = None,
    outcome: str | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Ingested:
    """`id`, `time` and `outcome` override the study. `seed` decides the split, where no column does."""
    costs_file, study_file = load(costs, "costs"), load(study, "study")
    prices = costs_file.validate(Costs, costs_file.content)
    extract = open_extract(source)
    roles = resolve_roles(extract, study_file, {"id": id, "time": time, "outcome": outcome})
    written = Written(roles.study, prices, study_file, costs_file)
    written.check()
    cohort, reading, findings = learn(extract, written, progress)
    if "time" in roles.guessed and len(cohort) == len(cohort.time):  # a date of the one visit is no clock
        del roles.guessed["time"]
        written = replace(written, study=written.study.model_copy(update={"time": None}))
        cohort, reading, findings = learn(extract, written, progress)
    findings.guesses[:0] = roles.guessed.values()
    return _completed(cohort, reading, written, extract, findings, seed)


def _completed(
    cohort: Cohort, reading: Reading, written: Written, extract: Extract, findings: Findings, seed: int
) -> Ingested:
    cohort, task = with_sorted_classes(cohort, reading.task, written)
    cohort = replace(cohort, split=divided(cohort, written, findings, seed))
    task = sort_categories(cohort, task)
    check_classes(cohort, task, written, extract)
    check_leaks(cohort, task, written, findings)
    timing, terms = resolve_terms(written, cohort, reading.clock)
    task = task.model_copy(update={"timing": timing})
    reading = reading.model_copy(update={"task": task, "profiles": profiles(cohort, task)})
    return Ingested(cohort, task, terms, reading, summarise(cohort, reading, written, findings))
