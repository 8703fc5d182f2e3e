"""The manual's recipes work on the public examples, and its limits are the real ones."""

import re

import pytest

from ras_cli.spec import limits
from ras_cli.tables.source import Source


def recipe(root, heading):
    section = (root / "docs/recipes.md").read_text(encoding="utf-8").split(f"## {heading}\n")[1]
    study, costs = re.findall(r"```yaml\n(.*?)```", section, re.DOTALL)[:2]
    return costs, study


@pytest.mark.parametrize(
    ("heading", "path", "patients"),
    [("MIMIC-IV", "mimic-demo/labevents.csv.gz", 100), ("MEDS", "meds-demo", 20), ("OMOP", "omop-synthea", 28)],
)
def test_a_recipe(heading, path, patients, desk, root, shared):
    ingested = desk.ingest(shared / "data" / path, *recipe(root, heading))
    assert ingested.summary.patients == patients
    assert all(ingested.summary.tests.values())
    assert len(set(desk.score(shared / "data" / path, ingested.reading).cohort.patients)) == patients


def test_mimic_with_its_admissions_and_patients(desk, root, shared):
    folder, (costs, study) = shared / "data/mimic-demo", recipe(root, "MIMIC-IV")
    source = Source([folder / "labevents.csv.gz", folder / "patients.csv.gz"], folder / "admissions.csv.gz")
    ingested = desk.ingest(source, costs + "free: [gender]", study + "exit: {at: dischtime}")
    assert ingested.cohort.ended.all()
    assert ingested.task.columns[0].categories == ("F", "M")


def test_the_limits_are_stated(root):
    stated = (root / "docs/inputs.md").read_text(encoding="utf-8").split("## Limits")[1]
    for name in filter(str.isupper, dir(limits)):
        limit = getattr(limits, name)
        assert any(f" {words}" in stated for words in (f"{limit:,} ", f"{limit >> 10} KiB", f"{limit >> 20} MiB")), name
