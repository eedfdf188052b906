"""Gymnasium, AEC and parallel envs behind one small interface, with seats by number."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from envs.errors import SparringError, one_line
from envs.spec import ACTION_MASK

RETURNS = {
    "reset": ("observation", "info"),
    "step": ("observation", "reward", "terminated", "truncated", "info"),
}


@dataclass
class Position:
    """What one reset or step gave, by seat."""

    #: The env's own observation, and its mask if it has one.
    seen: dict[int, tuple[Any, Any]] = field(default_factory=dict)
    acting: list[int] = field(default_factory=list)
    rewards: dict[int, Any] = field(default_factory=dict)
    terminated: bool = False
    truncated: bool = False
    outcomes: dict[int, int] = field(default_factory=dict)


class Game(ABC):
    name: str
    seats: int
    observation_space: gym.Space
    action_space: gym.Space
    #: The env's own cap on steps, where it declares one.
    own_limit = 0

    def __init__(self, env: Any) -> None:
        self.env = env

    @abstractmethod
    def reset(self, seed: int | None, options: dict[str, Any] | None) -> Position: ...

    @abstractmethod
    def step(self, actions: dict[int, Any], last: bool) -> Position:
        """With `last`, the episode is about to be cut short, so every seat must be seen."""


class GymnasiumGame(Game):
    seats = 1

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.name = env.spec.id if env.spec else type(env.unwrapped).__name__
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.own_limit = (env.spec and env.spec.max_episode_steps) or 0
        masked = env.has_wrapper_attr("action_masks")
        self._action_masks = env.get_wrapper_attr("action_masks") if masked else None

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> Position:
        if seed is not None:
            # Some envs draw their states from their spaces.
            self.env.observation_space.seed(seed)
            self.env.action_space.seed(seed)
        observation, info = _returned(self.env.reset(seed=seed, options=options), "reset")
        return Position({0: self._see(observation, info)}, [0])

    def step(self, actions: dict[int, Any], last: bool) -> Position:
        observation, reward, terminated, truncated, info = _returned(
            self.env.step(actions[0]), "step"
        )
        seen = (observation, None) if terminated else self._see(observation, info)
        position = Position({0: seen}, [0], {0: reward}, bool(terminated), bool(truncated))
        if (terminated or truncated) and "is_success" in info:
            position.outcomes[0] = 1 if info["is_success"] else -1
        elif terminated or truncated:
            position.outcomes = stated_outcomes({0: info})
        return position

    def _see(self, observation: Any, info: Any) -> tuple[Any, Any]:
        if self._action_masks is not None:
            return observation, self._action_masks()
        return observation, find_mask(observation, info)


class PettingZooGame(Game):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.name = getattr(env, "metadata", {}).get("name", type(env.unwrapped).__name__)
        self.names = list(env.possible_agents)
        self.seats = len(self.names)
        self.seat_of = {name: seat for seat, name in enumerate(self.names)}
        first = self.names[0]
        self.observation_space = env.observation_space(first)
        self.action_space = env.action_space(first)
        for name in self.names[1:]:
            own = env.observation_space(name), env.action_space(name)
            if own != (self.observation_space, self.action_space):
                raise SparringError(
                    f"In {self.name}, {first} and {name} have different spaces, but one policy "
                    "plays every seat. Pad them to be the same, with SuperSuit for one."
                )
        #: For each seat that has left the game, the reward that it left with.
        self.final_rewards: dict[int, float] = {}
        #: For those of them whose last `info` says how they did.
        self.final_outcomes: dict[int, int] = {}

    def _leave(self, position: Position, seat: int, info: Any) -> None:
        self.final_rewards.setdefault(seat, position.rewards.get(seat, 0))
        self.final_outcomes |= stated_outcomes({seat: info})

    def _end(self, position: Position, terminated: bool) -> None:
        position.terminated, position.truncated = terminated, not terminated
        rewards = self.final_rewards
        if self.final_outcomes.keys() == rewards.keys():
            position.outcomes = self.final_outcomes
        elif terminated and (best := max(rewards.values())) > min(rewards.values()):
            position.outcomes = {seat: 1 if rewards[seat] == best else -1 for seat in rewards}

    def _by_seat(self, by_name: Mapping[Any, Any]) -> dict[int, Any]:
        return {self.seat_of[name]: by_name[name] for name in by_name if name in self.seat_of}


class TurnGame(PettingZooGame):
    def reset(self, seed: int | None, options: dict[str, Any] | None) -> Position:
        self.env.reset(seed=seed, options=options)
        self.final_rewards, self.final_outcomes = {}, {}
        return self._advance(Position(), last=False)

    def step(self, actions: dict[int, Any], last: bool) -> Position:
        (action,) = actions.values()
        self.env.step(action)
        return self._advance(Position(rewards=self._by_seat(self.env.rewards)), last)

    def _advance(self, position: Position, last: bool) -> Position:
        """Steps past the seats that have left, as the AEC API asks, to the next that can act."""
        env = self.env
        while True:
            names, terminations, truncations = env.agents, env.terminations, env.truncations
            left = [name for name in names if terminations[name] or truncations[name]]
            for name in left:
                self._leave(position, self.seat_of[name], env.infos.get(name))
            for name in names if last else left:
                self._see(position, name, masked=False)
            if len(left) == len(names):
                self._end(position, all(terminations[name] for name in left))
                return position
            if (name := env.agent_selection) not in left:
                self._see(position, name, masked=True)
                position.acting = [self.seat_of[name]]
                return position
            env.step(None)

    def _see(self, position: Position, name: Any, masked: bool) -> None:
        observation, mask = self.env.observe(name), None
        if masked:
            mask = find_mask(observation, self.env.infos.get(name))
        if masked and mask is None:
            owners = (env for env in (self.env, self.env.unwrapped) if hasattr(env, "action_masks"))
            mask = next((env.action_masks() for env in owners), None)
        # An env may hand every seat the same array, filled anew.
        position.seen[self.seat_of[name]] = (observation if masked else deepcopy(observation), mask)


class SimultaneousGame(PettingZooGame):
    def reset(self, seed: int | None, options: dict[str, Any] | None) -> Position:
        self.final_rewards, self.final_outcomes = {}, {}
        return self._position(*_returned(self.env.reset(seed=seed, options=options), "reset"))

    def step(self, actions: dict[int, Any], last: bool) -> Position:
        by_name = {self.names[seat]: action for seat, action in actions.items()}
        observations, rewards, terminations, truncations, infos = _returned(
            self.env.step(by_name), "step"
        )
        position = self._position(observations, infos)
        position.rewards = self._by_seat(rewards)
        left = [name for name in by_name if terminations.get(name) or truncations.get(name)]
        for name in left:
            self._leave(position, self.seat_of[name], infos.get(name))
        position.acting = [seat for seat in position.acting if self.names[seat] not in left]
        if not position.acting:
            self._end(position, all(terminations.get(name) for name in left))
        return position

    def _position(self, observations: Mapping[Any, Any], infos: Mapping[Any, Any]) -> Position:
        seen = {name: (own, find_mask(own, infos.get(name))) for name, own in observations.items()}
        return Position(self._by_seat(seen), [self.seat_of[name] for name in self.env.agents])


def _returned(result: Any, method: str) -> Any:
    names = RETURNS[method]
    fits = isinstance(result, tuple | list) and len(result) == len(names)
    if not (fits and isinstance(result[-1], Mapping | None)):
        raise SparringError(
            f"The env's {method} did not return ({', '.join(names)}). Update it from the older API."
        )
    return result


def find_mask(*holders: Any) -> Any:
    """The mask in the first of an observation and an `info` that has one, or None."""
    for holder in holders:
        if isinstance(holder, Mapping):
            for key in (ACTION_MASK, "action_masks"):
                if key in holder:
                    return holder[key]
    return None


def stated_outcomes(infos: Mapping[int, Any]) -> dict[int, int]:
    """By seat, where its last `info` has an `outcome` of 1, -1 or 0."""
    stated = {seat: (info or {}).get("outcome") for seat, info in infos.items()}
    return {
        seat: int(outcome)
        for seat, outcome in stated.items()
        if isinstance(outcome, int | float | np.number)
        and not isinstance(outcome, bool)
        and outcome in (1, -1, 0)
    }


def adapt(env: object) -> Game:
    try:
        return _game_for(env)
    except (AttributeError, LookupError) as error:
        raise SparringError(
            f"{type(env).__name__} does not declare its spaces or agents ({one_line(error)}). "
            "Set them in its __init__."
        ) from error


def _game_for(env: object) -> Game:
    if isinstance(env, gym.Env):
        return GymnasiumGame(env)
    from pettingzoo import AECEnv, ParallelEnv

    if isinstance(env, AECEnv):
        return TurnGame(env)
    if isinstance(env, ParallelEnv):
        return SimultaneousGame(env)
    raise SparringError(
        f"The env builder returned a {type(env).__name__}. It must return one Gymnasium env, or "
        "one PettingZoo AEC or parallel env."
    )
