"""Reading for scoring: pieces in order, broken feeds, and drift."""

import pickle
import tempfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ras_cli.spec.reading import Reading
from ras_cli.tables.feed import Feed, read_labelled
from ras_cli.tables.files import formats
from ras_cli.tables.files import table as tables
from ras_cli.tables.reading import scan, spool
from ras_cli.tables.source import Source

HEADER = "patient,date,sex,alb,crp\n"


def scaled(table, column, factor):
    return table.assign(**{column: pd.to_numeric(table[column]) * factor})


@given(seed=st.integers(0, 1000), batch=st.integers(8, 60), piece=st.integers(5, 60), run=st.integers(1, 3000))
def test_any_order_and_chunking_gives_whole_patients_in_order_of_first_appearance(
    desk, table, clean, seed, batch, piece, run
):
    rows = table.drop(columns="sex").sample(frac=1, random_state=seed) if seed else table.drop(columns="sex")
    source = Source([rows], table[["patient", "sex"]].drop_duplicates())
    with pytest.MonkeyPatch.context() as patch:
        for module, name, value in [
            (formats, "BATCH_ROWS", batch),
            (tables, "BATCH_ROWS", batch),
            (scan, "PIECE_ROWS", piece),
            (spool, "RUN_BYTES", run),
        ]:
            patch.setattr(module, name, value)
        cohort = desk.score(source, clean.reading).cohort
    assert cohort.patients.tolist() == rows["patient"].unique().tolist()
    desk.same(cohort, desk.score(table, clean.reading).cohort)


def test_pieces_outlive_their_feed_and_nothing_is_left_on_disk(desk, table, clean, monkeypatch):
    (scratch := desk.folder / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    for module, name in [(formats, "BATCH_ROWS"), (tables, "BATCH_ROWS"), (scan, "PIECE_ROWS"), (spool, "RUN_BYTES")]:
        monkeypatch.setattr(module, name, 40)
    with Feed(Source([table]), clean.reading) as feed:
        sent = [pickle.dumps(piece) for piece in feed.pieces()]
        assert not list(scratch.iterdir())
    assert [len(pickle.loads(piece).load().cohort) for piece in sent] == [10] * 4


def test_a_stored_reading_gives_the_ingested_values_and_labels(desk, table, clean):
    reading = Reading.model_validate_json(clean.reading.model_dump_json())
    cohort = read_labelled(desk.source(table), reading).cohort
    np.testing.assert_equal([cohort.values, cohort.labels], [clean.cohort.values, clean.cohort.labels])


def test_a_feed_with_no_rows_is_an_empty_cohort(desk, clean):
    assert desk.score(HEADER, clean.reading).cohort.values.shape == (0, 3)


def test_a_renamed_column_is_refused_unless_allowed(desk, table, clean):
    renamed = table.rename(columns={"crp": "crp2"})
    message = desk.score_refusal(renamed, clean.reading)
    assert "line 1, column crp: the trained column is missing. The nearest name is crp2" in message
    assert "--allow-missing" in message
    scored = desk.score(renamed, clean.reading, allow_missing=True)
    assert not scored.cohort.done[:, 1].any()
    assert "there is no column crp" in scored.notes
    assert "column date" in desk.score_refusal(table.drop(columns="date"), clean.reading, allow_missing=True)


def test_an_unseen_category_is_missing_and_reported(desk, clean):
    scored = desk.score(HEADER + "1,2020-01-01,m,3,\n2,2020-01-01,X,3,\n", clean.reading)
    np.testing.assert_equal(scored.cohort.values[:, 0], [1, np.nan])
    assert "values of sex that training never saw, taken as missing: 1" in scored.notes


@pytest.mark.parametrize(
    ("column", "factor", "rows"), [("alb", 10, 160), ("alb", 10, 1), ("alb", 0.01, 4), ("crp", 17.1, 160)]
)
def test_another_unit_is_refused(column, factor, rows, desk, table, clean):
    feed = scaled(table[:rows], column, factor)
    assert f"column {column}: it seems to be in another unit" in desk.score_refusal(
        feed, clean.reading, skip_invalid=True
    )
    position = ["sex", "alb", "crp"].index(column)
    assert np.isnan(desk.score(feed, clean.reading, allow_missing=True).cohort.values[:, position]).all()


def test_another_unit_from_one_of_several_laboratories_is_refused(desk, table, clean):
    assert "many of its values" in desk.score_refusal(
        pd.concat([scaled(table[:48], "alb", 10), table[48:]]), clean.reading
    )


def test_fahrenheit_for_celsius_is_refused_and_a_fever_is_not(desk, table):
    reading = desk.ingest(table.assign(alb=pd.to_numeric(table["alb"]) + 33.4)).reading
    assert "Fahrenheit" in desk.score_refusal(HEADER + "1,2020-01-01,F,98.6,\n", reading)
    assert len(desk.score(HEADER + "1,2020-01-01,F,42.5,\n", reading).cohort) == 1


def test_a_very_ill_patient_is_scored_alone_or_with_a_long_history_among_others(desk, table, clean):
    ill = pd.DataFrame(
        {"patient": "ill", "date": pd.date_range("2020", periods=900).date, "sex": "F", "alb": 0.8, "crp": 900}
    )
    for feed in (ill[:1], ill, pd.concat([table, ill])):
        assert desk.score(feed, clean.reading).cohort.values[-1, 2] == 900


def test_the_illest_of_a_public_cohort_are_scored_alone_and_as_a_list(desk, shared):
    folder = shared / "data/ferritin"
    reading = desk.ingest(folder / "ferritin.csv", folder / "costs.yaml", folder / "study.yaml").reading
    table = pd.read_csv(folder / "ferritin.csv")
    for name in reading.profiles:
        for feed in (table.nlargest(1, name), table.nsmallest(1, name), table.nlargest(10, name)):
            assert len(desk.score(Source([feed]), reading).cohort) == len(feed)


def test_lesser_drift_is_summarised(desk, table, clean):
    assert desk.score(table, clean.reading).notes == ""
    assert desk.score(scaled(table, "alb", 0.85), clean.reading).notes.startswith("alb is ")


def test_skip_invalid_leaves_out_whole_patients_and_lists_them(desk, clean):
    rows = [
        "a,2020-01-01,F,3,",
        "b,2020-01-01,F,3,",
        "c,2020-01-01",
        "a,never,F,3,",
        ",2020-01-01,F,3,",
        "d,2020-01-01,F,3,",
    ]
    scored = desk.score(HEADER + "\n".join(rows), clean.reading, skip_invalid=True)
    assert scored.cohort.patients.tolist() == ["b", "d"]
    assert [(r["patient"], r["line"], r["column"]) for r in scored.rejects] == [
        ("c", 4, None),
        ("a", 5, "date"),
        (None, 6, "patient"),
    ]
