"""The study in full: the command line over the study file, over the known layout, over conventional names."""

import re
from dataclasses import dataclass
from typing import Any

from ras_cli.spec.errors import InvalidInput, Problem
from ras_cli.spec.layouts import CONVENTIONAL, HINTS, PLAIN, Layout
from ras_cli.spec.study import Study
from ras_cli.tables.extract import Extract
from ras_cli.tables.files.part import folded
from ras_cli.tables.names import some
from ras_cli.tables.settings import Document


@dataclass(frozen=True)
class Roles:
    study: Study
    guessed: dict[str, str]
    """By setting, a sentence on what was taken for granted."""


def conventional(role: str, names: list[str]) -> list[str]:
    """The columns whose names give them this role."""
    groups = (
        [name for name in names if re.sub(r"[ .-]", "_", folded(name)) in group] for group in CONVENTIONAL.get(role, ())
    )
    return next((found for found in groups if found), [])


def likely(role: str, names: list[str]) -> list[str]:
    """The columns whose names hint at this role, the likeliest first."""
    hinted = [name for hint in HINTS[role] for name in names if re.search(hint, name.lower())]
    return conventional(role, names) or list(dict.fromkeys(hinted))


def implied(extract: Extract) -> dict[str, Any]:
    """The layout's settings, without those that name a column which is not there."""
    settings = dict(extract.layout.study)
    for key in ("time", "birth", "split", "followed_until"):
        if key in settings and not extract.holder(settings[key]):
            del settings[key]
    if "categories" in settings:
        settings["categories"] = [name for name in settings["categories"] if extract.holder(name)]
    if "long" in settings:
        settings["long"] = {key: name for key, name in settings["long"].items() if extract.rows.has(name)}
    return settings


def resolve_roles(extract: Extract, document: Document, overrides: dict[str, str | None]) -> Roles:
    written = document.content
    if not isinstance(written, dict):
        document.validate(Study, written)
    layout = implied(extract)
    settings = layout | written | {role: name for role in ("id", "time") if (name := overrides[role])}
    for key in ("long", "interval"):
        if isinstance(written.get(key), dict):
            settings[key] = layout.get(key, {}) | written[key]
    if isinstance(long := settings.get("long"), dict) and long.get("value") == long.get("text") and "long" in layout:
        long["value"] = layout["long"]["value"]  # the number is better than the text of it, which may be masked
    if "time_unit" in layout and "time_unit" not in written and settings["time"] != layout["time"]:
        del settings["time_unit"]
    settings["outcome"] = _outcome(written.get("outcome") or {}, overrides["outcome"], extract.layout)
    study = document.validate(Study, settings)

    guessed = {} if extract.layout is PLAIN else {"layout": f"the layout is {extract.layout.name}"}
    open_roles = {"id": not study.id, "time": "time" not in settings}
    open_roles["outcome"] = study.outcome.kind != "event" and not study.outcome.column
    problems = []
    for role in (role for role, is_open in open_roles.items() if is_open):
        names = extract.names if role == "outcome" else extract.rows.names
        if len(found := conventional(role, names)) == 1:
            value = study.outcome.model_copy(update={"column": found[0]}) if role == "outcome" else found[0]
            study, guessed[role] = study.model_copy(update={role: value}), f"{found[0]} is the {role}, by its name"
        elif found or role != "time":
            problems.append(_doubt(role, likely(role, names), extract))
    if problems := problems or _needing_time(study, document):
        raise InvalidInput(*problems)
    return Roles(study, guessed)


def _outcome(written: Any, column: str | None, layout: Layout) -> Any:
    """What was written of the outcome, completed from the layout's own for the same column."""
    written = {"column": written} if isinstance(written, str) else written
    if not isinstance(written, dict):
        return written
    if column and written.keys() & {"column", "event", "at"} and written.get("column") != column:
        kept = {"threshold", "sensitivity"} | (set() if written.keys() & {"cuts", "within"} else {"alert"})
        written = {key: value for key, value in written.items() if key in kept}
    written = written | ({"column": column} if column else {})
    if written.keys() - {"column", "alert", "threshold", "sensitivity"}:
        return written
    name = written.get("column")
    known = (known for known in layout.outcomes if not name or folded(str(name)) == folded(known["column"]))
    return next(known, {}) | written


def _doubt(role: str, candidates: list[str], extract: Extract) -> Problem:
    cause = f"it is not clear which column is the {role}" + (f": {some(candidates)}" if candidates else "")
    return extract.rows.problem(cause, f"Name it with --{role}, or as `{role}:` in a study file")


def _needing_time(study: Study, document: Document) -> list[Problem]:
    given = {
        ("outcome", "within"): study.outcome.within,
        ("exit",): study.exit,
        ("interval",): any(study.interval.model_dump().values()),
        ("long", "available"): study.long and study.long.available,
        ("long", "same_visit"): study.long and study.long.same_visit,
    }
    remedy = "Name the time column with --time or `time:`, or remove this for one-visit diagnosis"
    return [
        document.problem(keys, f"{'.'.join(keys)} needs a time column", remedy)
        for keys, value in given.items()
        if value and not study.time
    ]
