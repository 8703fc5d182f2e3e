"""The settings of a training run that users choose."""

from pydantic import Field

from ras_cli.spec.base import Spec


class Training(Spec):
    seed: int = Field(0, ge=0)
    device: str = "cpu"
    alpha: float = Field(0.1, gt=0, le=1)
    """The share of worst-served patients whom the policy weights more. 1 is risk-neutral."""
