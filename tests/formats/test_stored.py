"""Projects as earlier releases stored them, from the synthetic samples, with the answers that they gave then.

Never write these files again: a release that cannot open them needs a migration. A new format gets a new folder.
"""

import io
import shutil
from pathlib import Path

import pandas as pd
import pytest

from ras_cli.spec.manifest import FORMAT

STORED = sorted(path.parent for path in Path(__file__).parent.glob("*/*/project"))


@pytest.fixture(params=STORED, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def stored(request, tmp_path):
    shutil.copytree(request.param / "project", tmp_path / "stored.ras")
    return request.param


def answer(result):
    assert result.code == 0, result.err
    return pd.read_csv(io.StringIO(result.out))


def assert_holds(now, then):
    """A later release may add columns."""
    pd.testing.assert_frame_equal(now[list(then)].reset_index(drop=True), then, check_dtype=False, atol=1e-5)


def test_every_format_is_kept():
    assert {int(folder.parent.name) for folder in STORED} == set(range(1, FORMAT + 1))


@pytest.mark.parametrize("command", ["schedule", "predict"])
def test_its_model_gives_the_same_answers(ras, stored, command):
    assert_holds(answer(ras(command, stored / "feed.csv")), pd.read_csv(stored / f"{command}.csv"))


def test_its_cohort_is_whole(ras, stored):
    assert_holds(answer(ras("evaluate")).query("kind == 'recorded'"), pd.read_csv(stored / "evaluate.csv"))
