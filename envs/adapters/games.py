"""Gymnasium, AEC and parallel envs behind one small interface, with seats by number."""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from envs.adapters.wrapped import under_wrappers
from envs.batch import View
from envs.errors import SparringError, one_line
from envs.seeds import RANGE_BITS
from envs.spec import ACTION_MASK, DEFAULT_MAX_DECISIONS, Spec
from envs.stored import MAX_NUMBER
from envs.translation import translate_seats

RETURNS = {
    "reset": ("observation", "info"),
    "step": ("observation", "reward", "terminated", "truncated", "info"),
}
#: What an env must set before its first reset.
DECLARED = (
    *("observation_space", "action_space"),
    *("observation_spaces", "action_spaces", "possible_agents"),
)
UNITS = r"(?:step|cycle|(?<!re)turn|move|round|tick|frame|time|iter|decision)s?"
#: The names under which envs and wrappers keep their own limit on an episode's steps, such as
#: `max_cycles`, `turn_limit`, `steps_per_episode`, `episode_length` and `horizon`.
STEP_LIMIT = re.compile(
    rf"max\w*{UNITS}|{UNITS}_?(max|limit|cap|per_?(episode|game))|(episode|game|ep)_?(len|{UNITS})"
    r"|horizon|truncate_?a|^_*(limit|max_t|max_?len\w*|n(um)?_?steps)$",
    re.IGNORECASE,
)
#: With the range's two bits, a seed fits a C int, which is all that many envs take.
NARROW_RANGE_BITS = 29
#: Returns this close are equal, since float32 rewards add up differently in another order.
RETURN_TOLERANCE = 1e-6


def narrow_seed(seed: int) -> int:
    """A seed that any env takes. Small seeds stay as they are, and the ranges stay disjoint."""
    return seed >> RANGE_BITS << NARROW_RANGE_BITS | seed % (1 << NARROW_RANGE_BITS)


def declared_limits(env: Any) -> list[int]:
    """The limits on steps that an env and its wrappers declare. One holds the next as `env`."""
    limits, layers = [], [env, env.unwrapped]
    for layer in layers:
        held = getattr(layer, "__dict__", {}).get("env")
        if held is not None and all(held is not other for other in layers):
            layers.append(held)
        for name in filter(STEP_LIMIT.search, dir(layer)):
            # It may be a property that cannot be read before the first reset.
            with suppress(Exception):
                limit = getattr(layer, name)
                if isinstance(limit, Real) and 1 < float(limit) < MAX_NUMBER:
                    limits.append(math.ceil(float(limit)))
    return limits


def stated_outcome(info: Mapping[str, Any]) -> int | None:
    """The result that an episode's last `info` gives, if it gives one."""
    if "is_success" in info:
        return 1 if info["is_success"] else -1
    outcome = info.get("outcome")
    if isinstance(outcome, Real) and not isinstance(outcome, bool) and outcome in (1, -1, 0):
        return int(float(outcome))
    return None


@dataclass
class Position:
    """What one reset or step gave, by seat."""

    #: The env's own observation, and its mask if it has one.
    seen: dict[int, tuple[Any, Any]] = field(default_factory=dict)
    acting: list[int] = field(default_factory=list)
    rewards: dict[int, float] = field(default_factory=dict)
    terminated: bool = False
    truncated: bool = False
    outcomes: dict[int, int] = field(default_factory=dict)
    #: Once the episode has ended: the seats that were terminated, and not truncated.
    out_of_game: Collection[int] = ()
    #: Each `info` that the step gave: its seat, and whether it is that seat's last.
    infos: list[tuple[int, Any, bool]] = field(default_factory=list)


class Adapter(ABC):
    name: str
    #: By agent: its observation space and its action space.
    spaces: Mapping[Any, tuple[gym.Space, gym.Space]]

    def __init__(self, env: Any, seats: int) -> None:
        self.env, self.seats = env, seats
        #: One of our own envs, if that is what the user's env wraps.
        self.view = self._find_view()
        self._restarts_games = False

    def _find_view(self) -> View | None:
        """It may be under wrappers, or be the one env that the user's own class holds."""
        if isinstance(base := self.env.unwrapped, View):
            return base
        held = (getattr(each, "unwrapped", None) for each in getattr(base, "__dict__", {}).values())
        views = {each for each in held if isinstance(each, View)}
        batch = next(iter(views)).batch if len(views) == 1 else None
        return views.pop() if batch and (batch.slots, batch.spec.seats) == (1, self.seats) else None

    def spec(self, max_decisions: int | None, keeps_game: bool = True) -> Spec:
        spec = translate_seats(
            self.spaces,
            seats=self.seats,
            max_decisions=max_decisions or max([DEFAULT_MAX_DECISIONS, *self.step_limits()]),
        )
        return under_wrappers(spec, self.view.game_spec() if self.view else None, keeps_game)

    def step_limits(self) -> list[int]:
        own = [] if self.view is None else [self.view.batch.spec.max_decisions]
        return own + declared_limits(self.env)

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> Position:
        if self.view is None:
            return self._reset(None if seed is None else narrow_seed(seed), options)
        # The wrappers get a narrow seed, and the game under them is still that of the whole one.
        self.view.full_seeds = {} if seed is None else {narrow_seed(seed): seed}
        position = self._reset(next(iter(self.view.full_seeds), None), options)
        self.view.full_seeds = {}
        old_view, self.view = self.view, self._find_view() or self.view
        passed_seed, passed_options = self.view.last_reset
        # A wrapper that makes a new env, or adds its own seed or options, starts a new game.
        self._restarts_games |= self.view is not old_view or bool(passed_options and not options)
        self._restarts_games |= seed is None and passed_seed is not None
        return position

    def game_goes_on(self) -> bool:
        """Once an episode has ended: whether the next one belongs to the same game."""
        if self.view is None or self._restarts_games:
            return False
        inner = self.view.batch.buffers
        return bool(inner.ended[0] and not inner.game_over[0])

    @abstractmethod
    def _reset(self, seed: int | None, options: dict[str, Any] | None) -> Position: ...

    @abstractmethod
    def step(self, actions: dict[int, Any], last: bool) -> Position:
        """With `last`, the episode may be truncated after it, so every seat must be observed."""

    def truncate(self, position: Position) -> None:
        """Ends the episode at our own cap on decisions."""
        position.truncated = True

    def out_of_game(self) -> tuple[int, ...]:
        """The seats that have been terminated, while others may play on."""
        return ()

    def observations(self, position: Position) -> list[tuple[int, Any]]:
        """What each seat that is still in the game sees now."""
        return [(seat, position.seen[seat][0]) for seat in position.acting]

    @abstractmethod
    def resample(
        self, method: Callable[..., Any], seat: int, rng: np.random.Generator
    ) -> Position | None:
        """Calls the env's `resample_hidden`. Returns the position, if other seats act in it too."""

    @abstractmethod
    def present(self, observation: Any, mask: Any) -> Position:
        """For an env that its user steps: the position in which a bot has been called."""

    def _stated_outcome(self, seat: int, info: Any) -> int | None:
        """The result that the env itself gives a seat that has finished, if it gives one."""
        if (outcome := stated_outcome(info or {})) is not None:
            return outcome
        if self.view is not None and self.view.batch.spec.seats == self.seats:
            return int(self.view.batch.buffers.outcomes[0, seat])
        return None


class GymnasiumAdapter(Adapter):
    def __init__(self, env: gym.Env) -> None:
        super().__init__(env, seats=1)
        self.name = env.spec.id if env.spec else type(env.unwrapped).__name__
        self.spaces = {None: (env.observation_space, env.action_space)}
        masked = env.has_wrapper_attr("action_masks")
        #: The env's method that gives its mask, if it has one.
        self.action_masks = env.get_wrapper_attr("action_masks") if masked else None
        #: Whether that is the method of one of our envs, which no wrapper has replaced.
        self.has_games_mask = self.view is not None and self.action_masks == getattr(
            self.view, "action_masks", None
        )

    def _reset(self, seed: int | None, options: dict[str, Any] | None) -> Position:
        if seed is not None:
            # Some envs draw their states from their spaces.
            self.env.observation_space.seed(seed)
            self.env.action_space.seed(seed)
        observation, info = returned(self.env.reset(seed=seed, options=options), "reset")
        return Position({0: self._see(observation, info)}, [0])

    def step(self, actions: dict[int, Any], last: bool) -> Position:
        return self.read_step(self.env.step(actions[0]))

    def resample(self, method: Callable[..., Any], seat: int, rng: np.random.Generator) -> None:
        method(rng)

    def present(self, observation: Any, mask: Any) -> Position:
        return Position(
            {0: self._see(observation, None) if mask is None else (observation, mask)}, [0]
        )

    def read_step(self, result: Any) -> Position:
        observation, reward, terminated, truncated, info = returned(result, "step")
        seen = (observation, None) if terminated else self._see(observation, info)
        position = Position({0: seen}, [0], {0: _number(reward)}, bool(terminated), bool(truncated))
        position.infos = [(0, info, bool(terminated or truncated))]
        if terminated or truncated:
            position.outcomes[0] = self._stated_outcome(0, info) or 0
        return position

    def _see(self, observation: Any, info: Any) -> tuple[Any, Any]:
        if self.action_masks is not None:
            return observation, self.action_masks()
        return observation, find_mask(observation, info)


class PettingZooAdapter(Adapter):
    def __init__(self, env: Any) -> None:
        self.names = list(env.possible_agents)
        super().__init__(env, len(self.names))
        self.name = getattr(env, "metadata", {}).get("name", type(env.unwrapped).__name__)
        if not self.names:
            raise SparringError(f"{self.name} has no possible_agents. List them in its __init__.")
        self.seat_of = {name: seat for seat, name in enumerate(self.names)}
        self.spaces = {
            name: (env.observation_space(name), env.action_space(name)) for name in self.names
        }
        self._start_counting()

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> Position:
        self._start_counting()
        return super().reset(seed, options)

    def _start_counting(self) -> None:
        self._returns = [0.0] * self.seats
        #: For each seat that has left the game, its `_stated_outcome`.
        self._left: dict[int, int | None] = {}
        self._terminated: set[int] = set()

    def truncate(self, position: Position) -> None:
        for name in self.env.agents:
            if self.seat_of[name] not in self._left:
                self._leave(name, None, terminated=False)
        self._end(position, terminated=False)

    def out_of_game(self) -> tuple[int, ...]:
        return tuple(self._terminated)

    def _pay(self, position: Position, rewards: Mapping[Any, Any]) -> None:
        for seat, reward in self._by_seat(rewards).items():
            position.rewards[seat] = _number(reward)
            self._returns[seat] += position.rewards[seat]

    def _leave(self, name: Any, info: Any, terminated: Any) -> None:
        self._left[self.seat_of[name]] = self._stated_outcome(self.seat_of[name], info)
        if terminated:
            self._terminated.add(self.seat_of[name])

    def _end(self, position: Position, terminated: bool) -> None:
        position.terminated, position.truncated = terminated, not terminated
        position.outcomes = rank_seats(self._left, self._returns)
        position.out_of_game = self._terminated

    def _by_seat(self, by_name: Mapping[Any, Any]) -> dict[int, Any]:
        return {self.seat_of[name]: by_name[name] for name in by_name if name in self.seat_of}


def rank_seats(stated: Mapping[int, int | None], returns: list[float]) -> dict[int, int]:
    """The outcome of each seat that played. One that states none is ranked by its return.

    It wins if its return is the highest and another seat did worse. So equal returns, as in a
    cooperative game or a game for one, name no winner.
    """
    outcomes = {seat: outcome for seat, outcome in stated.items() if outcome is not None}
    others = [seat for seat in stated if seat not in outcomes]
    if 1 in outcomes.values():
        return outcomes | dict.fromkeys(others, -1)
    best = max((returns[seat] for seat in others), default=0.0)
    tolerance = {"rel_tol": RETURN_TOLERANCE, "abs_tol": RETURN_TOLERANCE}
    leaders = [seat for seat in others if math.isclose(returns[seat], best, **tolerance)]
    is_decided = len(leaders) < len(others) or -1 in outcomes.values()
    return outcomes | {seat: (1 if seat in leaders else -1) * is_decided for seat in others}


class AECAdapter(PettingZooAdapter):
    def _reset(self, seed: int | None, options: dict[str, Any] | None) -> Position:
        self.env.reset(seed=seed, options=options)
        return self._advance(Position(), last=False)

    def step(self, actions: dict[int, Any], last: bool) -> Position:
        (action,) = actions.values()
        self.env.step(action)
        self._pay(position := Position(), self.env.rewards)
        return self._advance(position, last)

    def observations(self, position: Position) -> list[tuple[int, Any]]:
        seats = {self.seat_of[name]: name for name in self.env.agents}
        return [(seat, self.env.observe(seats[seat])) for seat in seats if seat not in self._left]

    def resample(self, method: Callable[..., Any], seat: int, rng: np.random.Generator) -> None:
        method(self.names[seat], rng)

    def present(self, observation: Any, mask: Any) -> Position:
        env, name = self.env, self.env.agent_selection
        if not env.agents or env.terminations[name] or env.truncations[name]:
            raise SparringError(f"{name} has left the game, and has no move. Step it with None.")
        own, found = self._see(name)
        return Position(
            {self.seat_of[name]: (own, found if mask is None else mask)}, [self.seat_of[name]]
        )

    def _advance(self, position: Position, last: bool) -> Position:
        """Steps past the seats that have left, as the AEC API asks, to the next that can act."""
        env = self.env
        while True:
            names, terminations, truncations = env.agents, env.terminations, env.truncations
            left = [name for name in names if terminations[name] or truncations[name]]
            for name in left:
                if self.seat_of[name] not in self._left:
                    position.infos.append((self.seat_of[name], env.infos.get(name), True))
                self._leave(name, env.infos.get(name), terminations[name])
            for name in names if last else left:
                # An env may hand every seat the same array, filled anew.
                position.seen[self.seat_of[name]] = deepcopy(env.observe(name)), None
            if len(left) == len(names):
                self._end(position, all(terminations[name] for name in left))
                return position
            if (name := env.agent_selection) not in left:
                position.seen[self.seat_of[name]] = self._see(name)
                position.acting = [self.seat_of[name]]
                position.infos.append((self.seat_of[name], env.infos.get(name), False))
                return position
            env.step(None)

    def _see(self, name: Any) -> tuple[Any, Any]:
        observation = self.env.observe(name)
        if (mask := find_mask(observation, self.env.infos.get(name))) is None:
            owners = (env for env in (self.env, self.env.unwrapped) if hasattr(env, "action_masks"))
            mask = next((env.action_masks() for env in owners), None)
        return observation, mask


class ParallelAdapter(PettingZooAdapter):
    def _reset(self, seed: int | None, options: dict[str, Any] | None) -> Position:
        return self._position(*returned(self.env.reset(seed=seed, options=options), "reset"))

    def step(self, actions: dict[int, Any], last: bool) -> Position:
        by_name = {self.names[seat]: action for seat, action in actions.items()}
        observations, rewards, terminations, truncations, infos = returned(
            self.env.step(by_name), "step"
        )
        self._pay(position := self._position(observations, infos), rewards)
        left = [name for name in by_name if terminations.get(name) or truncations.get(name)]
        for name in left:
            self._leave(name, infos.get(name), terminations.get(name))
        position.infos = [(self.seat_of[name], infos.get(name), name in left) for name in by_name]
        position.acting = [seat for seat in position.acting if self.names[seat] not in left]
        if not position.acting:
            self._end(position, all(terminations.get(name) for name in left))
        return position

    def resample(self, method: Callable[..., Any], seat: int, rng: np.random.Generator) -> Position:
        result = method(self.names[seat], rng)
        if not (isinstance(result, tuple) and [*map(type, result)] == [dict, dict]):
            raise SparringError(
                f"{self.name}'s resample_hidden returned {result!r:.60}. In a parallel env it must "
                "return the new (observations, infos), as reset does."
            )
        position = self._position(*result)
        position.acting = [seat for seat in position.acting if seat not in self._left]
        return position

    def present(self, observation: Any, mask: Any) -> Position:
        raise SparringError(
            "A bot that is called with one agent's observation cannot search a parallel env. Play "
            "it with evaluation.evaluate."
        )

    def _position(self, observations: Mapping[Any, Any], infos: Mapping[Any, Any]) -> Position:
        seen = {name: (own, find_mask(own, infos.get(name))) for name, own in observations.items()}
        return Position(self._by_seat(seen), [self.seat_of[name] for name in self.env.agents])


def adapt(env: object) -> Adapter:
    try:
        if isinstance(env, gym.Env):
            return GymnasiumAdapter(env)
        from pettingzoo import AECEnv, ParallelEnv

        if isinstance(env, AECEnv | ParallelEnv):
            return AECAdapter(env) if isinstance(env, AECEnv) else ParallelAdapter(env)
    except AttributeError as error:
        if error.name not in DECLARED:
            raise
        raise SparringError(
            f"{type(env).__name__} does not declare its spaces or agents ({one_line(error)}). "
            "Set them in its __init__."
        ) from error
    if isinstance(env, VectorEnv):
        env.close()
        raise SparringError("The env is a vector env, which steps its own envs. Leave out workers.")
    raise SparringError(
        f"The env builder returned a {type(env).__name__}. It must return a Gymnasium env or "
        "vector env, or a PettingZoo AEC or parallel env."
    )


def find_mask(*holders: Any) -> Any:
    """The mask in the first of an observation and an `info` that has one, or None."""
    for holder in holders:
        if type(holder) is not np.ndarray and isinstance(holder, Mapping):
            for key in (ACTION_MASK, "action_masks"):
                if key in holder:
                    return holder[key]
    return None


def _number(reward: Any) -> float:
    if isinstance(reward, (float, int)):
        return reward
    array = np.asarray(reward)
    if array.size != 1 or array.dtype.kind not in "biuf":
        raise SparringError(f"The reward is {reward!r:.60}. Make it one number.")
    return float(array.item())


def returned(result: Any, method: str) -> Any:
    names = RETURNS[method]
    fits = isinstance(result, (tuple, list)) and len(result) == len(names)
    if not (fits and (result[-1] is None or isinstance(result[-1], (dict, Mapping)))):
        raise SparringError(
            f"The env's {method} did not return ({', '.join(names)}). Update it from the older API."
        )
    return result
