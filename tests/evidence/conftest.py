import numpy as np
import pytest

from ras_cli.core.cohort import offsets_of
from ras_cli.core.trace import Trace, Visits


def two_classes(risks):
    risk = np.concatenate(risks).astype(np.float32)
    return np.column_stack([1 - risk, risk])


@pytest.fixture(scope="session")
def trace_of():
    """Builds a trace of one test from lists with one entry per patient; rows are one unit of time apart."""

    def build(risks, references=None, labels=None, bills=None):
        lengths = np.array([len(risk) for risk in risks])
        bills = [[1.0]] * len(risks) if bills is None else bills
        bill = np.concatenate(bills).astype(float)
        done = np.ones((len(bill), 1), bool)
        return Trace(
            offsets=offsets_of(lengths),
            time=np.concatenate([np.arange(length, dtype=float) for length in lengths]),
            labels=(np.zeros(lengths.sum()) if labels is None else np.concatenate(labels)).astype(np.int8),
            probabilities=two_classes(risks),
            reference=two_classes(risks if references is None else references),
            visits=Visits(
                history=np.repeat(np.arange(len(bills)), [len(each) for each in bills]),
                time=np.zeros(len(bill)),
                wait=np.ones(len(bill)),
                risk=np.zeros(len(bill), np.float32),
                tests=done,
                fresh=done,
                bill=bill,
            ),
        )

    return build
