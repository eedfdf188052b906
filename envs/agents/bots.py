"""Agents that can also be called on one observation, as `bot(observation, mask=None)`."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, Protocol, runtime_checkable

import numpy as np
from gymnasium import spaces

from envs.adapters.games import find_mask
from envs.agents.names import match_env, matches_of
from envs.agents.protocol import Decisions, name_of
from envs.agents.streams import FLOAT_BITS, RowRandom
from envs.batch import Batch
from envs.errors import SparringError, unknown
from envs.masks import (
    first_action,
    is_legal,
    legal_row,
    read_actions,
    sample_actions,
    split_mask,
)
from envs.spec import Spec, pack_masks, unpack_masks
from envs.translation import Translation, translate_spaces

RANDOM, NOOP, HEURISTIC = "random", "noop", "heuristic"


class Bot(ABC):
    name: str
    #: The Gymnasium env that it was loaded for, if any. It gives the mask when a call has none.
    env: Any = None
    #: For a model: the id and options of the env that it was trained on, where it names them.
    env_id: str | None = None
    env_options: Mapping[str, Any] = MappingProxyType({})
    #: Env options that this bot needs. The arena sets them, overriding the user's.
    needs_options: Mapping[str, Any] = MappingProxyType({})
    #: Whether it was trained on an env without an id, so that the user must supply the env.
    needs_env = False
    #: Set on a name that was loaded with no env, and so is the default env's agent of that name.
    #: It takes an env id and a batch or None, and loads that env's.
    load_for: Callable[[str, Batch | None], Bot] | None = None
    #: False where it runs a user's code, so that the arena checks its actions.
    follows_mask = True

    @abstractmethod
    def choose(self, decisions: Decisions) -> np.ndarray:
        """A legal action for each row, as [row, component]."""

    @abstractmethod
    def __call__(self, observation: Any, mask: Any = None) -> Any:
        """An action for the env's own observation."""

    def check(self, batch: Batch) -> None:  # noqa: B027 - some bots can play anything
        """Raises unless this bot can play `batch`."""

    def reset(self) -> None:  # noqa: B027 - most bots remember nothing
        """Call it when an episode starts, before calling the bot on its first observation."""

    def to_kaggle_agent(self, seed: int | None = None) -> Callable[..., Any]:
        """The function `(observation, configuration) -> action` that Kaggle's engine calls.

        `seed` is for a bot that makes random choices.
        """
        env_id = match_env(self.env_id)
        if self.load_for is not None:
            return self.load_for(env_id, None).to_kaggle_agent(seed)
        return matches_of(env_id).kaggle_agent(self, seed)

    def _env_batch(self) -> Batch:
        """For a call of an agent that reads the game itself, and not the observation."""
        if self.env is None:
            raise SparringError(
                f"The {self.name} agent reads the game itself, so it needs the env. "
                f"Load it with load_agent({self.name!r}, env=env)."
            )
        batch = self.env.unwrapped.batch
        if not batch.buffers.acting[0, 0]:
            raise SparringError(f"The {self.name} agent has no move to make. Reset the env.")
        return batch

    def _find_mask(self, observation: Any, mask: Any) -> Any:
        if mask is None:
            mask = find_mask(observation)
        if mask is None and self.env is not None and self.env.has_wrapper_attr("action_masks"):
            mask = self.env.get_wrapper_attr("action_masks")()
        return mask

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


class RandomBot(Bot):
    """Picks each component evenly among its legal values."""

    name = RANDOM

    def __init__(self, seed: int | None = None) -> None:
        self._rng = np.random.default_rng(seed)

    def choose(self, decisions: Decisions) -> np.ndarray:
        spec = decisions.batch.spec
        if RANDOM in decisions.batch.agents:
            return BuiltInBot(RANDOM).choose(decisions)
        uniforms = decisions.rng.random((len(decisions.slots), spec.action_width))
        return sample_actions(spec, decisions.masks, uniforms)

    def __call__(self, observation: Any, mask: Any = None) -> Any:
        mask = self._find_mask(observation, mask)
        if self.env is not None:
            space = self.env.action_space
        elif mask is None:
            raise SparringError("The random agent needs a mask. Call bot(observation, mask).")
        elif isinstance(mask, tuple) and np.ndim(mask[0]):
            space = spaces.MultiDiscrete([len(part) for part in mask])
        else:
            space = spaces.Discrete(np.size(mask))
        spec = translate_spaces(spaces.Discrete(1), space)
        translation = Translation.of(spec)
        legal = legal_row(spec, translation.flat_mask(mask))
        if not all(part.any() for part in split_mask(spec, legal)):
            raise SparringError(
                "The action mask is empty. Call the bot only when its seat can act."
            )
        uniforms = self._rng.random((1, spec.action_width))
        return translation.own_action(sample_actions(spec, pack_masks(legal), uniforms)[0])


class BuiltInBot(Bot):
    """One of a batch's own agents. It reads the game itself, and not the observation."""

    def __init__(self, name: str) -> None:
        self.name = name

    def check(self, batch: Batch) -> None:
        if self.name not in batch.agents:
            raise unknown("agent", self.name, dict.fromkeys((RANDOM, *batch.agents)))

    def actions(self, batch: Batch, where: np.ndarray | None) -> np.ndarray:
        return batch.agent_actions(self.name, where)

    def choose(self, decisions: Decisions) -> np.ndarray:
        where = np.zeros(decisions.batch.slots, np.bool_)
        where[decisions.slots] = True
        return self.actions(decisions.batch, where)[decisions.slots, decisions.seats]

    def __call__(self, observation: Any, mask: Any = None) -> Any:
        batch = self._env_batch()
        return Translation.of(batch.spec).own_action(self.actions(batch, None)[0, 0])


class NoopBot(Bot):
    """Always plays the env's first action, which in a real-time game is to wait."""

    name = NOOP

    def choose(self, decisions: Decisions) -> np.ndarray:
        spec = decisions.batch.spec
        actions = np.tile(first_action(spec), (len(decisions.slots), 1))
        if not is_legal(spec, decisions.masks, actions).all():
            raise SparringError(
                "The noop agent plays the env's first action, and the mask forbids that here. "
                "Use random, or a function."
            )
        return actions

    def __call__(self, observation: Any, mask: Any = None) -> Any:
        if self.env is None:
            return 0
        spec = translate_spaces(spaces.Discrete(1), self.env.action_space)
        return Translation.of(spec).own_action(first_action(spec))


class FunctionBot(Bot):
    """A user's `function(observation, mask) -> action`, in the env's own spaces.

    A function of one argument gets the observation alone.
    """

    follows_mask = False
    #: The spec that it last played, and that one's translation.
    _spec: Spec | None = None
    _translation: Translation

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.name = function, name_of(function)
        self.takes_mask = _takes_two(function)

    def choose(self, decisions: Decisions) -> np.ndarray:
        spec = decisions.batch.spec
        return self.act_on(spec, decisions.observations, decisions.masks, decisions.rng)

    def act_on(
        self, spec: Spec, observations: Mapping[str, np.ndarray], packed: np.ndarray, rng: RowRandom
    ) -> np.ndarray:
        """`choose`, for rows that need no batch."""
        if self._spec is not spec:
            self._spec, self._translation = spec, Translation.of(spec)
        whole, arrays = self._translation, observations.items()
        # int8, so that a mask can go straight to `Space.sample`.
        masks = unpack_masks(packed, spec.flat_mask_bits).view(np.int8)
        actions = np.zeros((len(masks), spec.action_width), spec.action_dtype)
        is_single = whole.is_plain and spec.action_width == 1
        first = whole.action_starts[0] if is_single else 0
        numbers = range(first, first + spec.components[0] if is_single else 0)
        for row, mask in enumerate(masks):
            fields = {name: array[row] for name, array in arrays}
            translation = whole.of_fields(fields)
            observation = translation.own_observation(spec, fields, mask)
            action = self(observation, translation.own_mask(spec, mask))
            # The usual answer, a whole number of a Discrete space, needs no arrays.
            if type(action) in (int, np.int64) and (number := int(action)) in numbers:
                actions[row] = number - first
                continue
            try:
                actions[row] = read_actions(spec, translation.components(action), ())
            except SparringError as error:
                raise SparringError(f"The function {self.name} gave {action!r}. {error}") from None
        return actions

    def __call__(self, observation: Any, mask: Any = None) -> Any:
        if not self.takes_mask:
            return self.function(observation)
        return self.function(observation, self._find_mask(observation, mask))


def _takes_two(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(None, None)
    except TypeError:
        return False
    except ValueError:  # Compiled code may have no signature.
        pass
    return True


@runtime_checkable
class Script(Protocol):
    def act(self, observation: Any, mask: Any, rng: np.random.Generator, /) -> Any:
        """An action in the env's own space."""


class ScriptBot(FunctionBot):
    """A user's `Script`. In a batch, its generator is seeded from the game that it is playing."""

    def __init__(self, script: Script) -> None:
        super().__init__(self._act)
        self.name, self._script, self._rng = type(script).__name__, script, np.random.default_rng()

    def _act(self, observation: Any, mask: Any) -> Any:
        return self._script.act(observation, mask, self._rng)

    def act_on(
        self, spec: Spec, observations: Mapping[str, np.ndarray], packed: np.ndarray, rng: RowRandom
    ) -> np.ndarray:
        actions = []
        for row, uniform in enumerate(rng.random(len(packed))):
            self._rng = np.random.default_rng(int(uniform * 2**FLOAT_BITS))
            seen = {name: array[[row]] for name, array in observations.items()}
            actions.append(super().act_on(spec, seen, packed[[row]], rng))
        return np.concatenate(actions)
