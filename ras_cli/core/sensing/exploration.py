"""The policy's sampled form, which training follows, and the likelihood of what then happened."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import logsigmoid

from ras_cli.core.follow import to_tensor
from ras_cli.core.rollout import Rollout
from ras_cli.core.sensing.policy import SensingPolicy
from ras_cli.core.strategy import Order, Situation


@dataclass(frozen=True)
class Odds:
    """A policy's view of some decisions. Tests count only where the visit came."""

    log_probability: Tensor
    """(steps,) of what happened."""
    entropy: Tensor
    """(steps,)"""
    tests: Tensor
    """(tests, steps) the chance of each."""


@dataclass(frozen=True)
class Decisions:
    """Orders as drawn. Masks are (steps, tests) or (steps, waits)."""

    observed: Tensor
    allowed: Tensor
    tests: Tensor
    open_waits: Tensor
    """The waits that had not yet passed."""
    fitting_waits: Tensor
    """Those that would have led to the same: the one drawn if the visit came, or else all that were still ahead."""
    visited: Tensor

    def __getitem__(self, steps: Tensor) -> "Decisions":
        return Decisions(*(part.index_select(0, steps) for part in vars(self).values()))

    def judge(self, policy: SensingPolicy) -> Odds:
        choice = policy(self.observed, self.allowed.T)
        skipped, chance = logsigmoid(-choice.tests), choice.tests.sigmoid()
        real = choice.first_test().logsumexp(dim=0)
        tests = (skipped + self.tests.T * choice.tests).sum(dim=0) - real
        waits = choice.waits.clamp(min=-40).exp()
        wait = ((waits * self.fitting_waits.T).sum(dim=0) / (waits * self.open_waits.T).sum(dim=0)).log()
        entropy = -(skipped + chance * choice.tests).mean(dim=0) - (waits * choice.waits).sum(dim=0) / 2
        return Odds(wait + self.visited * tests, entropy * self.visited, chance * (self.visited / real.exp()))


class Explorer:
    """The strategy that draws its orders, and notes them.

    Deciding again must not make a visit likelier merely by drawing more often, so a wait is drawn from those that have
    not yet passed.
    """

    def __init__(self, policy: SensingPolicy, levels: NDArray[np.float64], rng: np.random.Generator) -> None:
        self._policy, self._levels, self._rng = policy, levels, rng
        self._notes: list[tuple[Tensor, ...]] = []

    def __call__(self, situation: Situation) -> Order:
        policy, device = self._policy, situation.state.device
        observed = policy.observe(situation, self._levels[situation.point])
        allowed = torch.as_tensor(situation.allowed, device=device)
        choice = policy(observed, allowed.T)
        soonest = np.where(situation.now > 0, self._first_after(situation.now - situation.last_visit), 0)
        soonest_slot = torch.as_tensor(soonest, device=device)
        slots = torch.arange(len(policy.grid), device=device)[:, None]
        slot = self._pick(torch.where(slots >= soonest_slot, choice.waits.clamp(min=-40), -torch.inf))
        # Empty visits are ruled out, not penalised: draw which test is the first, then the later ones freely.
        first, places = self._pick(choice.first_test()), torch.arange(len(choice.tests), device=device)[:, None]
        drawn = to_tensor(self._rng.random(choice.tests.shape, np.float32), device) < choice.tests.sigmoid()
        tests = (places == first) | ((places > first) & drawn)
        self._notes.append((observed, allowed, tests.T, soonest_slot, slot))
        return policy.order(tests, slot)

    def _first_after(self, waited: NDArray[np.float64]) -> NDArray[np.int64]:
        return np.searchsorted(self._policy.grid[:-1], waited, "right")

    def _pick(self, logits: Tensor) -> Tensor:
        total = logits.softmax(dim=0).cumsum(dim=0)
        return (total < total[-1] * (1 - to_tensor(self._rng.random(total.shape[1]), total.device))).sum(dim=0)

    def decisions(self, rollout: Rollout) -> Decisions:
        """One for each of the rollout's steps."""
        steps, device = rollout.steps, self._policy.anchors.device
        order = torch.as_tensor(rollout.order, device=device)
        observed, allowed, tests, soonest, slot = (
            torch.cat(p).index_select(0, order) for p in zip(*self._notes, strict=True)
        )
        visited = torch.as_tensor(steps.visited, device=device)
        ahead = torch.as_tensor(self._first_after(steps.until - steps.last_visit), device=device)
        ahead, slots = ahead.clamp(soonest, slot), torch.arange(len(self._policy.grid), device=device)
        fitting = torch.where(visited[:, None], slots == slot[:, None], slots >= ahead[:, None])
        return Decisions(
            observed, allowed, tests.float(), (slots >= soonest[:, None]).float(), fitting.float(), visited.float()
        )
