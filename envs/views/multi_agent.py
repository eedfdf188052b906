"""The PettingZoo parallel and AEC envs, over a batch of one slot with any number of seats."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from envs.batch import Batch
from envs.errors import SparringError
from envs.spec import ACTION_MASK, OBSERVATION, Spec
from envs.translation import pettingzoo_mask
from envs.views.base import OneGameView, flat_masks, observe, render_metadata
from envs.wrappers import without_waits

#: PettingZoo's API tests reset with these. Any other that an env does not know is refused.
API_TEST_OPTIONS = {"options": 1}


def _masked_observation_space(spec: Spec) -> spaces.Dict:
    masks = [spaces.Box(0, 1, (size,), np.int8) for size in spec.components]
    mask = masks[0] if isinstance(spec.action_space, spaces.Discrete) else spaces.Tuple(masks)
    return spaces.Dict({OBSERVATION: deepcopy(spec.observation_space), ACTION_MASK: mask})


class Table(OneGameView):
    """What the two APIs share. Seat `i` is the agent `player_i`.

    An illegal action changes nothing and sets its agent's `info["illegal_action"]`, or raises if
    `strict`.
    """

    def __init__(
        self,
        batch: Batch,
        name: str = "sparring",
        render_mode: str | None = None,
        strict: bool = False,
    ) -> None:
        super().__init__(without_waits(batch), render_mode, strict)
        self.metadata = {"name": name, "is_parallelizable": False} | render_metadata(batch)
        self._seat_of = {f"player_{seat}": seat for seat in range(batch.spec.seats)}
        self.possible_agents = list(self._seat_of)
        self.agents: list[str] = []
        spec = batch.spec
        self.observation_spaces = {name: _masked_observation_space(spec) for name in self._seat_of}
        self.action_spaces = {name: deepcopy(spec.action_space) for name in self._seat_of}

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def _reset(self, seed: int | None, options: dict[str, Any] | None) -> None:
        self._reset_game(seed, None if options == API_TEST_OPTIONS else options)
        self.agents = list(self.possible_agents)

    def _acting(self) -> list[int]:
        return [] if self._out_of_time else np.flatnonzero(self.batch.buffers.acting[0]).tolist()

    def _observe(self, agent: str) -> dict[str, Any]:
        batch, seat = self.batch, self._seat_of[agent]
        mask = pettingzoo_mask(batch.spec, flat_masks(batch, 0, seat))
        return {OBSERVATION: observe(batch, 0, seat), ACTION_MASK: mask}

    def _infos(self) -> dict[str, dict[str, Any]]:
        acting = self._acting()
        return {
            agent: self._info(seat) | {"acting": seat in acting}
            for agent, seat in self._seat_of.items()
        }

    def _results(self) -> tuple[dict[str, float], dict[str, bool], dict[str, bool]]:
        terminated, truncated = self._ending()
        return (
            {agent: self._reward(seat) for agent, seat in self._seat_of.items()},
            dict.fromkeys(self._seat_of, terminated),
            dict.fromkeys(self._seat_of, truncated),
        )


class BatchParallelEnv(Table, ParallelEnv):
    """The action of an agent whose `info["acting"]` is false is ignored, and may be left out."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._reset(seed, options)
        return {agent: self._observe(agent) for agent in self.agents}, self._infos()

    def step(self, actions: dict[str, Any]) -> Any:
        moves = {}
        self._require_live()
        for seat in self._acting():
            agent = self.possible_agents[seat]
            if agent not in actions:
                raise SparringError(f"{agent} must act now, but has no action. Pass one for it.")
            moves[seat] = self._read_move(seat, actions[agent])
        self._play(moves)
        if any(self._ending()):
            self.agents = []
        observations = {agent: self._observe(agent) for agent in self.possible_agents}
        return observations, *self._results(), self._infos()


class BatchAECEnv(Table, AECEnv):
    """Seats that act at once are asked in turn, and none sees another's choice."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._reset(seed, options)
        self._moves: dict[int, np.ndarray | None] = {}
        _, self.terminations, self.truncations = self._results()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict(self.rewards)
        self._skip_agent_selection = None
        self.infos = self._infos()
        self._select()

    def observe(self, agent: str) -> dict[str, Any]:
        self._require_started("observe")
        return self._observe(agent)

    def step(self, action: Any) -> None:
        if not self.agents:
            self._require_live()
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        seat = self._seat_of[agent]
        self._moves[seat] = self._read_move(seat, action)
        self._cumulative_rewards[agent] = 0.0
        self._clear_rewards()
        if len(self._moves) == len(self._acting()):
            moves, self._moves = self._moves, {}
            self._play(moves)
            self.rewards, self.terminations, self.truncations = self._results()
            self.infos = self._infos()
            self._accumulate_rewards()
        self._select()

    def _select(self) -> None:
        waiting = (seat for seat in self._acting() if seat not in self._moves)
        self.agent_selection = self.possible_agents[next(waiting, 0)]
