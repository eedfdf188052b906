"""The agent `search`: the tree search, guided by a policy or by random playouts."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from envs.adapters.live import LiveBatch
from envs.agents.bots import Bot
from envs.agents.exported import Uniforms
from envs.agents.policies import ExportBot
from envs.agents.protocol import Decisions
from envs.agents.streams import FLOAT_BITS
from envs.batch import SEARCH, Batch, Seeds, View
from envs.checks import check_known
from envs.errors import SparringError
from envs.native import checked_budget
from envs.search import Found, Search, Settings, settings_for
from envs.search.search import searched_rows
from envs.search.settings import NAMES, defaults_for
from envs.translation import Translation

#: What may follow the name, beside `policy`.
OPTIONS = ("budget", *(name for name in NAMES if name not in ("simulations", "reward", "options")))
#: For a policy that does not record its own: the trainer's default, and SB3's.
USUAL_DISCOUNT = 0.99
#: PPO's policies are sure of themselves: a move at one in a billion would never be tried.
EVEN_SHARE = 0.25
#: One game asks about several leaves at once, but seldom enough to learn from the answers.
SIMULATIONS_PER_WALK, MAX_WALKS = 16, 32
#: A larger budget starts with more of the root's moves, or it could never find an unlikely one.
SIMULATIONS_PER_MOVE = 32
#: The batches for which one bot keeps trees. A fork shares its opponent with the original.
MAX_BATCHES = 4


class TreeSearchBot(Bot):
    """`options` are those of `Settings`, with `budget` for the simulations."""

    name = SEARCH
    #: Whether it keeps its trees by default. An env's opponent does not, since a saved env must
    #: carry on exactly.
    keeps_trees = True

    def __init__(self, env_id: str, policy: Bot | None, **options: Any) -> None:
        check_known("search option", options, ("policy", *OPTIONS, "options"))
        if "budget" in options:
            options["simulations"] = checked_budget(options.pop("budget"))
        Settings(**options)
        if not isinstance(policy, ExportBot | None):
            raise SparringError(
                f"The search needs a policy's scores and values, and {policy.name} has none. Pass "
                "a run, an export or pretrained as the policy."
            )
        self.policy, self.options, self._game = policy, options, env_id
        if policy is not None:
            policy.policy.refuse_memory("The search")
            self.env_id, self.env_options = policy.env_id, policy.env_options
            self.needs_env = policy.needs_env
        self.rng = np.random.default_rng()
        self._searches: dict[Batch, Search] = {}
        #: By seat: its last search in a batch of one slot, and its row there.
        self._latest: dict[int, tuple[Found, int]] = {}

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: own for name, own in vars(self).items() if name != "_live"}
        return kept | {"_searches": {}, "_latest": {}}

    def check(self, batch: Batch) -> None:
        if self.policy is not None:
            self.policy.check_spaces(batch)
        self._search_of(batch.searched)

    def settings(self, batch: Batch) -> Settings:
        env = batch.made_from[0] if batch.made_from else self._game
        if self.policy is None:
            return settings_for(env, batch, guided=False, **self.options)
        own = defaults_for(env, batch)
        budget = (own | self.options).get("simulations", Settings.simulations)
        walks = min(max(budget // SIMULATIONS_PER_WALK, 1), MAX_WALKS)
        usual: dict[str, Any] = {"keep": self.keeps_trees, "walks": walks}
        usual |= {"discount": USUAL_DISCOUNT, "even_share": EVEN_SHARE}
        considered = max(budget // SIMULATIONS_PER_MOVE, Settings.considered)
        usual |= {"considered": considered, "max_moves": max(considered, Settings.max_moves)}
        chosen = {name: value for name, value in usual.items() if name not in own}
        chosen |= _critics_units(self.policy, batch, has_spread="spread" in own)
        return settings_for(env, batch, **chosen | self.options)

    def search(
        self, batch: Batch, slots: np.ndarray, seats: np.ndarray, seeds: Seeds = None
    ) -> Found:
        """What the search finds for these acting seats: each move's value, and the main line."""
        evaluate = None if self.policy is None else self.policy.policy.score_leaves
        slots, seats = searched_rows(batch, slots, seats)
        return self._search_of(batch.searched).run(slots, seats, evaluate, seeds)

    def choose(self, decisions: Decisions) -> np.ndarray:
        return self._actions(decisions.batch, decisions.slots, decisions.seats, decisions.rng)

    def take_latest(self, seat: int) -> tuple[Found, int] | None:
        """Once: what it found for the move that it has just chosen. A forced move has nothing."""
        return self._latest.pop(seat, None)

    def __call__(self, observation: Any, mask: Any = None) -> Any:
        view = None if self.env is None else self.env.unwrapped
        if view is not None and not isinstance(view, View):
            batch: Batch = self._live
            seat = self._live.look(observation, mask)
        elif view is not None and view.batch.spec.seats > 1:
            batch, seat = view.batch, self.env.possible_agents.index(self.env.agent_selection)
        else:
            batch, seat = self._env_batch(), 0
        action = self._actions(batch, np.zeros(1, np.int64), np.array([seat]), self.rng)[0]
        if isinstance(batch, LiveBatch):
            batch.expect(action)
        return Translation.of(batch.spec).own_action(action)

    @cached_property
    def _live(self) -> LiveBatch:
        """A user's own env, which they step themselves."""
        self.check(batch := LiveBatch(self.env))
        return batch

    def _actions(
        self, batch: Batch, slots: np.ndarray, seats: np.ndarray, rng: Uniforms
    ) -> np.ndarray:
        # With no noise, the same view gives the same move.
        seeds = np.zeros(len(slots), np.uint64)
        if self.options.get("noise"):
            seeds[:] = rng.random((len(slots),)) * 2**FLOAT_BITS
        # A wrapper shows an episode that ended with no decision as one forced move.
        live = batch.searched.buffers.acting[slots, batch.searched_seats(slots, seats)]
        actions = np.zeros((len(slots), len(batch.spec.components)), batch.spec.action_dtype)
        found = self.search(batch, slots[live], seats[live], seeds[live])
        actions[live] = found.actions
        if batch.slots == 1:
            self._latest = {seat: (found, row) for row, seat in enumerate(seats[live].tolist())}
        return actions

    def _search_of(self, batch: Batch) -> Search:
        if (search := self._searches.pop(batch, None)) is None:
            search = Search(batch, self.settings(batch))
            search.prepare(guided=self.policy is not None)
        self._searches[batch] = search
        if len(self._searches) > MAX_BATCHES:
            del self._searches[next(iter(self._searches))]
        return search


def _critics_units(policy: ExportBot, batch: Batch, has_spread: bool) -> dict[str, Any]:
    """The search adds rewards to the critic's values, so it pays them as its training did."""
    returns, reward = policy.policy.meta.get("returns") or {}, policy.env_options.get("reward")
    if batch.forest_key is None:
        reward = None
    elif not isinstance(reward, Mapping | None):
        # A model stores no code, so the function has to come with the env.
        reward = batch.made_from and batch.made_from[1].get("reward")
        if not callable(reward):
            raise SparringError(
                f"{policy.name} was trained with a reward function, and the search must pay the "
                "same rewards. Give that function as the env's option reward."
            )
    units: dict[str, Any] = {"reward": reward or {}}
    if returns.get("discount") is not None:
        units["discount"] = returns["discount"]
    if returns and (reward or not has_spread):
        units["spread"] = 2 * returns["deviation"]
    return units
