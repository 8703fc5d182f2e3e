"""A synthetic anaemia work-up at one visit: who is short of iron, or of vitamin B12?

A blood count settles most patients. Small red cells may also be a thalassaemia trait, and large ones alcohol, so the
rest need iron studies or a B12 level. The metabolic panel says nothing about either.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ras_cli.samples.sample import Sample

COSTS = """\
# Made-up prices. cbc_retic holds all of cbc, and one draw serves every test.
currency: USD
fees: {draw: 3}
free: [age, sex, diet]
tests:
  cbc: {cost: 12, measures: [hemoglobin, mcv, rdw], fee: draw}
  cbc_retic: {cost: 24, measures: [hemoglobin, mcv, rdw, reticulocyte_hb], fee: draw}
  iron_studies: {cost: 35, measures: [iron, tibc], fee: draw}
  b12: {cost: 30, fee: draw}
  metabolic: {cost: 15, measures: [creatinine, sodium], fee: draw}
"""

STUDY = """\
# No time column: one row per patient, and tests are ordered one by one until the answer is clear.
id: patient
outcome: {column: diagnosis, alert: iron_deficiency}
subgroups: [sex]
"""


def generate(seed: int = 0, patients: int = 4000) -> Sample:
    rng = np.random.default_rng(seed)

    def some(share: float | NDArray[np.float64]) -> NDArray[np.bool_]:
        return rng.random(patients) < share

    def around(mean: float | NDArray[np.float64], spread: float) -> NDArray[np.float64]:
        return rng.normal(mean, spread, patients)

    age, female = rng.integers(18, 90, patients), some(0.55)
    diet = rng.choice(["mixed", "vegetarian", "vegan"], patients, p=[0.8, 0.14, 0.06])
    low_iron = some(0.04 + 0.2 * (female & (age < 50)) + 0.08 * (diet != "mixed"))
    low_b12 = ~low_iron & some(0.02 + 0.1 * (age > 65) + 0.2 * (diet == "vegan"))
    iron_lack, b12_lack = (lacking * rng.uniform(0.5, 1.5, patients) for lacking in (low_iron, low_b12))
    trait, alcohol, inflamed = some(0.06), some(0.07), some(0.1)
    results = {
        "hemoglobin": around(14.8 - 1.4 * female - 2 * iron_lack - 1.5 * b12_lack - 1.5 * (trait | inflamed), 1),
        "mcv": around(90 - 9 * iron_lack + 11 * b12_lack - 14 * trait + 8 * alcohol, 4),
        "rdw": around(13.2 + 1.6 * iron_lack + 1.4 * b12_lack + 1.2 * trait, 0.9),
        "reticulocyte_hb": around(32.5 - 4 * iron_lack + 2 * b12_lack - 5 * trait - 2 * inflamed, 2),
        "iron": np.exp(around(4.5 - 0.9 * iron_lack - 0.6 * inflamed, 0.3)),
        "tibc": around(320 + 95 * iron_lack - 55 * inflamed, 38),
        "b12": np.exp(around(6.1 - 1.1 * b12_lack, 0.3)),
        "creatinine": np.exp(around(-0.25 - 0.2 * female + 0.005 * age, 0.18)),
        "sodium": around(140, 2.4),
    }
    ids = [f"P{number:05}" for number in range(1, patients + 1)]
    free = {"patient": ids, "age": age, "sex": np.where(female, "female", "male"), "diet": diet}
    table = pd.DataFrame(free | results).round(1)
    table["diagnosis"] = np.select([low_iron, low_b12], ["iron_deficiency", "b12_deficiency"], "neither")
    # As in a real record, the well are tested less.
    for columns in (["reticulocyte_hb"], ["iron", "tibc"], ["b12"], ["creatinine", "sodium"]):
        table.loc[some(np.where(low_iron | low_b12, 0.03, 0.1)), columns] = np.nan
    return Sample("panels", table, COSTS, STUDY)
