"""How well a risk ranks positive rows above the rest.

Both measures are read from counts of positive and negative rows by level of risk, so that the bootstrap can reweight
the counts instead of sorting again.
"""

import numpy as np
from numpy.typing import NDArray


def quotient(part: NDArray[np.number], whole: NDArray[np.number]) -> NDArray[np.float64]:
    """part / whole, and NaN where there is nothing to divide by."""
    return np.divide(part, whole, out=np.full(np.shape(part), np.nan), where=whole > 0)


def levels(risk: NDArray[np.floating], edges: NDArray[np.floating]) -> NDArray[np.int64]:
    """(rows,) 2i + 1 for a risk equal to the rising `edges[i]`, and 2i for one between it and the edge before."""
    below = np.searchsorted(edges, risk)
    return 2 * below + (np.append(edges, np.inf)[below] == risk)


def auroc_of_counts(positives: NDArray[np.floating], negatives: NDArray[np.floating]) -> NDArray[np.float64]:
    """P(a positive ranks above a negative), a tie counting half. Counts are (..., levels), in rising risk."""
    beaten = negatives.cumsum(axis=-1) - negatives / 2
    return quotient((positives * beaten).sum(axis=-1), positives.sum(axis=-1) * negatives.sum(axis=-1))


def precision_of_counts(positives: NDArray[np.floating], negatives: NDArray[np.floating]) -> NDArray[np.float64]:
    """The mean over positives of the precision at their own risk. Counts are (..., levels), in rising risk."""
    hits, alarms = positives[..., ::-1], (positives + negatives)[..., ::-1]
    precision = hits.cumsum(axis=-1) / np.maximum(alarms.cumsum(axis=-1), 1)
    return quotient((hits * precision).sum(axis=-1), hits.sum(axis=-1))


def counts(risk: NDArray[np.floating], positive: NDArray[np.bool_]) -> NDArray[np.float64]:
    """(2, levels) the positive and the negative rows at and between the risks of the positive ones."""
    edges = np.unique(risk[positive])
    level = levels(risk, edges)
    return np.array([np.bincount(level, rows, 2 * len(edges) + 1) for rows in (positive, ~positive)])


def auroc(risk: NDArray[np.floating], positive: NDArray[np.bool_]) -> float:
    """The area under the ROC curve; NaN without both classes."""
    return float(auroc_of_counts(*counts(risk, positive)))


def average_precision(risk: NDArray[np.floating], positive: NDArray[np.bool_]) -> float:
    """The area under the precision-recall curve, as a step function; NaN without a positive."""
    return float(precision_of_counts(*counts(risk, positive)))
