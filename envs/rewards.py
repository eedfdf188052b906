"""The `reward` option that every env takes: weights for its terms, or a function of them."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from envs.batch import Batch, Where
from envs.checks import check_known
from envs.errors import SparringError, unknown
from envs.spec import OBSERVATION

MAX_REWARD = float(np.finfo(np.float32).max)
#: Among the terms that a function of observations gets: the reward that the env would pay.
DEFAULT = "default"
#: Of one seat's terms, or of the terms and the observations before and after, for many seats.
RewardFunction = Callable[..., Any]
#: By `Spec.fields`: [row, ...], with a row for each seat of some slots.
Seen = dict[str, np.ndarray]
RewardOption = Mapping[str, float] | RewardFunction | None


class Reward:
    """How a step's terms become its reward."""

    def __init__(self, defaults: Mapping[str, float], option: RewardOption) -> None:
        self.defaults, self.weights = defaults, dict(defaults)
        self.function = option if callable(option) else None
        self.sees = sees_observations(option)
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
        self.check_searchable()
        reward = self.function(dict(zip(self.weights, map(float, terms), strict=True)))
        return _finite(reward, "The reward function's result")

    def check_searchable(self) -> None:
        if self.sees:
            raise SparringError(
                "A search sees only a move's terms, so it cannot pay a reward function of "
                "observations. Use weights or a function of the terms, or PPO with no search."
            )

    def look(self, batch: Batch, where: Where) -> Seen | None:
        """Before a step: what `apply_function` will need of the position."""
        return _seen(batch, where, copy=True) if self.sees else None

    def apply_function(self, batch: Batch, where: Where, before: Seen | None) -> None:
        """Overwrites the weighted sums of the slots just stepped, if the user gave a function."""
        if self.function is None:
            return
        out = batch.buffers
        if before is not None:
            chosen = slice(None) if where is None else where
            paid = self._pay_all(batch, where, before)
            out.rewards[chosen] = paid.reshape(-1, batch.spec.seats)
            return
        for slot in range(batch.slots) if where is None else np.flatnonzero(where):
            for seat, terms in enumerate(out.reward_terms[slot].tolist()):
                out.rewards[slot, seat] = self.pay(terms)

    def _pay_all(self, batch: Batch, where: Where, before: Seen) -> np.ndarray:
        assert self.function is not None
        default = _rows(batch.buffers.rewards, where, copy=True)
        if not len(default):
            return default
        columns = _rows(batch.buffers.reward_terms, where, copy=True).T
        terms = Named({DEFAULT: default} | dict(zip(self.weights, columns, strict=True)))
        after = _seen(batch, where, copy=False)
        result = self.function(terms, _named(batch, before), _named(batch, after))
        paid = np.asarray(result)
        if paid.shape != default.shape or paid.dtype.kind not in "biuf":
            raise SparringError(
                f"The reward function returned {paid.dtype} of shape {paid.shape}. Return a number "
                f"for each row of its arguments, in shape {default.shape}."
            )
        if not (fits := np.abs(paid.astype(float)) <= MAX_REWARD).all():
            _finite(paid[~fits][0].item(), "The reward function's result")
        return paid


class Named(Mapping[str, Any]):
    """Nested dicts and record arrays. A leaf is read as floats, so no difference can wrap round."""

    def __init__(self, parts: Any) -> None:
        self._parts = parts
        self._names = parts if isinstance(parts, Mapping) else parts.dtype.fields

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise unknown("name in a reward function", name, self._names)
        part = self._parts[name]
        if isinstance(part, Mapping) or part.dtype.names:
            return Named(part)
        return part.astype(np.result_type(part.dtype, np.float32))

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"Named({', '.join(self)})"


def sees_observations(function: object) -> bool:
    """Whether it is a reward function of `(terms, before, after)`."""
    try:
        signature = inspect.signature(function)  # type: ignore[arg-type]
        signature.bind(None, None, None)
    except (TypeError, ValueError):
        return False
    try:
        signature.bind(None)
    except TypeError:
        return True
    return False


def _rows(array: np.ndarray, where: Where, copy: bool) -> np.ndarray:
    """[slot, seat, ...] as [row, ...]."""
    if where is not None and not where.all():
        array = array[where]
    elif copy:
        array = array.copy()
    return array.reshape(len(array) * array.shape[1], *array.shape[2:])


def _seen(batch: Batch, where: Where, copy: bool) -> Seen:
    return {name: _rows(own, where, copy) for name, own in batch.buffers.observations.items()}


def _named(batch: Batch, seen: Seen) -> Named:
    return Named(batch.named(seen[OBSERVATION] if batch.spec.shape else seen))


def _finite(value: object, name: str) -> float:
    if isinstance(value, Real | np.bool_) and abs(number := float(value)) <= MAX_REWARD:
        return number
    raise SparringError(f"{name} is {value!r}. Make it a finite number.")
