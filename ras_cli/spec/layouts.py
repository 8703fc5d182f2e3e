"""Layouts that are known by sight, as data: how to tell one, and the study that it implies."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Derived:
    """A column that takes the first of some others that is filled, after recoding."""

    sources: tuple[str, ...]
    recode: dict[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Layout:
    name: str
    signs: tuple[str, ...]
    """Columns that a table has if it is of this layout."""
    study: dict[str, Any]
    """Settings as they would be written in study.yaml. Those that name an absent column are dropped."""
    outcomes: tuple[dict[str, Any], ...] = ()
    """Known outcomes, the default first."""
    signed: str | None = None
    """A pattern for the columns where the layout's missing codes are real values."""
    derived: dict[str, Derived] = field(default_factory=dict)
    facts: tuple[str, ...] = ()
    """Names of the files beside it that hold facts about each patient."""
    fact_codes: dict[str, str] = field(default_factory=dict)
    """Where facts are rows among the results, with no time or with one of these codes: the column that each gives."""
    named_files: str | None = None
    """The suffix of files that each hold one patient, whose id is the file's name."""
    every_row_done: bool = False
    """A row with no value is a test that was done."""


_ADNI: dict[str, Any] = {"id": "RID", "interval": {"min": "6 months", "max": "18 months"}, "missing": ["-1", "-4"]}
_ADNI_OUTCOMES = (
    {"column": "CDRSB", "cuts": ["0.5", "4.5"], "classes": ["normal", "mci", "dementia"], "alert": "dementia"},
    {"column": "DX", "alert": "Dementia"},
)
_ADNI_SIGNED = r"mPACC|RAVLT.(learning|forgetting|perc.forgetting)"
_ADNI_TIMES: tuple[dict[str, str], ...] = (
    {"time": "EXAMDATE"},
    {"time": "Years_bl", "time_unit": "years"},
    {"time": "Years.bl", "time_unit": "years"},
)

LAYOUTS = (
    *(Layout("ADNIMERGE", ("RID", time["time"]), _ADNI | time, _ADNI_OUTCOMES, _ADNI_SIGNED) for time in _ADNI_TIMES),
    Layout(
        "PhysioNet 2019",
        ("ICULOS", "HospAdmTime"),
        {"time": "ICULOS", "time_unit": "hours", "interval": {"min": "1 hour", "max": "24 hours"}},
        outcomes=({"column": "SepsisLabel", "alert": "1"},),
        named_files=".psv",
    ),
    Layout(
        "MIMIC-IV labevents",
        ("itemid", "valuenum"),
        {
            "time": "charttime",
            "long": {
                "name": "itemid",
                "value": "valuenum",
                "text": "value",
                "unit": "valueuom",
                "available": "storetime",
            },
        },
        facts=("patients",),
        every_row_done=True,
    ),
    Layout(
        "MEDS",
        ("time", "code", "numeric_value"),
        {
            "time": "time",
            "birth": "birth",
            "split": "split",
            "long": {"name": "code", "value": "numeric_value", "text": "text_value", "unit": "unit"},
        },
        derived={"death": Derived(("MEDS_DEATH",))},
        facts=("subject_splits", "patient_splits"),
        fact_codes={"MEDS_BIRTH": "birth", "MEDS_DEATH": "MEDS_DEATH"},
        every_row_done=True,
    ),
    Layout(
        "OMOP",
        ("person_id", "measurement_concept_id"),
        {
            "id": "person_id",
            "time": "measurement_datetime",
            "birth": "birth",
            "followed_until": "observation_period_end_date",
            "categories": ["gender_concept_id", "race_concept_id", "ethnicity_concept_id"],
            "long": {
                "name": "measurement_concept_id",
                "value": "value_as_number",
                "text": "value_source_value",
                "operator": "operator",
                "unit": "unit_source_value",
            },
        },
        derived={
            "measurement_datetime": Derived(("measurement_datetime", "measurement_date")),
            "measurement_concept_id": Derived(("measurement_concept_id", "measurement_source_value"), {"0": None}),
            "unit_source_value": Derived(("unit_source_value", "unit_concept_id"), {"0": None}),
            "operator": Derived(
                ("operator_concept_id",), {"4171756": "<", "4171754": "<=", "4172704": ">", "4171755": ">="}
            ),
            "sex": Derived(("gender_concept_id",), {"8507": "M", "8532": "F", "0": None}),
            "birth": Derived(("birth_datetime", "year_of_birth")),
            "death": Derived(("death_datetime", "death_date")),
        },
        facts=("person", "death", "observation_period"),
        every_row_done=True,
    ),
)
PLAIN = Layout("plain", (), {})

CONVENTIONAL = {
    "id": (("patient", "patient_id", "subject_id"), ("person_id", "id")),
    "time": (("time", "date"), ("visit_date", "timestamp", "datetime")),
    "outcome": (("outcome", "label"),),
}
"""Names that give a column its role. A later group counts only if no name of an earlier one is there."""

HINTS = {
    "id": ("patient|subject|person|mrn", "^r?id$", "id$"),
    "time": (
        "(visit|exam|collect|sample|draw|chart).*(time|date|at$|on$)",
        "date|^time|[_ ]time",
        "^(day|week|month|year|hour|visit)",
    ),
    "episode": ("^(hadm|stay|icustay|admission|episode).?(id)?$",),
    "outcome": (
        "outcome|label|diagnos|^dx|target",
        "^(vital.)?status$|^event$|^class$|(death|died|dead|^dod)(.date)?$",
    ),
    "split": ("split|^set$|partition",),
    "name": ("^(lab.?)?(test|analyte|item|component|parameter|variable|loinc).?(name|code|id)?$", "^(code|name)$"),
    "value": ("^(lab.?|test.?)?(value|result).?(num|numeric|value)?$",),
    "unit": ("^(value|result)?.?(units?|uom)$",),
    "available": ("^(store|result|report|availab|verif).*(time|date|at)$",),
}
"""Patterns for the names that suggest a role, the likeliest first. They draft a study, and never decide one."""
DEMOGRAPHIC = r"(pt|anchor_)?(age|sex|gender|race|ethnicity)"
CLERICAL = r"(^|[_ .]|pt|imageu)id$|[_.]bl$|date|stamp|^fold$|^month$|^m$|_source_|^meds_"

DICTIONARIES = {
    "d_labitems": ("itemid", "label"),
    "concept": ("concept_id", "concept_name"),
    "codes": ("code", "description"),
}
"""Tables that name the codes of a long table: by file name, the column of codes and the column of names."""
