"""Follow-up over time (RAS): the neural CDE, the policy and their training."""

import torch

from ras_cli.core.predictor import Weights
from ras_cli.core.sensing.policy import SensingPolicy
from ras_cli.core.sensing.predictor import CdePredictor
from ras_cli.core.sensing.train_policy import fit_policy
from ras_cli.core.sensing.train_predictor import fit_predictor
from ras_cli.spec.task import Task, Terms

__all__ = ["fit_policy", "fit_predictor", "load_policy", "load_predictor"]


def load_predictor(task: Task, weights: Weights, device: torch.device) -> CdePredictor:
    predictor = CdePredictor(task)
    predictor.load_state_dict(weights)
    return predictor.requires_grad_(False).to(device)


def load_policy(task: Task, terms: Terms, weights: Weights, device: torch.device) -> SensingPolicy:
    policy = SensingPolicy(task)
    policy.load_state_dict(weights)
    return policy.requires_grad_(False).to(device)
