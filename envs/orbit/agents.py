"""The `search` agent: lookahead on top of a policy."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from _sparring_native import most_budget
from _sparring_native.orbit import env as native

from envs.agents.exported import ExportedPolicy, Uniforms
from envs.agents.policies import ExportBot
from envs.agents.search import TreeSearchBot
from envs.batch import Batch
from envs.errors import SparringError, unknown, whole_number
from envs.orbit import ENV_IDS
from envs.orbit.deployed.player import LOOKAHEADS, REWARD_WEIGHTS, VALUES, Search, SearchPlayer
from envs.orbit.deployed.session import Session
from envs.orbit.kaggle import DUEL, games_of, has_own_actions, unwrapped
from envs.orbit.players import by_players, is_wide, load_policy
from envs.search import Settings
from envs.search.rollouts import ROLLOUTS

Result = TypeVar("Result")

MAX_DEPTH = 500
#: The rollouts under way in a batch of few slots, which share each call of the network.
WALKS = 64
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


def reward_of(policy: ExportedPolicy) -> dict[str, float]:
    """The weights that its critic was trained with. A reward function counts as the usual ones."""
    reward = policy.meta["options"].get("reward")
    given = reward if isinstance(reward, Mapping) else {}
    return {term: float(given.get(term, usual)) for term, usual in REWARD_WEIGHTS.items()}


class SearchBot(TreeSearchBot):
    """The tree search under the options that a Kaggle submission takes too."""

    policy: ExportBot

    def __init__(self, env_id: str, policy: Any = "pretrained", **options: Any) -> None:
        self.chosen = checked_search(**options)
        super().__init__(env_id, load_policy(str(policy), env_id))
        self.env_id, self.env_options = env_id, {}

    def check(self, batch: Batch) -> None:
        games = games_of(batch, self.name)
        if not has_own_actions(batch):
            raise SparringError(f"search plays {DUEL}'s own actions. Leave out action_processor.")
        if self.policy.layout_in(games) is None:
            super().check(games)

    def settings(self, batch: Batch) -> Settings:
        """As `orbit_search` has them, in native/orbit/library/search.cpp."""
        settings = ROLLOUTS | self.chosen.settings
        return Settings(
            simulations=settings.pop("budget"),
            walks=min(max(WALKS // batch.slots, 1), settings["considered"]),
            reward=reward_of(self.policy.policy),
            options=native.Lookahead(*self.chosen.models),
            **settings,
        )

    def _actions(
        self, batch: Batch, slots: np.ndarray, seats: np.ndarray, rng: Uniforms
    ) -> np.ndarray:
        games, seats = unwrapped(batch, slots, seats)
        layout = self.policy.layout_in(games)
        if self.chosen.seconds is None and layout is None:
            return super()._actions(games, slots, seats, rng)
        # Each decision has its own clock, or a layout that the env's own search does not have.
        player, actions, configuration = self._one_by_one, [], {"episodeSteps": games.max_turns + 1}
        for slot, seat in zip(slots.tolist(), seats.tolist(), strict=True):
            observation = games.game(slot).observation() | {"player": seat}
            player.session.read(observation, configuration, games.spec.seats)
            actions.append(player.action(observation))
        return layout.translate(slots, seats, np.stack(actions)) if layout else np.stack(actions)

    def to_kaggle_agent(self, seed: int | None = None) -> SearchPlayer:
        return self._player(by_players(self.policy.policy), on_the_clock=True)

    @cached_property
    def _one_by_one(self) -> SearchPlayer:
        return self._player(dict.fromkeys(ENV_IDS, self.policy.policy), on_the_clock=False)

    def _player(self, policies: Mapping[int, ExportedPolicy], on_the_clock: bool) -> SearchPlayer:
        networks = {players: each.model for players, each in policies.items()}
        rewards = {players: reward_of(each) for players, each in policies.items()}
        session = Session(wide=is_wide(self.policy.spec))
        return SearchPlayer(session, networks, self.chosen, on_the_clock, rewards)


AGENTS = {"search": takes_search_options(SearchBot)}
