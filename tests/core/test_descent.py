from copy import deepcopy

import pytest
import torch

from ras_cli.core import descent
from ras_cli.core.networks import perceptron, seeded


@pytest.mark.parametrize("decoupled", [False, True])
def test_adam_takes_the_steps_of_torchs_own(decoupled):
    with seeded(0):
        ours, inputs = perceptron(3, 4, 1, silent=False), 10 * torch.randn(20, 3)
    theirs = deepcopy(ours)
    adam = descent.Adam(ours.parameters(), decay=0.1, decoupled=decoupled)
    adam.rate = 0.05
    reference = torch.optim.Adam(theirs.parameters(), 0.05, weight_decay=0.1, decoupled_weight_decay=decoupled)
    for _ in range(10):
        descent.step([adam], ours(inputs).square().mean())
        reference.zero_grad()
        theirs(inputs).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_parameters_settle_at_the_minimum():
    first, second = torch.zeros(2, requires_grad=True), torch.zeros(1, requires_grad=True)
    least = descent.settle([first, second], lambda: (first - 3).square().sum() + (second + 1).cosh().sum())
    assert least == pytest.approx(1, abs=1e-5)
    assert [*first.tolist(), second.item()] == pytest.approx([3, 3, -1], abs=1e-2)
