"""Layouts known by sight, on synthetic tables and on the public examples."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ras_cli.samples import adni
from ras_cli.tables.feed import read_labelled
from ras_cli.tables.source import Source

CODES = {"alb": 3024561, "crp": 3020460}
COSTS = {"free": ["age", "sex"], "tests": {"alb": 1, "crp": 2}}
AHEAD = {"within": "200 days"}


def synthetic(seed, patients):
    """Results, and people of whom some die, some before their last result."""
    rng = np.random.default_rng(seed)
    start = pd.Timestamp("2150-01-01")
    size = 12 * patients
    results = pd.DataFrame(
        {
            "id": rng.integers(1, patients + 1, size),
            "time": start + pd.to_timedelta(rng.integers(0, 12, size) * 24 * 60 + 9, "h"),
            "test": rng.choice(list(CODES), size),
            "value": rng.integers(1, 400, size) / 8,
        }
    )
    ids = np.arange(1, patients + 1)
    people = pd.DataFrame(
        {
            "id": ids,
            "sex": rng.choice(["F", "M"], patients),
            "birth": start - pd.to_timedelta(rng.integers(7000, 30_000, patients), "D"),
            "death": (start + pd.to_timedelta(rng.integers(400, 800, patients), "D")).where(ids % 2 == 0),
        }
    )
    return results, people


def as_wide(results, people, folder):
    wide = results.drop_duplicates().pivot_table("value", ["id", "time"], "test", aggfunc="median").reset_index()
    wide = wide.merge(people)
    birthday = wide["time"].dt.strftime("%m%d") >= wide["birth"].dt.strftime("%m%d")
    wide["age"] = wide["time"].dt.year - wide["birth"].dt.year - 1 + birthday
    wide.to_csv(folder / "wide.csv", index=False)
    return Source([folder / "wide.csv"]), {}


def as_long(results, people, folder):
    return Source([results], people), {"birth": "birth", "long": {"name": "test", "value": "value"}}


def as_meds(results, people, folder):
    rows = [
        results.rename(columns={"test": "code", "value": "numeric_value"}),
        people[["id"]].assign(code="sex//" + people["sex"]),
        people[["id"]].assign(code="MEDS_BIRTH", time=people["birth"]),
        people[["id"]].assign(code="MEDS_DEATH//registry", time=people["death"]).dropna(),
    ]
    data = pd.concat(rows).rename(columns={"id": "subject_id"})
    for shard, part in data.groupby(data["subject_id"] % 2):
        (folder / f"meds/data/{shard}").mkdir(parents=True)
        part.to_parquet(folder / f"meds/data/{shard}/0.parquet", index=False)
    return Source([folder / "meds"]), {}


def as_omop(results, people, folder):
    tables = {
        "MEASUREMENT": {
            "person_id": results["id"],
            "measurement_concept_id": results["test"].map(CODES),
            "measurement_date": results["time"].dt.date,
            "measurement_datetime": results["time"],
            "value_as_number": results["value"],
        },
        "PERSON": {
            "person_id": people["id"],
            "gender_concept_id": people["sex"].map({"M": 8507, "F": 8532}),
            "birth_datetime": people["birth"],
        },
        "DEATH": {"person_id": people.dropna()["id"], "death_date": people.dropna()["death"]},
    }
    (folder / "omop").mkdir()
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(folder / f"omop/{name}.csv", index=False)
    return Source([folder / "omop"]), {"columns": CODES}


@settings(max_examples=8)
@given(seed=st.integers(0, 10_000), patients=st.integers(20, 40), by_death=st.booleans())
def test_every_form_of_a_cohort_is_the_same_cohort(desk, tmp_path_factory, seed, patients, by_death):
    outcome = ({"at": "death"} if by_death else {"column": "alb", "rises": 5}) | AHEAD
    folder, cohorts = tmp_path_factory.mktemp("forms"), []
    for form in (as_wide, as_long, as_meds, as_omop):
        source, study = form(*synthetic(seed, patients), folder)
        cohorts.append(desk.ingest(source, COSTS, study | {"outcome": outcome}).cohort)
    for cohort in cohorts[1:]:
        desk.same(cohort, cohorts[0])


def test_omop_operators_unmapped_concepts_and_observation_periods(desk):
    source, study = as_omop(*synthetic(0, 30), desk.folder)
    desk.file("person_id,observation_period_end_date\n1,2151-01-01\n", "omop/observation_period.csv")
    reading = desk.ingest(source, COSTS, study | {"outcome": {"at": "death"} | AHEAD}).reading
    header = "person_id,measurement_concept_id,measurement_source_value,measurement_date,value_as_number\n"
    rows = "1,3024561,,2150-01-01,3\n1,0,3020460,2150-06-01,4\n1,0,other,2150-06-01,9\n1,3024561,,2150-09-01,\n"
    desk.file(header + rows, "omop/MEASUREMENT.csv")
    cohort = read_labelled(source, reading).cohort
    np.testing.assert_equal(cohort.values[:, 2:], [[3, np.nan], [np.nan, 4], [np.nan, np.nan]])
    assert cohort.done[2].tolist() == [True, False]
    assert cohort.labels.tolist() == [0, 0, -1]

    bounded, study = as_omop(*synthetic(0, 30), shutil.rmtree(desk.folder / "omop") or desk.folder)
    table = pd.read_csv(desk.folder / "omop/MEASUREMENT.csv")
    desk.file(table.assign(operator_concept_id=np.where(table.index < 1, 4171756, 4172703)), "omop/MEASUREMENT.csv")
    notes = desk.ingest(bounded, COSTS, study | {"outcome": {"at": "death"} | AHEAD}).summary.notes
    assert sum(note.endswith("given as a bound, and read as that value: 1") for note in notes) == 1


@pytest.fixture(scope="module")
def adnimerge():
    return adni.generate(patients=120).table


def test_adnimerge_needs_no_study(desk, adnimerge):
    table = adnimerge.assign(mPACCdigit=-4.0)
    table.loc[0, "FDG"] = -4
    ingested = desk.ingest(table, {"FDG": 1, "mPACCdigit": 1})
    assert ingested.task.target.classes == ("normal", "mci", "dementia")
    assert (ingested.task.timing.shortest, ingested.task.timing.longest) == (183, 547)
    assert ingested.summary.tests == {"FDG": (table["FDG"] > 0).sum(), "mPACCdigit": len(table)}


def test_adnimerge_from_r_without_dates_and_with_another_outcome(desk, adnimerge):
    table = adnimerge.drop(columns="EXAMDATE").rename(columns=lambda name: name.replace("_bl", ".bl"))
    ingested = desk.ingest(table.to_csv(na_rep="NA"), {"FDG": 1}, outcome="DX")
    assert ingested.task.target.classes[ingested.task.target.alert] == "Dementia"
    assert (ingested.task.timing.shortest, ingested.task.timing.longest) == (0.5, 1.5)


def test_physionet_files_are_patients_and_match_the_same_stays_in_parquet(desk, shared):
    folder = shared / "data/sepsis"
    ingested = desk.ingest(folder / "psv", folder / "costs.yaml")
    assert ingested.cohort.patients.tolist() == sorted(file.stem for file in folder.glob("psv/*"))
    same = pd.read_parquet(folder / "sepsis.parquet", filters=[("patient", "in", ingested.cohort.patients.tolist())])
    desk.same(desk.ingest(Source([same]), folder / "costs.yaml").cohort, ingested.cohort)


def test_pbc_labels_match_pandas(desk, shared):
    folder = shared / "data/pbc"
    table = pd.read_csv(folder / "pbc.csv")
    left = table["futime"] - table["day"]
    expected = np.select([(table["status"] == 2) & (left <= 730.5), left >= 730.5], [1, 0], -1)
    assert (
        desk.ingest(folder / "pbc.csv", folder / "costs.yaml", folder / "study.yaml").cohort.labels == expected
    ).all()


def test_mimic_counts_match_pandas(desk, shared):
    path = shared / "data/mimic-demo/labevents.csv.gz"
    study = {"episode": "hadm_id", "outcome": {"column": 50912, "rises": 0.3, "within": "48 hours"}}
    ingested = desk.ingest(path, {50912: 1}, study)
    rows = pd.read_csv(path).query("itemid == 50912").dropna(subset="hadm_id")
    assert (ingested.summary.patients, ingested.summary.histories) == (
        rows["subject_id"].nunique(),
        rows["hadm_id"].nunique(),
    )
    assert ingested.summary.visits == len(rows.drop_duplicates(["hadm_id", "charttime"]))
    known = rows.dropna(subset="valuenum").assign(known=rows[["charttime", "storetime"]].max(axis=1))
    assert np.isfinite(ingested.cohort.values).sum() == len(known.drop_duplicates(["hadm_id", "known"]))


def test_meds_counts_match_pandas(desk, shared):
    folder, code = shared / "data/meds-demo", "LAB//50912//mg/dL"
    study = {"outcome": {"column": code, "rises": 0.3, "within": "48 hours"}, "interval": {"max": "2 years"}}
    ingested = desk.ingest(folder, {"free": ["GENDER", "age"], "tests": {code: 1}}, study)
    rows = pd.read_parquet(folder / "data").query("code == @code").drop_duplicates(["subject_id", "time"])
    splits = pd.read_parquet(folder / "metadata/subject_splits.parquet").merge(rows[["subject_id"]].drop_duplicates())
    assert (ingested.summary.patients, ingested.summary.visits) == (len(splits), len(rows))
    assert ingested.summary.splits["test"].patients == (splits["split"] == "held_out").sum()
    assert np.nansum(ingested.cohort.values[:, 2]) == pytest.approx(rows["numeric_value"].sum(), rel=1e-3)
    assert ingested.task.columns[0].categories == ("F", "M")


def test_omop_counts_match_pandas(desk, shared):
    folder = shared / "data/omop-synthea"
    ingested = desk.ingest(
        folder, {"free": ["age", "sex"], "tests": {3004249: 1}}, {"outcome": {"at": "death", "within": "5 years"}}
    )
    rows = pd.read_csv(folder / "MEASUREMENT.csv").query("measurement_concept_id == 3004249")
    rows = rows.drop_duplicates(["person_id", "measurement_date"])
    for name in ("DEATH", "OBSERVATION_PERIOD"):
        rows = rows.merge(pd.read_csv(folder / f"{name}.csv"), "left", "person_id")
    ahead = {
        name: (pd.to_datetime(rows[name]) - pd.to_datetime(rows["measurement_date"])).dt.days
        for name in ("death_date", "observation_period_end_date")
    }
    alive = ~(ahead["death_date"] < 0)
    positive = alive & (ahead["death_date"] <= 5 * 365.25)
    negative = alive & ~positive & (np.fmax(*ahead.values()) >= 5 * 365.25)
    assert np.bincount(ingested.cohort.labels + 1).tolist() == [
        (alive & ~positive & ~negative).sum(),
        negative.sum(),
        positive.sum(),
    ]
