from dataclasses import dataclass

import numpy as np
import pytest

from ras_cli.core.catalogue import Catalogue
from ras_cli.core.cohort import Cohort, Split
from ras_cli.core.model import Fitted, Model
from ras_cli.spec.task import Column, Offer, Target, Task, Terms
from ras_cli.spec.training import Training


@dataclass(frozen=True)
class Clinic:
    """A made-up cohort in which each test measures one column. Its free columns come first."""

    task: Task
    terms: Terms
    cohort: Cohort

    @staticmethod
    def of(values, labels, prices, free=(), **target):
        columns = [Column(name=name, free=name in free) for name in (*free, *prices)]
        classes = tuple(str(label) for label in range(int(labels.max()) + 1))
        tests = {name: (name,) for name in prices}
        task = Task(columns=columns, tests=tests, target=Target(classes=classes, alert=1, **target))
        terms = Terms(tests={name: Offer(cost=price) for name, price in prices.items()})
        return Clinic(task, terms, patients(task, values, labels))

    @property
    def test(self):
        return self.cohort.part(Split.TEST)

    def showing(self, values):
        """New patients with these results."""
        return patients(self.task, values, np.zeros(len(values)))

    def fitted(self, **settings):
        return Fitted.fit(self.task, self.cohort, Training(**settings))

    def model(self, **settings):
        return Model.fit(self.fitted(**settings), self.terms, self.cohort, Training(**settings))


def patients(task, values, labels):
    values, count = np.asarray(values, np.float32), len(values)
    done = Catalogue(task).done(~np.isnan(values))
    return Cohort(
        patients=np.arange(count).astype(str).astype(object),
        offsets=np.arange(count + 1),
        time=np.zeros(count),
        values=values,
        done=done,
        barred=np.zeros_like(done),
        labels=labels.astype(np.int8),
        split=np.resize(np.array([Split.TRAIN, Split.TRAIN, Split.VALIDATION, Split.TEST], np.int8), count),
        ended=np.zeros(count, bool),
    )


@pytest.fixture(scope="session")
def clinic():
    return Clinic.of
