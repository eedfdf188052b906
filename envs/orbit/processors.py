"""A user's own observations or actions, in place of the env's. Each call covers many seats."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from gymnasium import spaces

from envs.batch import Batch, Options, Seeds, Where, Wrapper
from envs.buffers import OBSERVATIONS, Buffers
from envs.checks import cast_exactly, checked_actions, chosen_slots
from envs.copying import other_env
from envs.errors import SparringError, unknown
from envs.masks import FIRST_HAND_OVER, is_hand_over, is_legal, read_actions, split_mask
from envs.orbit import schema
from envs.orbit.game import Game
from envs.orbit.picture import Launch
from envs.spec import OBSERVATION, pack_masks

#: From `decode_observation`, with a row for each seat.
Seen = dict[str, np.ndarray]


@runtime_checkable
class ObservationProcessor(Protocol):
    space: spaces.Box

    def observe(self, seen: Seen) -> np.ndarray:
        """Observations [N, *space.shape]."""


@runtime_checkable
class ActionProcessor(Protocol):
    space: spaces.Discrete | spaces.MultiDiscrete

    def masks(self, seen: Seen) -> np.ndarray:
        """Booleans [N, bits]: each component's legal values, one component after another."""

    def orders(self, actions: np.ndarray, seen: Seen) -> np.ndarray:
        """The env's own actions [N, 44], for actions [N, *space.shape]."""


class Processed(Wrapper):
    """An Orbit Wars batch seen through processors, which built-in agents bypass by a hand-over."""

    #: An `OrbitBatch`, whose module imports this one.
    inner: Any

    def __init__(
        self,
        inner: Batch,
        observer: ObservationProcessor | None,
        actor: ActionProcessor | None,
    ) -> None:
        super().__init__(inner)
        self._observer, self._actor, self.seat_moves = observer, actor, inner.seat_moves
        self.max_turns = self.inner.max_turns
        if observer is not None:
            needs = "a Box as `space`, and `observe(seen)`"
            _check("observation", observer, ObservationProcessor, spaces.Box, needs)
            self.spec = replace(self.spec, observation_space=observer.space)
        if actor is not None:
            needs = "a Discrete or MultiDiscrete `space`, `masks(seen)` and `orders(actions, seen)`"
            _check("action", actor, ActionProcessor, spaces.Discrete | spaces.MultiDiscrete, needs)
            self.spec = replace(self.spec, action_space=actor.space)
            if np.any(actor.space.start) or max(self.spec.components) > FIRST_HAND_OVER:
                raise SparringError(
                    f"action_processor has the space {actor.space}. Give it values from 0, and "
                    f"under {FIRST_HAND_OVER:,}."
                )
        self.buffers = Buffers.allocate(self.spec, self.slots)
        self._started = np.zeros(self.slots, np.bool_)

    def reset(self, where: Where = None, seeds: Seeds = None, options: Options = None) -> None:
        where = chosen_slots(self, where)
        self.inner.reset(where, seeds, options)
        self._started |= where
        self._publish(where)

    def step(self, actions: np.ndarray, where: Where = None) -> None:
        where = chosen_slots(self, where)
        actions = checked_actions(self, actions, where, self._started)
        if self._actor is not None:
            actions = self._orders(self._actor, actions, where[:, None])
        self.inner.step(actions, where)
        self._publish(where)

    def agent_actions(self, name: str, where: Where = None) -> np.ndarray:
        if self._actor is None:
            return self.inner.agent_actions(name, where)
        if name not in self.agents:
            raise unknown("built-in agent", name, self.agents)
        actions = np.zeros((self.slots, self.spec.seats, len(self.spec.components)), np.uint16)
        actions[chosen_slots(self, where), :, 0] = FIRST_HAND_OVER + self.agents.index(name)
        return actions

    def game(self, slot: int) -> Game:
        return self.inner.game(slot)

    def action_name(self, slot: int, seat: int, action: Any) -> str:
        return self.inner.action_name(slot, seat, self._inner_action(slot, seat, action))

    def launches(self, slot: int, actions: Mapping[int, np.ndarray]) -> list[Launch]:
        orders = {seat: self._inner_action(slot, seat, each) for seat, each in actions.items()}
        return self.inner.launches(slot, orders)

    def _inner_action(self, slot: int, seat: int, action: Any) -> Any:
        if self._actor is None:
            return action
        actions = np.zeros((self.slots, self.spec.seats, len(self.spec.components)), np.int64)
        actions[slot, seat] = read_actions(self.spec, action, ())
        rows = np.zeros(actions.shape[:2], np.bool_)
        rows[slot, seat] = True
        return self._orders(self._actor, actions, rows)[slot, seat]

    def choice_name(self, slot: int, seat: int, values: Sequence[int]) -> str:
        if self._actor is None:
            return self.inner.choice_name(slot, seat, values)
        return super().choice_name(slot, seat, values)

    def check_resampling(self) -> None:
        self.inner.check_resampling()

    def forest(self, settings: Any, guided: bool) -> Any:
        raise SparringError("The search cannot call processors. Use the env without them.")

    def blank(self, slots: int) -> Self:
        twin = copy.copy(self)
        twin.inner = inner = self.inner.blank(slots)
        twin.slots, twin.seat_moves = inner.slots, inner.seat_moves
        twin.buffers, twin._started = Buffers.allocate(self.spec, slots), np.zeros(slots, np.bool_)
        return twin

    def copy_slots(
        self, source: Batch, slots: np.ndarray, seat: Any = None, seeds: Seeds = None
    ) -> None:
        if not isinstance(source, Processed):
            raise other_env()
        self.inner.copy_slots(source.inner, slots, seat, seeds)
        self._started = self.inner.buffers.acting.any(axis=1) | self.inner.buffers.ended
        self._publish(self._started & (np.asarray(slots) >= 0))

    def get_state(self) -> bytes | None:
        return self.inner.get_state()

    def set_state(self, state: bytes) -> None:
        self.inner.set_state(state)
        self._started = self.inner.buffers.acting.any(axis=1) | self.inner.buffers.ended
        self._publish(self._started)

    def _orders(self, actor: ActionProcessor, actions: np.ndarray, asked: np.ndarray) -> np.ndarray:
        inner = self.inner.buffers
        orders = np.zeros((*actions.shape[:2], schema.PLANETS), np.int64)
        handed_over = is_hand_over(self.spec, actions)
        orders[handed_over, 0] = actions[handed_over, 0]
        rows = inner.acting & asked & ~handed_over
        if not rows.any():
            return orders
        own = actions[rows].astype(np.int64).reshape(-1, *actor.space.shape or ())
        seen = schema.decode_observation(inner.observations[OBSERVATION][rows])
        orders[rows] = _result(actor.orders, (len(own), schema.PLANETS), "iu", own, seen)
        if not is_legal(self.inner.spec, inner.masks[rows], orders[rows]).all():
            raise SparringError(
                "The action processor's orders() gave an illegal order. Give each planet 0, or the "
                "`order` of one of its rows in seen['choices']."
            )
        return orders

    def _publish(self, where: np.ndarray) -> None:
        if not where.any():
            return
        inner, seats = self.inner.buffers, self.spec.seats
        results = {name: array[where] for name, array in inner.arrays().items()}
        observations = results[OBSERVATIONS + OBSERVATION].reshape(-1, *self.inner.spec.shape)
        seen, count = schema.decode_observation(observations), len(observations)
        if self._observer is not None:
            shape = self._observer.space.shape
            own = _result(self._observer.observe, (count, *shape), "biuf", seen)
            dtype = self.buffers.observations[OBSERVATION].dtype
            own = cast_exactly("The observation processor's result", own, dtype)
            results[OBSERVATIONS + OBSERVATION] = own.reshape(-1, seats, *shape)
        if self._actor is not None:
            masks = _result(self._actor.masks, (count, self.spec.mask_bits), "biu", seen) != 0
            if not all(part.any(axis=1).all() for part in split_mask(self.spec, masks)):
                raise SparringError(
                    "The action processor's masks() left a component with no legal value. Always "
                    "allow one, such as holding."
                )
            results["masks"] = pack_masks(masks).reshape(-1, seats, self.spec.mask_bytes)
        for name, array in self.buffers.arrays().items():
            array[where] = results[name]


def _check(kind: str, processor: Any, protocol: type, space: Any, needs: str) -> None:
    is_instance = isinstance(processor, protocol) and not isinstance(processor, type)
    if not (is_instance and isinstance(processor.space, space)):
        raise SparringError(f"{kind}_processor is {processor!r}. Pass an object with {needs}.")


def _result(
    method: Callable[..., Any], shape: tuple[int, ...], kinds: str, *arguments: Any
) -> np.ndarray:
    name = f"The processor's {getattr(method, '__name__', 'method')}()"
    array = np.asarray(method(*arguments))
    if array.shape != shape or array.dtype.kind not in kinds:
        wanted = "numbers" if "f" in kinds else "whole numbers"
        raise SparringError(
            f"{name} returned {array.dtype}{list(array.shape)}. Return {wanted} of shape {shape}."
        )
    return array
