"""The PettingZoo parallel and AEC envs, over a batch of one slot with any number of seats."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from envs.batch import Batch, agent_names
from envs.errors import SparringError, unknown
from envs.spec import ACTION_MASK, OBSERVATION, Spec
from envs.views.base import OneGameView, render_metadata
from envs.views.table_fork import TableFork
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
        self._seat_of = {name: seat for seat, name in enumerate(agent_names(batch.spec.seats))}
        self.possible_agents = list(self._seat_of)
        self.agents: list[str] = []
        spec = batch.spec
        self.observation_spaces = {name: _masked_observation_space(spec) for name in self._seat_of}
        self.action_spaces = {name: self._action_space() for name in self._seat_of}

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def fork(
        self, copies: int, resample: bool = True, seed: int | None = None, agent: str | None = None
    ) -> TableFork:
        """As `SingleEnv.fork`, but the caller plays every seat of the copies.

        What `agent` sees is kept, by default the one that is to act. Where seats act at once, the
        copies start before any has chosen.
        """
        how = {"copies": copies, "resample": resample, "steps_left": self._steps_left()}
        if (agent := agent or self._next_agent()) not in self.possible_agents:
            raise unknown("agent", agent, self.possible_agents)
        return TableFork(self.batch, self.render_mode, seed, seat=self._seat_of[agent], **how)

    def _next_agent(self) -> str:
        return self.batch.copier.next_agent({})

    def _reset(self, seed: int | None, options: dict[str, Any] | None) -> None:
        self._reset_game(seed, None if options == API_TEST_OPTIONS else options)
        self.agents = list(self.possible_agents)

    def _results(self) -> tuple[dict[str, Any], ...]:
        """By agent: the rewards, terminations, truncations and infos."""
        results = self.batch.copier.results(self.batch)
        if not self._is_plain:
            rewards, _, truncations, infos = results
            for agent, seat in self._seat_of.items():
                rewards[agent] = self._amend(seat, rewards[agent], infos[agent])
                truncations[agent] |= self._out_of_time
                infos[agent]["acting"] &= not self._out_of_time
        return results


class BatchParallelEnv(Table, ParallelEnv):
    """The action of an agent whose `info["acting"]` is false is ignored, and may be left out."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._reset(seed, options)
        return self.batch.copier.masked_observations(), self._results()[-1]

    def step(self, actions: dict[str, Any]) -> Any:
        copier = self.batch.copier
        if self._is_plain and not self._own_actions and copier.step_agents(self.batch, actions):
            self._decisions += 1
        else:
            self._require_live()
            self._play(self._read_moves(actions))
        if self._out_of_time or copier.has_ended():
            self.agents = []
        rewards, terminations, truncations, infos = self._results()
        return copier.masked_observations(), rewards, terminations, truncations, infos

    def _read_moves(self, actions: dict[str, Any]) -> dict[int, Any]:
        moves = {}
        for seat in np.flatnonzero(self.batch.buffers.acting[0]).tolist():
            agent = self.possible_agents[seat]
            if agent not in actions:
                raise SparringError(f"{agent} must act now, but has no action. Pass one for it.")
            moves[seat] = self._read_move(seat, actions[agent])
        return moves


class BatchAECEnv(Table, AECEnv):
    """Seats that act at once are asked in turn, and none sees another's choice."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._reset(seed, options)
        self._moves: dict[int, Any] = {}
        _, self.terminations, self.truncations, self.infos = self._results()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict(self.rewards)
        self._skip_agent_selection = None
        self.agent_selection = self.batch.copier.next_agent({}) or self.possible_agents[0]

    def _next_agent(self) -> str:
        return self.agent_selection

    def detach(self, seat: int = 0, seed: int | None = None) -> None:
        super().detach(seat, seed)
        if seed is not None and self._moves:
            # The choices that have been made at once with this seat's are hidden from it too.
            drawn = self.batch.agent_actions("random")[0]
            drawn = drawn if self.batch.spec.reals else drawn.astype(np.int64)
            self._moves = {other: drawn[other] for other in self._moves}

    def observe(self, agent: str) -> dict[str, Any]:
        if not self._started:
            self._require_started("observe")
        return self.batch.copier.masked_observation(self._seat_of[agent])

    def step(self, action: Any) -> None:
        if not self.agents:
            self._require_live()
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        copier, seat, moves = self.batch.copier, self._seat_of[agent], self._moves
        move = None if self._own_actions else copier.move(seat, action)
        moves[seat] = self._read_move(seat, action) if move is None else move
        self._cumulative_rewards[agent] = 0.0
        if waiting := copier.next_agent(moves):
            self._clear_rewards()
        else:
            self._moves = {}
            self._play(moves)
            self.rewards, self.terminations, self.truncations, self.infos = self._results()
            self._accumulate_rewards()
            waiting = None if self._out_of_time else copier.next_agent(self._moves)
        self.agent_selection = waiting or self.possible_agents[0]
