"""The neural controlled differential equation, and the only module that knows torchcde."""

import torch
import torchcde
from torch import Tensor, nn


class _Path:
    """Linear between knots at 0, 1, 2 and so on. The solver asks only for its slope, which is the next increment."""

    def __init__(self, increments: Tensor) -> None:
        self._increments = increments.unbind()

    def derivative(self, knot: Tensor) -> Tensor:
        return self._increments[int(knot)]


class Cde(nn.Module):
    """dh = f(h) dX (RAS, equation 4), with the damping of equation 9.

    The path's first channel is a clock. The field has low rank, so that wide tables stay cheap:

        f(h) dX = gate(h) * (W dX) + (drift(h) - damping * h) dX_clock
    """

    def __init__(self, channels: int, hidden: int) -> None:
        super().__init__()
        self.read = nn.Linear(channels, hidden, bias=False)
        self.field = nn.Linear(hidden, 2 * hidden)
        self.damping = nn.Parameter(torch.linspace(-2, 2, hidden))

    def prod(self, knot: Tensor, hidden: Tensor, increment: Tensor) -> Tensor:
        """f(h) dX, under the name that torchcde looks for."""
        gate, drift = self.field(hidden).sigmoid().chunk(2, dim=-1)
        pull = 2 * drift - 1 - self.damping.sigmoid() * hidden
        return torch.addcmul(pull * increment[:, :1], gate, self.read(increment), value=2)

    def forward(self, hidden: Tensor, increments: Tensor) -> Tensor:
        """(patients, hidden) and the path's (rows, patients, channels) increments -> h after each row.

        The path has one knot a row and is read only at knots, so no row can reach back to an earlier one. Euler's
        method then takes exactly one step a row, whether the rows come together or one by one.
        """
        knots = torch.arange(len(increments) + 1.0, device=hidden.device)
        solved = torchcde.cdeint(_Path(increments), self, hidden, knots, adjoint=False, method="euler")
        return solved.transpose(0, 1)[1:]
