"""A memory clinic in the layout of ADNIMERGE.csv. No row comes from ADNI.

Each patient moves along one hidden stage of disease, faster with amyloid. Scans and ratings are noisy views of the
stage, taken at irregular visits, with the gaps and drop-out of a real study.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ras_cli.samples.sample import Sample

COSTS = """\
# The price of each scan, as in the RAS paper: a PET scan costs twice a reading from MRI.
FDG: 1.0
AV45: 1.0
Hippocampus: 0.5
Entorhinal: 0.5
"""

_MONTHS = np.array([0, 6, 12, 18, 24, 36, 48, 60, 72, 84, 96])
_GROUPS = np.array(["CN", "LMCI", "AD"])


def generate(seed: int = 0, patients: int = 800) -> Sample:
    rng = np.random.default_rng(seed)
    visits = _visits(_people(patients, rng), rng)
    years, rid = visits["Years_bl"].to_numpy(), visits["RID"]
    stage = (visits["stage"] + visits["pace"] * years * (1 + 0.04 * years)).to_numpy()
    table = pd.DataFrame(
        {
            "RID": rid,
            "PTID": [f"{site:03}_S_{number:04}" for site, number in zip(visits["SITE"], rid, strict=True)],
            "SITE": visits["SITE"],
            "VISCODE": [f"m{month:02}" if month else "bl" for month in visits["M"]],
            "EXAMDATE": (visits["entry"] + pd.to_timedelta(visits["day"], "D")).dt.strftime("%Y-%m-%d"),
            **{name: visits[name] for name in ("DX_bl", "AGE", "PTGENDER", "PTEDUCAT", "APOE4")},
            **_scans(visits, stage, rng),
            **_ratings(visits, stage, rng),
        }
    )
    for name in ("EXAMDATE", "CDRSB", "MMSE", "Hippocampus", "FDG"):
        table[f"{name}_bl"] = rid.map(table[visits["M"] == 0].set_index("RID")[name])
    return Sample("adni", table.assign(Years_bl=years.round(4), M=visits["M"]), COSTS)


def _people(count: int, rng: np.random.Generator) -> pd.DataFrame:
    group = rng.choice(3, count, p=[0.35, 0.48, 0.17])
    amyloid = rng.random(count) < np.array([0.3, 0.6, 0.9])[group]
    return pd.DataFrame(
        {
            "RID": np.cumsum(rng.integers(1, 8, count)),
            "SITE": rng.integers(2, 60, count),
            "DX_bl": _GROUPS[group],
            "AGE": rng.normal(73, 7, count).clip(55, 91).round(1),
            "PTGENDER": rng.choice(["Male", "Female"], count),
            "PTEDUCAT": rng.normal(16, 2.7, count).clip(6, 20).round().astype(int),
            "APOE4": rng.binomial(2, np.where(amyloid, 0.38, 0.1)),
            "entry": np.datetime64("2007-01-01") + rng.integers(0, 8 * 365, count),
            "amyloid": amyloid,
            "stage": rng.normal(np.array([-1.7, 0.15, 1.35])[group], np.array([0.45, 0.45, 0.35])[group]),
            "pace": np.where(amyloid, rng.gamma(5, 0.055, count), rng.gamma(1.5, 0.03, count)),
            "stay": rng.gamma(4, np.array([1.6, 1.3, 0.6])[group]),
        }
    )


def _visits(people: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """One row per visit that was kept. Visits fall some weeks off the plan, and some are missed."""
    visits = people.merge(pd.DataFrame({"M": _MONTHS}), how="cross")
    later = visits["M"] > 0
    visits["day"] = (later * (visits["M"] * 30.44 + rng.normal(5, 20, len(visits)))).round().astype(int)
    visits["Years_bl"] = visits["day"] / 365.25
    kept = ~later | ((visits["Years_bl"] < visits["stay"]) & (rng.random(len(visits)) < 0.9))
    return visits[kept].reset_index(drop=True)


def _scans(visits: pd.DataFrame, stage: NDArray[np.float64], rng: np.random.Generator) -> dict[str, pd.Series]:
    person, rows = visits["RID"].factorize()[0], len(visits)
    month, amyloid = visits["M"].to_numpy(), visits["amyloid"].to_numpy()
    damage = 4.5 * np.tanh(np.logaddexp(0, 1.5 * stage) / 4.5)

    def reading(mean: NDArray[np.float64], between: float, within: float, taken: NDArray[np.bool_]) -> pd.Series:
        return pd.Series(mean + rng.normal(0, between, person.max() + 1)[person] + rng.normal(0, within, rows)).where(
            taken
        )

    def attended(first: float, later: float) -> NDArray[np.bool_]:
        return rng.random(rows) < np.where(month == 0, first, later)

    mri = attended(0.92, 0.68)
    plaque = 1.02 + amyloid * (0.2 + 0.25 / (1 + np.exp(-stage)))
    return {
        "FDG": reading(1.32 - 0.115 * damage, 0.065, 0.03, attended(0.75, 0.5) & (month % 12 == 0)).round(4),
        "AV45": reading(plaque, 0.08, 0.03, attended(0.65, 0.55) & (month % 24 == 0)).round(4),
        "Hippocampus": reading(7500 - 800 * damage, 620, 110, mri).round().astype("Int64"),
        "Entorhinal": reading(3950 - 490 * damage, 400, 200, mri & attended(0.95, 0.9)).round().astype("Int64"),
    }


def _ratings(visits: pd.DataFrame, stage: NDArray[np.float64], rng: np.random.Generator) -> dict[str, pd.Series]:
    rows = len(visits)
    rated = (visits["M"] == 0) | (rng.random(rows) < 0.88)
    burden = 18 / (1 + np.exp(2.6 - 1.2 * (stage + rng.normal(0, 0.2, rows))))
    diagnosis = np.array(["CN", "MCI", "Dementia"])[np.digitize(stage + rng.normal(0, 0.15, rows), [-0.8, 1.05])]
    return {
        "CDRSB": pd.Series(np.floor(2 * burden) / 2).where(rated),
        "MMSE": pd.Series(29.4 - 1.2 * burden + rng.normal(0, 1.2, rows))
        .clip(0, 30)
        .round()
        .where(rated)
        .astype("Int64"),
        "DX": pd.Series(diagnosis).where(rated),
    }
