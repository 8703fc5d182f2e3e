from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from ras_cli.core.cohort import Cohort
from ras_cli.core.evidence.reasons import reasons
from ras_cli.core.model import Advice, Fitted, Model
from ras_cli.spec.reading import Profile
from ras_cli.spec.task import Column, Target, Task

NAN = np.nan
PROFILES = {name: Profile(percentiles=(0, 0, 1, 2, 3), extremes=(0, 4)) for name in ("bili", "albumin", "noise")}


class Linear:
    """The log-odds are 2 bili - albumin + 3 (culture is grown), of the latest values."""

    device = torch.device("cpu")

    def start(self, patients):
        return torch.zeros(patients, 4)

    def advance(self, state, time, values):
        return torch.stack([state := torch.where(row.isnan(), state, row) for row in values.unbind(1)], 1)

    def probabilities(self, state, time):
        risk = torch.sigmoid(state @ torch.tensor([2.0, -1, 0, 3]))
        return torch.stack([1 - risk, risk], 1)


def explain(*histories, barred=False, ended=False, **rules):
    columns = [Column(name=name, free=False) for name in PROFILES]
    columns.append(Column(name="culture", free=False, categories=("clear", "grown")))
    task = Task(columns=columns, tests={c.name: (c.name,) for c in columns}, target=Target(classes=("0", "1"), alert=1))
    values, count = np.concatenate(histories).astype(np.float32), len(histories)
    offsets = np.cumsum([0, *map(len, histories)])
    cohort = Cohort(
        patients=np.arange(count).astype(object),
        offsets=offsets,
        time=np.arange(len(values), dtype=float),
        values=values,
        done=~np.isnan(values),
        barred=np.tile([False, barred, False, False], (len(values), 1)),
        labels=np.zeros(len(values), np.int8),
        split=np.zeros(count, np.int8),
        ended=np.full(count, ended),
    )
    fitted, zeros = Fitted(task, Linear(), SimpleNamespace(restated=np.zeros(4, bool)), 0.5), np.zeros(count)
    advice = Advice(fitted.predict(cohort)[offsets[1:] - 1], np.ones((count, 4), bool), zeros, zeros, zeros, {})
    applied = {rule: np.full(count, on) for rule, on in {"unless": barred, **rules}.items()}
    return reasons(Model(fitted, None, None, None), cohort, replace(advice, rules=applied), PROFILES)


def test_the_results_that_move_the_risk_are_named_with_their_direction():
    assert explain(
        [[1, 3.5, 99, NAN], [2.5, NAN, NAN, NAN]],
        [[1.2, 0, 99, 1]],
        [[1, 1, 99, 0]],
        [[NAN] * 4],
    ) == [
        "risk raised by bili 2.5; risk lowered by albumin 3.5",
        "risk raised by culture grown, albumin 0, bili 1.2",
        "no result stands out",
        "no results yet",
    ]


def test_only_the_rules_that_applied_are_named():
    (reason,) = explain([[1, 1, 1, 0]], barred=True, on_alert=True, max_gap=False)
    assert "(on_alert)" in reason and "albumin ruled out (unless)" in reason and "max_gap" not in reason
    assert explain([[3, 1, 1, 0]], ended=True, on_alert=True) == ["follow-up has ended"]


@pytest.mark.parametrize("method", ["trained", "trained_panels"])
def test_show_draws_what_schedule_advises(ras, request, method):
    trained = request.getfixturevalue(method)
    rows = ras("schedule", trained.data, "-p", trained.project, "--explain").table
    row = rows[rows["reason"].str.startswith("risk")].iloc[0]
    shown = " ".join(ras("show", row["patient"], trained.data, "-p", trained.project).out.split())
    assert shown.startswith(f"Patient {row['patient']} ")
    assert all(part in shown for part in (row["reason"], row.get("next_visit", ""), *row["tests"].split(";")))


def test_an_unknown_id_is_refused_without_repeating_it(ras, trained):
    done = ras("show", "private-17", trained.data, "-p", trained.project)
    assert (done.code, done.out) == (3, "")
    assert "no patient has that id" in done.err and "private" not in done.err
