"""PackedPPO, with rollouts that actors collect."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import ray
from stable_baselines3.common.callbacks import BaseCallback

from training.cluster.briefing import Order, as_arrays, as_tensors
from training.cluster.fleet import Fleet
from training.cluster.wire import Piece, fill_from
from training.league import League
from training.ppo import state as states
from training.ppo.base import Draw
from training.ppo.callbacks import stored_locals
from training.ppo.device import naming_memory_setting
from training.ppo.episodes import Tally
from training.ppo.interface import Acceleration, Collected, Episodes, State, StopCheck
from training.ppo.model import PackedPPO
from training.ppo.rollout import Rollout

#: An actor's one batch, as it names it.
ONLY_BATCH = f"{states.BATCH}0."


class ClusterPPO(PackedPPO):
    """Its own batch only shows what the env is like. The actors' are its actor groups."""

    def __init__(self, *args: Any, fleet: Fleet, league: League, **kwargs: Any) -> None:
        self._fleet, self._league = fleet, league
        #: Of the last rollout, as it was sent.
        self.bytes_received = 0
        super().__init__(*args, **kwargs)

    def set_acceleration(self, acceleration: Acceleration) -> Acceleration:
        self._acceleration = super().set_acceleration(acceleration)
        return self._acceleration

    def get_state(self) -> State:
        state = _without_episodes(super().get_state())
        answers = self._fleet.ask_each([("get_episodes",)] * len(self._fleet.shares)) or []
        for number, arrays in enumerate(answers if all(answers) else []):
            own = states.under(ONLY_BATCH, as_tensors(arrays))
            state.tensors.update({f"{states.BATCH}{number}.{name}": own[name] for name in own})
        return state

    def set_state(self, state: State, *, keep_episodes: bool = True) -> bool:
        super().set_state(_without_episodes(state), keep_episodes=keep_episodes)
        count = len(self._fleet.shares)
        if keep_episodes and f"{states.BATCH}{count}.state" not in state.tensors:
            saved = [states.under(f"{states.BATCH}{n}.", state.tensors) for n in range(count)]
            calls = [("set_episodes", as_arrays(states.snapshot(one, ONLY_BATCH))) for one in saved]
            if all(self._fleet.ask_each(calls) or [False]):
                return True
        self._fleet.ask_each([("set_episodes", {})] * count)
        return False

    def _allocate(self) -> Sequence[Tally]:
        self.n_envs = self._fleet.shares[-1].stop
        self.n_steps = self.settings.horizon(self.n_envs)
        return super()._allocate()

    def _gather(self, version: int, callback: BaseCallback | None, stop: StopCheck) -> Collected:
        start, first_step = time.perf_counter(), self.num_timesteps
        if callback is not None:
            callback.on_rollout_start()
        with self._naming_faults():
            pieces: list[Piece] | None = self._fleet.run(self._orders(), stop)
        if pieces is None:
            nothing = self._tallies[0].take()
            return Collected(0, 0, nothing, (), True, time.perf_counter() - start, 0.0)

        rollout = self._room_for(sum(piece.slots for piece in pieces))
        fill_from(rollout, pieces)
        self.bytes_received = sum(piece.bytes for piece in pieces)
        for piece in pieces:
            self._league.add_results(piece.league_results)
        if callback is None:
            self.num_timesteps += int(rollout.decided.sum())
        if is_whole := callback is None or self._replay(rollout, pieces, callback):
            self._enqueue(rollout, version)
            if callback is not None:
                callback.on_rollout_end()
        return Collected(
            decisions=self.num_timesteps - first_step,
            moves=int(rollout.elapsed.sum()),
            episodes=Episodes.join([piece.episodes for piece in pieces]),
            failures=tuple(failure for piece in pieces for failure in piece.failures),
            stopped=not is_whole,
            seconds=time.perf_counter() - start,
            env_seconds=sum(piece.env_seconds for piece in pieces),
        )

    def _orders(self) -> list[tuple[str, Order]]:
        weights = ray.put(as_arrays(self._acting_network.state_dict()))
        actions, episodes = (self._seed(d, self.rollouts) for d in (Draw.ACTIONS, Draw.EPISODES))
        self.rollouts += 1
        bf16, so_far = self._acceleration.bf16, self.num_timesteps
        return [
            ("collect", Order(weights, bf16, self.n_steps, actions + number, episodes, so_far))
            for number in range(len(self._fleet.shares))
        ]

    def _room_for(self, slots: int) -> Rollout:
        """They are not `n_envs` where an actor has stood in for one with a slot more or fewer."""
        if self._storage[0].decided.shape[1] != slots:
            with naming_memory_setting(
                self.device, "making room for a rollout", "steps_per_update"
            ):
                self._storage[0] = Rollout(
                    self.spec, self.network, self.n_steps, slots, self.device
                )
        return self._storage[0]

    def _replay(self, rollout: Rollout, pieces: Sequence[Piece], callback: BaseCallback) -> bool:
        """Shows the callback each step, and returns False if it asks to stop."""
        episodes = Episodes.join([piece.episodes for piece in pieces])
        edges = np.cumsum([piece.slots for piece in pieces[:-1]], dtype=np.intp)
        # Each piece lists its episodes by step, and then by slot.
        ended_at = np.concatenate([np.nonzero(own)[0] for own in np.hsplit(rollout.ended, edges)])
        for step in range(rollout.steps):
            self.num_timesteps += int(rollout.decided[step].sum())
            ended = [episodes.select(ended_at == step)]
            if not self._show(
                callback, stored_locals(rollout, step, self.spec, ended, self.policy.scale)
            ):
                return False
        return True


def _without_episodes(state: State) -> State:
    kept = {name: each for name, each in state.tensors.items() if not name.startswith(states.BATCH)}
    return State(kept, state.meta)
