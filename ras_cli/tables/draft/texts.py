"""The two drafts as commented YAML."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ras_cli.tables.cells.categories import key
from ras_cli.tables.draft.results import Result
from ras_cli.tables.draft.survey import Survey
from ras_cli.tables.names import some

_OUTCOMES = """\
# A present state:  outcome: {column: diagnosis, alert: dementia}
# An event:         outcome: {event: status, is: [2], at: futime, within: 2 years}
# A date of death:  outcome: {at: dod, within: 1 year}
# A change ahead:   outcome: {column: creatinine, rises: 0.3, within: 48 hours}"""
_COMMENTS = {
    "split": "train, validation and test",
    "missing": "further codes for not measured",
    "birth": "gives the column age",
    "followed_until": "an event would have been recorded up to this time",
    "categories": "codes, not amounts",
}


def study_text(survey: Survey) -> str:
    return "\n".join(_study(survey)) + "\n"


def costs_text(survey: Survey) -> str:
    return "\n".join(_costs(survey)) + "\n"


def _study(survey: Survey) -> Iterator[str]:
    settings = dict(survey.settings)

    def role(name: str, comment: str) -> str:
        value = settings.pop(name, None)
        others = [other for other in survey.candidates[name] if _yaml(other) not in _yaml(value)]
        return _line(name, value, comment + (f"; other candidates: {some(others, 5)}" if others else ""))

    yield "# Drafted by `ras init`. Every line is a guess: check it."
    yield role("id", "the patient")
    if over_time := "time" in settings:
        yield role("time", "when each row was recorded")
        if not survey.dated:
            yield _line("time_unit", settings.pop("time_unit", None), "of the times: years, months, days, hours...")
    else:
        yield role("time", "blank: one-visit diagnosis, with one row per patient")
    if over_time and (stays := survey.candidates["episode"]):
        yield _line("episode", stays[0], "follows each stay by itself, and leaves out the rows of no stay")
    yield from ("", "# What is to be predicted.", _OUTCOMES)
    if survey.classes and "1" not in map(key, survey.classes):
        settings["outcome"] = settings["outcome"] | {"alert": None}
    settings["outcome"] = settings["outcome"] or None
    yield role("outcome", f"alert on one of {some(survey.classes)}" if survey.classes else "fill in")
    yield ""
    if long := settings.pop("long", None):
        yield "long:  # one row per result"
        yield from (f"  {_line(name, column)}" for name, column in long.items())
        yield from (
            ["  same_visit: 1 hour  # results this close are billed as one visit"] if over_time and survey.dated else ()
        )
    if over_time and "interval" not in settings:
        yield "# interval: {min: 6 months, max: 18 months}  # by default from the median gap between visits"
    yield from (_line(name, value, _COMMENTS.get(name)) for name, value in settings.items())
    yield f"# subgroups: {_yaml([name for name in survey.free if 'age' not in name.lower()])}  # reported apart"
    if mixed := [result for panel in survey.panels for result in panel if len(result.units) > 1]:
        yield from ("", "columns:  # these come in several units: give each a factor, or ignore")
        for result in mixed:
            units = dict.fromkeys(result.units, "ignore") | {result.units.most_common(1)[0][0]: "1"}
            yield "  " + _line(result.name, {"units": units}, result.label)


def _costs(survey: Survey) -> Iterator[str]:
    yield "# Drafted by `ras init`. Fill in each cost, and delete the tests that you do not order."
    yield "# currency: USD"
    yield "# visit: 25  # once per visit that has a test"
    yield "# fees: {draw: 2.10}  # once per visit, if a test done there has `fee: draw`"
    yield _line("free", survey.free, "known at no cost whenever recorded")
    if survey.constant:
        yield _comment(
            f"These never change for a patient, and may be free if known at the start: {some(survey.constant, 30)}"
        )
    yield "tests:  # the most frequent first; results that come together are one panel"
    for name, panel in zip(_names(survey.panels), survey.panels, strict=True):
        yield f"  {_yaml(name)}:  # at {panel[0].at.mean():.0%} of visits"
        yield "    cost:"
        if [result.name for result in panel] != [name]:
            yield "    measures:"
            yield from (f"      - {_yaml(result.name)}  {_described(result)}".rstrip() for result in panel)
    if survey.left_out:
        yield _comment(f"Left out, as rare or not numbers: {some(survey.left_out, 30)}")


def _names(panels: list[list[Result]]) -> Iterable[str]:
    """After each one's most frequent result."""
    names: list[str] = []
    for lead, *others in panels:
        name = re.sub(r"\W+", "_", lead.label.lower())[:40].strip("_") if lead.label else lead.name.replace(";", ",")
        name += "_panel" if others else ""
        names.append(f"{name}_{len(names) + 1}" if name in names else name)
    return names


def _described(result: Result) -> str:
    return _comment(", ".join(filter(None, [result.label, " or ".join(result.units)])))


def _line(name: str, value: Any, comment: str | None = None) -> str:
    return f"{_yaml(name)}: {_yaml(value)}  {_comment(comment or '')}".rstrip()


def _comment(words: str) -> str:
    """On one line and printable, whatever a name holds."""
    return words and "# " + "".join(letter if letter.isprintable() else " " for letter in words)


def _yaml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(name)}: {_yaml(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_yaml, value)) + "]"
    if value is None or (re.fullmatch(r"-?\w([\w./ -]*\w)?", value) and value.lower() != "null"):
        return value or ""
    return json.dumps(value, ensure_ascii=not value.isprintable())
