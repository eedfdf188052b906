"""The `search` agent: lookahead on top of a policy."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from _sparring_native import most_budget

from envs.agents.protocol import Decisions
from envs.batch import Batch
from envs.errors import SparringError, unknown, whole_number
from envs.orbit.batch import OrbitBatch
from envs.orbit.deployed.player import LOOKAHEADS, VALUES, Search, SearchPlayer
from envs.orbit.deployed.session import Session
from envs.orbit.kaggle import DUEL, GameReader, has_own_actions, load_policy

Result = TypeVar("Result")

MAX_DEPTH = 500
MODELS = ("heuristic", "policy", "greedy", "starter", "noop")
CHOICES: dict[str, Collection[str]] = {
    "lookahead": LOOKAHEADS,
    "value": VALUES,
    "opponent_model": MODELS,
    "own_model": MODELS,
}


def checked_search(**options: Any) -> Search:
    search = Search(**options)
    for name, choices in CHOICES.items():
        if getattr(search, name) not in tuple(choices):
            raise unknown(name, getattr(search, name), choices)
    seconds = 0 if search.seconds is None else search.seconds
    for name, number in (("seconds", seconds), ("trust", search.trust)):
        if not (isinstance(number, int | float) and 0 <= number < math.inf):
            raise SparringError(f"{name} is {number!r}. Use a number of 0 or more.")
    if not (isinstance(search.hesitation, int | float) and 0 <= search.hesitation <= 1):
        raise SparringError(f"hesitation is {search.hesitation!r}. Use a chance from 0 to 1.")
    budget = whole_number("budget", search.budget, 0, most_budget)
    return replace(search, budget=budget, depth=whole_number("depth", search.depth, 1, MAX_DEPTH))


def takes_search_options(function: Callable[..., Result]) -> Callable[..., Result]:
    """Lists the search's options in its signature, so that a misspelt one gets a suggestion."""
    *own, _ = inspect.signature(function).parameters.values()
    parameters = [*own, *inspect.signature(Search).parameters.values()]
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return function


class SearchBot(GameReader):
    """It is given only what Kaggle shows a player, so it cannot know the comets to come."""

    name = "search"

    def __init__(self, env_id: str, policy: Any = "pretrained", **options: Any) -> None:
        self.search, self.env_id = checked_search(**options), env_id
        self.policy = load_policy(str(policy), env_id)
        self._networks = dict.fromkeys((2, 4), self.policy.model)
        self._player = SearchPlayer(Session(), self._networks, self.search, on_the_clock=False)

    def check(self, batch: Batch) -> None:
        super().check(batch)
        if not has_own_actions(batch):
            raise SparringError(f"search plays {DUEL}'s own actions. Leave out action_processor.")

    def action(self, decisions: Decisions, batch: OrbitBatch, slot: int, seat: int) -> np.ndarray:
        observation = batch.game(slot).observation() | {"player": seat}
        configuration = {"episodeSteps": batch.max_turns + 1}
        self._player.session.read(observation, configuration, batch.spec.seats)
        return self._player.action(observation)

    def to_kaggle_agent(self, seed: int | None = None) -> SearchPlayer:
        return SearchPlayer(Session(), self._networks, self.search)


AGENTS = {"search": takes_search_options(SearchBot)}
