"""Opponents drawn by weight, one for each game: `starter:1,random:0.5,self:1.5`."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from envs.agents.places import locate
from envs.agents.protocol import Agent, Decisions, name_of, sees_forced_moves
from envs.errors import SparringError

#: In training: the policy itself, and its past snapshots.
SELF = "self"
EXAMPLE = "starter:1,random:0.5"
#: Words that Python reads as numbers.
NOT_WEIGHTS = ("nan", "inf", "infinity")


def read_mix(opponent: Any) -> list[tuple[Any, float]]:
    """Each agent with its weight. An object, or a path that exists, is always a single agent."""
    # Unlike Path.exists, this never raises.
    if not isinstance(opponent, str) or os.path.exists(locate(opponent)):  # noqa: PTH110
        return [(opponent, 1.0)]
    weights: dict[str, float] = {}
    for part in opponent.split(","):
        name, weight = _read_part(part.strip(), opponent)
        weights[name] = weights.get(name, 0.0) + weight
    if not 0 < sum(weights.values()) < math.inf:
        raise SparringError(
            f"The weights in {opponent!r} add up to 0 or infinity. Write {EXAMPLE}."
        )
    return [(name, weight) for name, weight in weights.items() if weight]


def _read_part(part: str, mix: str) -> tuple[str, float]:
    name, colon, tail = part.rpartition(":")
    # A colon before a slash belongs to a Windows drive, as in C:/runs.
    is_path = "/" in tail or "\\" in tail
    if not colon or is_path or (":" not in name and is_function_name(part.partition("+")[0])):
        name, tail = part, "1"
    try:
        weight = float(tail)
    except ValueError:
        weight = math.nan
    if not name.strip():
        raise SparringError(f"An agent is missing from the opponent {mix!r}. Write {EXAMPLE}.")
    if not 0 <= weight < math.inf:
        raise SparringError(
            f"The opponent {name} has the weight {tail!r}. Use a number of 0 or more: {EXAMPLE}. "
            "A function is written as my_module:my_bot."
        )
    return name.strip(), weight


def is_function_name(text: str) -> bool:
    """Whether it is written as `module:function`."""
    module, _, function = text.partition(":")
    words = *module.split("."), *function.split(".")
    return all(map(str.isidentifier, words)) and function.lower() not in NOT_WEIGHTS


def write_mix(members: Sequence[tuple[Any, float]]) -> str:
    if len(members) == 1:
        return name_of(members[0][0])
    return ",".join(f"{name_of(member)}:{weight:g}" for member, weight in members)


class Caller:
    """The member of a mix that leaves its seats to the batch's caller: see `envs.self_play`."""

    name = SELF

    def choose(self, decisions: Decisions) -> np.ndarray:
        raise SparringError("Only a SelfPlay batch can seat its own caller. Use open_batch.")


class Itself:
    """As the opponent of an evaluation: the agent that is evaluated plays the other seats too."""

    name = SELF
    #: `evaluation.arena.play_games` sets it.
    agent: Agent | None = None

    def choose(self, decisions: Decisions) -> np.ndarray:
        if self.agent is None:
            raise SparringError("Only training and evaluate have the opponent self. Name another.")
        return self.agent.choose(decisions)


class Mix:
    """The opponents of one batch. One member plays all the other seats of a game."""

    def __init__(self, members: Sequence[Any], weights: Sequence[float]) -> None:
        self.members = list(members)
        #: The weights may change at any time, and apply to the games that start afterwards.
        self.weights = np.array(weights, np.float64)
        #: By slot: the member that is playing.
        self.drawn = np.zeros(0, np.int64)
        self._results = np.zeros((len(self.members), 3), np.int64)

    @property
    def name(self) -> str:
        return write_mix(list(zip(self.members, self.weights.tolist(), strict=True)))

    @property
    def sees_forced_moves(self) -> np.ndarray | bool:
        """By slot, unless no member does."""
        members = [*map(sees_forced_moves, self.members)]
        return any(members) and np.array(members)[self.drawn]

    def seat(self, slots: int, load: Callable[[Any], Agent]) -> None:
        """Prepares the mix for a batch. `load` turns a member into an agent."""
        self.members = [load(member) for member in self.members]
        self.drawn = np.full(slots, self.weights.argmax())

    def draw(self, slots: np.ndarray, uniforms: np.ndarray) -> None:
        totals = self.weights.cumsum()
        self.drawn[slots] = np.searchsorted(totals / totals[-1], uniforms, side="right")

    def can_play(self, drawn: np.ndarray) -> bool:
        """Whether all these members exist. A league's place for a snapshot may be `is_vacant`."""
        filled = [not getattr(member, "is_vacant", False) for member in self.members]
        return bool(np.isin(drawn, np.flatnonzero(filled)).all())

    def record(self, slots: np.ndarray, outcomes: np.ndarray) -> None:
        np.add.at(self._results, (self.drawn[slots], 1 - np.sign(outcomes)), 1)

    def take_results(self) -> np.ndarray:
        """[member, (won, drawn, lost)]: the caller's games that have ended since the last call."""
        results, self._results = self._results, np.zeros_like(self._results)
        return results

    def choose(self, decisions: Decisions) -> np.ndarray:
        playing = self.drawn[decisions.slots]
        spec = decisions.batch.spec
        actions = np.zeros((len(playing), spec.action_width), float if spec.reals else np.int64)
        for member in np.unique(playing):
            rows = playing == member
            chosen = self.members[member].choose(decisions.select(rows))
            actions[rows] = np.reshape(chosen, (rows.sum(), -1))
        return actions
