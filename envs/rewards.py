"""The `reward` option that every env takes: weights for its terms, or a function of them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from numbers import Real

import numpy as np

from envs.buffers import Buffers
from envs.checks import check_known
from envs.errors import SparringError

MAX_REWARD = float(np.finfo(np.float32).max)
RewardFunction = Callable[[dict[str, float]], float]
RewardOption = Mapping[str, float] | RewardFunction | None


class Reward:
    """How a step's terms become its reward."""

    def __init__(self, defaults: Mapping[str, float], option: RewardOption) -> None:
        self.defaults, self.weights = defaults, dict(defaults)
        self.function = option if callable(option) else None
        if option is None or callable(option):
            return
        if not isinstance(option, Mapping):
            example = next(iter(defaults))
            raise SparringError(
                f"reward is {option!r}. Give weights by term, as {{{example!r}: 2.0}} or "
                f"--env-arg 'reward={{{example}=2.0}}', or a function of the terms."
            )
        check_known("reward term", option, defaults)
        for term, weight in option.items():
            self.weights[term] = _finite(weight, f"The weight of the reward term {term}")

    def pay(self, terms: Sequence[float]) -> float:
        """The reward for one seat's terms, in the order of `weights`."""
        if self.function is None:
            return sum(map(operator.mul, self.weights.values(), terms))
        reward = self.function(dict(zip(self.weights, map(float, terms), strict=True)))
        return _finite(reward, "The reward function's result")

    def apply_function(self, buffers: Buffers, where: np.ndarray | None) -> None:
        """Overwrites the weighted sums of the slots just stepped, if the user gave a function."""
        if self.function is None:
            return
        for slot in range(len(buffers.rewards)) if where is None else np.flatnonzero(where):
            for seat, terms in enumerate(buffers.reward_terms[slot].tolist()):
                buffers.rewards[slot, seat] = self.pay(terms)


def _finite(value: object, name: str) -> float:
    if isinstance(value, Real | np.bool_) and abs(number := float(value)) <= MAX_REWARD:
        return number
    raise SparringError(f"{name} is {value!r}. Make it a finite number.")
