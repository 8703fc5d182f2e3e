import numpy as np
import pytest
import torch
from torch.distributions import MultivariateNormal

from ras_cli.core.networks import seeded
from ras_cli.core.panels.imputer import Imputer, Latent

COVARIANCE = torch.tensor([[1.0, 0.8, 0.3], [0.8, 1.0, 0.5], [0.3, 0.5, 1.0]])
NAN = float("nan")


def trained(rows, gaps):
    rng = np.random.default_rng(0)
    recorded = torch.tensor(np.where(rng.random(rows.shape) < gaps, np.nan, rows), dtype=torch.float32)
    with seeded(0):
        imputer = Imputer(rows.shape[1])
    imputer.start_from(recorded)
    imputer.fit(
        recorded.where(torch.from_numpy(rng.random(rows.shape) < 0.6), NAN), recorded, steps=200, rate=0.01, rng=rng
    )
    return imputer.requires_grad_(False)


@pytest.mark.parametrize("gaps", [0, 0.4])
def test_gaussian_rows_get_their_conditional_mean(gaps):
    imputer = trained(np.random.default_rng(1).multivariate_normal(np.zeros(3), COVARIANCE.numpy(), 20_000), gaps)
    given = torch.tensor([[1.0, NAN, NAN], [NAN, -1.0, 1.0], [NAN, NAN, NAN]])
    # In the second row, [0.8, 0.3] @ inv([[1, 0.5], [0.5, 1]]) @ [-1, 1] = -1.
    expected = torch.tensor([[1.0, 0.8, 0.3], [-1.0, -1.0, 1.0], [0.0, 0.0, 0.0]])
    imputed = imputer(given)
    torch.testing.assert_close(imputed, expected, atol=0.1, rtol=0)
    assert torch.equal(imputed[~given.isnan()], given[~given.isnan()])


def test_the_flow_learns_a_curve_that_no_gaussian_has():
    x, noise = np.random.default_rng(1).normal(size=(2, 10_000))
    imputer = trained(np.column_stack([x, (x**2 - 1) / 1.5 + noise / 10]), gaps=0.2)
    imputed = imputer(torch.tensor([[-1.5, NAN], [0.0, NAN], [1.5, NAN]]))[:, 1]
    assert imputed.tolist() == pytest.approx([0.83, -0.67, 0.83], abs=0.2)


def test_the_latent_density_is_that_of_the_known_coordinates():
    latent = Latent(3).requires_grad_(False)
    latent.start_from(COVARIANCE)
    z, known = torch.tensor([[0.5, 9.0, -1.0]]), torch.tensor([True, False, True])
    covariance = latent.loadings @ latent.loadings.T + latent.noise.diag()
    marginal = MultivariateNormal(torch.zeros(2), covariance[known][:, known])
    surprise = latent.surprise(z, known[None]).item() + np.log(2 * np.pi)
    assert surprise == pytest.approx(-marginal.log_prob(z[0, known]).item(), abs=1e-4)
