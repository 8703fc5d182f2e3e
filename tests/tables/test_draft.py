"""`ras init`: its drafts are refused as they are, and valid once the prices are in."""

import numpy as np

from ras_cli.tables.draft import draft


def priced(drafted):
    return drafted.costs.replace("cost:\n", "cost: 5\n")


def test_a_wide_draft_needs_only_its_prices(desk, table):
    table["esr: 1h"] = table["crp"]
    drafted = draft(desk.source(table))
    assert "tests.alb.cost has no value. Fill it in" in desk.refusal(table, drafted.costs, drafted.study)
    ingested = desk.ingest(table, priced(drafted), drafted.study)
    assert ingested.task.tests == {"alb": ("alb",), "crp_panel": ("crp", "esr: 1h")}
    assert ingested.summary.roles["free"] == "sex"
    assert ingested.summary.guesses == ()
    assert "p1" not in drafted.study + drafted.costs


def test_a_one_visit_draft_asks_which_class_to_alert_on(desk, table):
    once = table[2::4].replace({"outcome": {"0": "well", "1": "ill"}})
    drafted = draft(desk.source(once))
    assert "one of ill, well" in desk.refusal(once, priced(drafted), drafted.study)
    assert desk.ingest(once, priced(drafted), drafted.study.replace("alert: }", "alert: ill}")).task.timing is None


def test_a_long_draft_names_codes_from_a_dictionary_and_keeps_units_apart(desk, table):
    results = table.melt(["patient", "date"], ["alb", "crp"], "test_code", "result").replace({"alb": "1", "crp": "2"})
    results["units"] = np.where(results.index < 5, "%", "g/dL")
    desk.file("itemid,label\n1,Albumin\n2,C-reactive protein\n", "d_labitems.csv")
    drafted = draft(desk.source(results))
    study = drafted.study.replace("\noutcome: ", "\noutcome: {column: 2, rises: 5, within: 7 months}")
    assert desk.ingest(results, priced(drafted), study).summary.tests == {"albumin": 155, "c_reactive_protein": 120}


def test_mimics_panels_are_found(desk, shared):
    path = shared / "data/mimic-demo/labevents.csv.gz"
    drafted = draft(desk.source(path))
    study = drafted.study.replace("\noutcome: ", "\noutcome: {column: 50912, rises: 0.3, within: 48 hours}")
    tests = desk.ingest(path, priced(drafted), study).task.tests
    assert {"50912", "50983", "51006"} < set(tests["potassium_panel"])
    assert {"51222", "51301"} < set(tests["hematocrit_panel"])
