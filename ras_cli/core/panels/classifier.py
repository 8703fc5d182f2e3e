"""From the posterior state to class probabilities: a network, boosted trees or a blend, whichever validates best."""

import copy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ras_cli.core.descent import descend, settle

_BATCH = 512
_MEMBERS = {"network": (1.0, 0.0), "trees": (0.0, 1.0), "blend": (0.5, 0.5)}
"""The weights from which each kind of classifier is calibrated."""
_BLEND_MUST_GAIN = 0.005


def fit_network(
    network: nn.Sequential, states: Tensor, labels: Tensor, sparsity: float, steps: int, rng: np.random.Generator
) -> nn.Sequential:
    """A copy trained on cross-entropy plus a group lasso, which switches off the inputs that do not help."""
    network = copy.deepcopy(network)
    first = network.get_parameter("0.weight")

    def loss() -> Tensor:
        rows = torch.as_tensor(rng.integers(len(labels), size=_BATCH), device=labels.device)
        return cross_entropy(network(states[rows]), labels[rows]) + sparsity * first.norm(dim=0).sum()

    descend(network, loss, steps, rate=0.01)
    return network


class Blend(nn.Module):
    """logits = a * the network's + b * the trees' + bias. A member with no weight is not asked."""

    def __init__(self, classes: int, kind: str = "blend") -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.tensor(_MEMBERS[kind]))
        self.bias = nn.Parameter(torch.zeros(classes))

    @property
    def kind(self) -> str:
        network, trees = (self.weights != 0).tolist()
        return "blend" if network and trees else "network" if network else "trees"

    def forward(self, members: Tensor) -> Tensor:
        """(n, classes, 2) -> (n, classes)."""
        return (members * self.weights).sum(-1) + self.bias

    def _calibrate(self, members: Tensor, labels: Tensor, patients: int) -> float:
        """Minimise the log loss, held near the start so that a few validation patients cannot mislead. Returns it."""
        start = self.weights.detach().clone()
        members = members * (start > 0)

        def loss() -> Tensor:
            prior = 8 * ((self.weights - start).square().sum() + self.bias.square().sum()) / patients
            return cross_entropy(self(members), labels) + prior

        return settle(list(self.parameters()), loss)

    @staticmethod
    def choose(members: Tensor, labels: Tensor, patients: int, kind: str) -> "Blend":
        """The classifier of this kind or, for `auto`, of the lowest log loss on validation examples.

        Log loss uses every patient's risk, so it ranks classifiers far more steadily than F1 does.
        """
        blends = {name: Blend(members.shape[1], name).to(members.device) for name in _MEMBERS if kind in (name, "auto")}
        losses = {name: blend._calibrate(members, labels, patients) for name, blend in blends.items()}
        return blends[min(losses, key=lambda name: losses[name] * (1 + _BLEND_MUST_GAIN * (name == "blend")))]
