"""The settings of a training run that users choose."""

from typing import Literal

from pydantic import Field

from ras_cli.spec.base import Spec


class Objective(Spec):
    """What the follow-up policy minimises beside cost. Other values than these give the paper's variants."""

    error: Literal["gap", "nll"] = "gap"
    """The divergence from the full record's prediction, or the labels' negative log-likelihood."""
    tail_of: Literal["error", "deficiency"] = "error"
    """What ranks patients for the tail and is weighted up there: the error alone, or cost and error together."""
    tail_share: float = Field(default=0.3, ge=0, le=1)
    """The weight of the tail's mean beside everyone's."""


class Training(Spec):
    seed: int = Field(default=0, ge=0)
    device: str = "cpu"
    alpha: float = Field(default=0.1, gt=0, le=1)
    """The share of worst-served patients whom the policy weights more. 1 is risk-neutral."""
    objective: Objective = Objective()
    classifier: Literal["auto", "network", "trees", "blend"] = "auto"
    mode: Literal["auto", "pretrained", "end-to-end"] = "auto"
    """Of one-visit diagnosis. `auto` takes whichever wins on validation."""
