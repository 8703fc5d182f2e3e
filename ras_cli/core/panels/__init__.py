"""One-visit diagnosis by SM-DDPO (Yu et al., 2023): an imputer, a classifier, and a selector of the next test."""

from ras_cli.core.panels.predictor import fit_predictor, load_predictor
from ras_cli.core.panels.selector import load_policy
from ras_cli.core.panels.training import fit_policy

__all__ = ["fit_policy", "fit_predictor", "load_policy", "load_predictor"]
