import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ras_cli.spec.errors import InvalidInput
from ras_cli.tables.assembly.whole import whole
from ras_cli.tables.feed import Feed
from ras_cli.tables.ingest import ingest
from ras_cli.tables.source import Source
from ras_cli.tables.tally import told

COSTS = {"free": ["sex"], "tests": {"alb": 10, "crp": 20}}


def clinic_table():
    """Forty patients with four visits each, every cell as it would be typed."""
    rng = np.random.default_rng(0)
    rows = [
        {
            "patient": f"p{patient}",
            "date": f"2020-{1 + 3 * visit:02}-{1 + patient % 28:02}",
            "sex": "FM"[patient % 2],
            "alb": f"{rng.normal(3.6, 0.4):.2f}",
            "crp": "" if visit == 1 else f"{rng.lognormal(2, 1):.1f}",
            "outcome": str(int(patient % 3 == 0 and visit > 1)),
        }
        for patient in range(40)
        for visit in range(4)
    ]
    return pd.DataFrame(rows)


@dataclasses.dataclass
class Desk:
    """Ingests and scores tables given as text, bytes, frames of text or paths."""

    folder: Path

    def file(self, content, name="table.csv"):
        if isinstance(content, Path):
            return content
        content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def source(self, table, patients=None, encoding="utf-8"):
        if isinstance(table, Source):
            return table
        return Source([self.file(table)], None if patients is None else self.file(patients, "people.csv"), encoding)

    def ingest(self, table, costs=COSTS, study=None, patients=None, encoding="utf-8", **options):
        costs = self.file(costs, "costs.yaml") if isinstance(costs, str | bytes) else costs
        study = self.file(study, "study.yaml") if isinstance(study, str | bytes) else study
        return ingest(self.source(table, patients, encoding), costs, study, **options)

    def refusal(self, *arguments, **options):
        with pytest.raises(InvalidInput) as refused:
            self.ingest(*arguments, **options)
        return str(refused.value)

    def score(self, table, reading, patients=None, **options):
        with Feed(self.source(table, patients), reading, **options) as feed:
            chunk = whole(feed.pieces())
            return Scored(chunk.cohort, " | ".join([*feed.notes, *told(chunk.counts)]), feed.rejects.to_pylist())

    def score_refusal(self, *arguments, **options):
        with pytest.raises(InvalidInput) as refused:
            self.score(*arguments, **options)
        return str(refused.value)

    @staticmethod
    def same(one, other):
        """Assert that two cohorts are equal, whatever the order of their patients."""
        one, other = (cohort.take(np.argsort(cohort.patients, kind="stable")) for cohort in (one, other))
        for field in dataclasses.fields(one):
            np.testing.assert_equal(getattr(one, field.name), getattr(other, field.name), err_msg=field.name)


@dataclasses.dataclass
class Scored:
    cohort: object
    notes: str
    rejects: list


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@pytest.fixture
def table():
    return clinic_table()


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    """The clinic's table, ingested. Its columns are sex, alb and crp."""
    return Desk(tmp_path_factory.mktemp("clean")).ingest(clinic_table())
