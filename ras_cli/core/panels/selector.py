"""The panel selector: given the posterior state and a level, the next test or the decision to stop."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ras_cli.core.follow import to_tensor
from ras_cli.core.networks import perceptron, tensors_of
from ras_cli.core.panels.predictor import PanelPredictor, load_predictor, posterior_width
from ras_cli.core.predictor import Weights
from ras_cli.core.strategy import Order, Situation, Strategy
from ras_cli.spec.task import Task, Terms

HIDDEN = 64
KNOTS = np.linspace(0, 1, 7)
"""The levels at which the selector keeps an alert threshold; it interpolates between them."""
_CAUTION = (0.7, 1.0), (0.0, 6.0)
"""Levels, and the margin that stopping takes at each. A further test overturns a fairly clear answer too seldom for the
selector to learn it, so the top of the front is reached by this rule."""
_TUNED = "tuned."


def logit(risk: NDArray[np.floating]) -> NDArray[np.float64]:
    risk = np.clip(risk.astype(np.float64), 1e-5, 1 - 1e-5)
    return np.log(risk / (1 - risk))


def order_of(actions: NDArray[np.int64], tests: int) -> Order:
    """Action i buys test i, and the last action stops."""
    return Order(actions[:, None] == np.arange(tests), np.zeros(len(actions)))


class Selector(nn.Module):
    """One actor for the whole front.

    It does not choose the diagnosis: on stopping, the best one is the alert class where risk >= 1 / (1 + lambda).
    """

    boundaries: Tensor
    """(knots,) the logit of that threshold, as training found it."""
    prior: Tensor
    """(tests + 1,) the logits from which training starts, and around which it explores."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.tests, self.posterior, self._alert = len(task.tests), posterior_width(task), task.target.alert
        self.inputs = self.posterior + self.tests + 5
        self.actor = perceptron(self.inputs, HIDDEN, HIDDEN, self.tests + 1)
        self.register_buffer("boundaries", torch.zeros(len(KNOTS)))
        self.register_buffer("prior", torch.zeros(self.tests + 1))

    def boundary(self, levels: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.interp(levels, KNOTS, self.boundaries.cpu().numpy())

    def margin(self, situation: Situation, levels: NDArray[np.float64]) -> NDArray[np.float64]:
        """(patients,) how far the risk is over the threshold, in log-odds."""
        return logit(situation.probabilities[:, self._alert]) - self.boundary(levels)

    def observe(self, situation: Situation, levels: NDArray[np.float64]) -> Tensor:
        """(patients, inputs) the posterior state, the tests still open, the level, and how clear the answer is."""
        margin = self.margin(situation, levels)
        clarity = margin / 3, np.tanh(margin / 2), 2 / np.cosh(margin / 2) - 1, 2 / np.cosh(margin) - 1
        rest = to_tensor(np.column_stack([situation.allowed, 12 * levels - 6, *clarity]), situation.state.device)
        return torch.cat([situation.state[:, : self.posterior], rest], dim=1)

    def forward(self, observed: Tensor) -> Tensor:
        """(patients, inputs) -> (patients, tests + 1) log probabilities, none of it on a test that is closed."""
        allowed = nn.functional.pad(observed[:, self.posterior : self.posterior + self.tests], (0, 1), value=1)
        return (self.actor(observed) + self.prior).masked_fill(allowed == 0, -1e9).log_softmax(1)


@dataclass(frozen=True)
class PanelPolicy:
    selector: Selector
    predictor: PanelPredictor | None = None
    """The imputer and classifier as end-to-end training left them; None where they stayed as pretrained."""

    def at(self, levels: NDArray[np.float64]) -> Strategy:
        @torch.no_grad()
        def likeliest(situation: Situation) -> Order:
            level = levels[situation.point]
            choices = self.selector(self.selector.observe(situation, level)).cpu().numpy()
            doubtful = np.abs(self.selector.margin(situation, level)) < np.interp(level, *_CAUTION)
            choices[doubtful & situation.allowed.any(axis=1), -1] = -np.inf
            return order_of(choices.argmax(axis=1), self.selector.tests)

        return likeliest

    def export(self) -> Weights:
        tuned = {} if self.predictor is None else self.predictor.export()
        return tensors_of(self.selector) | {_TUNED + name: tensor for name, tensor in tuned.items()}


def load_policy(task: Task, terms: Terms, weights: Weights, device: torch.device) -> PanelPolicy:
    selector = Selector(task)
    selector.load_state_dict({name: tensor for name, tensor in weights.items() if not name.startswith(_TUNED)})
    tuned = {name.removeprefix(_TUNED): tensor for name, tensor in weights.items() if name.startswith(_TUNED)}
    return PanelPolicy(selector.to(device), load_predictor(task, tuned, device) if tuned else None)
