"""The posterior state encoder: a normalising flow with a Gaussian latent, which fills in what is not known yet."""

import numpy as np
import torch
from torch import Tensor, nn

from ras_cli.core.descent import descend
from ras_cli.core.networks import perceptron

_COUPLINGS = 4
_HIDDEN = 32
_RANK = 12
_LEAST_NOISE = 0.01
"""Keeps the latent covariance well conditioned where one result is computed from others."""
_BATCH = 256


class Latent(nn.Module):
    """N(0, W W' + diag(noise)) with W of low rank.

    By Woodbury's identity, conditioning on any set of coordinates is then one solve of that rank, so neither the
    number of columns nor the number of patterns of gaps slows scoring down.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.loadings = nn.Parameter(torch.zeros(width, min(width, _RANK)))
        self.log_noise = nn.Parameter(torch.zeros(width))

    @property
    def noise(self) -> Tensor:
        return self.log_noise.exp() + _LEAST_NOISE

    @torch.no_grad()
    def start_from(self, covariance: Tensor) -> None:
        """Take the principal components of a (width, width) covariance."""
        variances, axes = torch.linalg.eigh(covariance)
        rank = self.loadings.shape[1]
        self.loadings.copy_(axes[:, -rank:] * (0.9 * variances[-rank:].clamp(min=_LEAST_NOISE)).sqrt())
        self.log_noise.copy_((covariance.diagonal() - self.loadings.square().sum(1)).clamp(min=_LEAST_NOISE).log())

    def _factors(self, z: Tensor, known: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The posterior mean and precision of u in z = W u + noise, and the noise's precision (zero where unknown)."""
        loadings = self.loadings.to(z.dtype)
        rank = loadings.shape[1]
        weight = known / self.noise.to(z.dtype)
        outer = (loadings[:, :, None] * loadings[:, None, :]).flatten(1)
        precision = (weight @ outer).view(-1, rank, rank) + torch.eye(rank, device=z.device)
        return torch.linalg.solve(precision, (weight * z) @ loadings), precision, weight

    def conditional_mean(self, z: Tensor, known: Tensor) -> Tensor:
        """E[z_m | z_o] = S_mo S_oo^-1 z_o, for (n, width) and its mask. Only the unknown coordinates are meaningful."""
        factors, _, _ = self._factors(z.double(), known)  # in single precision, rounding would vary with the batch
        return factors.float() @ self.loadings.T

    def surprise(self, z: Tensor, known: Tensor) -> Tensor:
        """(n,) minus the log density of the known coordinates, up to a constant."""
        factors, precision, weight = self._factors(z, known)
        distance = (weight * (z - factors @ self.loadings.T).square()).sum(1) + factors.square().sum(1)
        return (distance + precision.logdet() - torch.where(known, weight, 1).log().sum(1)) / 2


class Imputer(nn.Module):
    """Affine couplings on alternating halves of the columns, with no permutation between them.

    A coupling reads only known coordinates. So for every pattern of gaps the flow is invertible, leaves known values
    as they are, and gives an exact likelihood, which is what lets it train on a table with gaps.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        halves = (width + 1) // 2, width // 2
        turns = [halves, halves[::-1]] * (_COUPLINGS // 2) if width > 1 else []
        self.couplings = nn.ModuleList(perceptron(2 * read, _HIDDEN, _HIDDEN, 2 * moved) for read, moved in turns)
        self.latent = Latent(width)

    def _flow(self, x: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
        """(n, width) each: the latent z, and the diagonal of dz/dx."""
        z, masks = list(x.tensor_split(2, dim=1)), known.float().tensor_split(2, dim=1)
        slope = [torch.ones_like(half) for half in z]
        for layer, coupling in enumerate(self.couplings):
            read, moved = layer % 2, 1 - layer % 2
            stretch, shift = coupling(torch.cat([z[read] * masks[read], masks[read]], dim=1)).chunk(2, dim=1)
            stretch = 1 + stretch.contiguous().tanh() / 4
            z[moved], slope[moved] = z[moved] * stretch + shift, slope[moved] * stretch
        return torch.cat(z, dim=1), torch.cat(slope, dim=1)

    def _estimate(self, x: Tensor, z: Tensor, slope: Tensor, known: Tensor) -> Tensor:
        """The latent's conditional mean, taken back through the flow, which is affine in each unknown coordinate."""
        return x + (self.latent.conditional_mean(z, known) - z) / slope

    def forward(self, scaled: Tensor) -> Tensor:
        """(n, width) with NaN for the unknown -> the same with each NaN replaced by the flow's estimate."""
        known, x = ~scaled.isnan(), scaled.nan_to_num()
        return torch.where(known, x, self._estimate(x, *self._flow(x, known), known))

    def start_from(self, recorded: Tensor) -> None:
        """Begin as the Gaussian with the pairwise covariances of (n, width) rows with gaps."""
        known, x = (~recorded.isnan()).float(), recorded.nan_to_num()
        self.latent.start_from(x.T @ x / (known.T @ known + 1))

    def fit(self, shown: Tensor, recorded: Tensor, steps: int, rate: float, rng: np.random.Generator) -> None:
        """Raise the likelihood of what is shown, and lower the squared error on what was recorded but is hidden.

        Both are (n, width), with NaN for what is hidden and for a gap in the record.
        """

        def loss() -> Tensor:
            rows = torch.as_tensor(rng.integers(len(recorded), size=_BATCH), device=recorded.device)
            known, x, truth = ~shown[rows].isnan(), shown[rows].nan_to_num(), recorded[rows]
            z, slope = self._flow(x, known)
            surprise = self.latent.surprise(z, known) - (slope.log() * known).sum(1)
            error = (self._estimate(x, z, slope, known) - truth.nan_to_num()).square() * ~(known | truth.isnan())
            return (0.1 * surprise + error.sum(1)).mean()

        descend(self, loss, steps, rate)
