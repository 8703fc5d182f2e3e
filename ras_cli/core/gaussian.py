"""The conditional of a zero-mean Gaussian, given any subset of its coordinates."""

import torch
from torch import Tensor

_CELLS = 2**22
"""Matrix cells solved at once."""


def conditional_mean(covariance: Tensor, values: Tensor, known: Tensor) -> Tensor:
    """E[x | x_o] = S_.o S_oo^-1 x_o, with (d, d), (n, d) and the (n, d) mask of o. Known values come back as they are.

    It equals the system with S's unknown rows and columns replaced by the identity's, so all patterns solve together.
    """
    means = []
    rows = max(1, _CELLS // covariance.numel())
    for given, mask in zip(values.split(rows), known.split(rows), strict=True):
        identity = torch.eye(len(covariance), dtype=covariance.dtype, device=covariance.device)
        system = torch.where(mask[:, :, None] & mask[:, None, :], covariance, identity)
        weights = torch.linalg.solve(system, torch.where(mask, given, 0))
        means.append(torch.where(mask, given, weights @ covariance))
    return torch.cat(means)
