"""Credits each seat's rewards to its own decisions, where one policy plays several seats."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from _sparring_native import batches
from torch import Tensor

from envs.agents.mix import Caller
from envs.batch import Batch
from envs.self_play import SelfPlay
from training.networks.base import Network, SparseNetwork
from training.networks.heads import as_actions, evaluate
from training.networks.memory import MEMORY
from training.ppo.rollout import SIGNED, Rollout
from training.ppo.seat_memory import RUNNING_MEMORY, self_play_in
from training.ppo.tally import Tally

#: The rollout's arrays that say what followed a decision, up to its seat's next.
CREDIT = ("rewards", "elapsed", "ended", "truncated")
#: The rows that make a call of the network worth its fixed cost.
MIN_CPU_ROWS, MIN_GPU_ROWS = 256, 4096


class CurrentPolicy(Caller):
    """The policy in training, as a member of the mix of its own opponents."""

    #: The lagging copy that it is pulled towards, if it is.
    magnet: Network | None = None

    def __init__(self, sees_forced_moves: bool = False) -> None:
        self.sees_forced_moves = sees_forced_moves


class CutOff(NamedTuple):
    """The decisions that a truncation left open, and each one's last observation."""

    places: np.ndarray
    observations: dict[str, np.ndarray]


class SeatLedger:
    """Turns the rollout of a `SelfPlay` batch into one in which every row is a whole transition.

    A decision earns all that its seat is paid until that seat decides again, which may be after the
    rollout has ended. So each player's last decision is held back, and the one that was held from
    the rollout before takes its row. No decision is lost, and the count of samples never varies.

    The ledger's places are [row, slot], flattened. Its first rows are the held decisions, by
    player, and the rollout's steps follow. One more place takes what belongs to no decision.
    """

    def __init__(self, batch: SelfPlay, tally: Tally) -> None:
        self._batch, self._tally = batch, tally
        self._players, self._slots = batch.inner.spec.seats, batch.slots

    @classmethod
    def of(cls, batch: Batch, tally: Tally) -> SeatLedger | None:
        return None if (games := self_play_in(batch)) is None else cls(games, tally)

    def begin(self, rollout: Rollout, span: slice) -> None:
        self._rollout, self._span = rollout, span
        rollout.final_values[:, span] = 0  # Stale ones would be held, and so reach a checkpoint.
        self._arrays = {
            name: array.view(SIGNED.get(array.dtype, array.dtype)).flatten(0, 1)
            for name, array in rollout.tensors().items()
            if name != "order"
        }
        # A rollout that is cut short is dropped, and with it all that the held decisions wait for.
        held, self._tally.held = self._tally.held, {}
        count = self._players * self._slots
        self._held = held = held if self._fits(held) else self._blank(count)

        self._nowhere = count + rollout.steps * self._slots
        self._credit = {name: np.zeros(self._nowhere + 1, held[name].dtype) for name in CREDIT}
        for name, array in self._credit.items():
            array[:count] = held[name]
        #: [slot, player]: the place of its last decision, and the same while its episode goes on.
        self._last = np.arange(count).reshape(self._players, self._slots).T.copy()
        is_open = (held["decided"] & ~held["ended"])[self._last]
        self._open = np.where(is_open, self._last, self._nowhere)
        #: [step, slot]: who decided.
        self._player = np.zeros((rollout.steps, self._slots), np.int16)
        self._cut_offs: list[CutOff] = []

    def record(self, step: int, ended: np.ndarray) -> None:
        """Takes a step's results, before any reset."""
        batch, credit = self._batch, self._credit
        self._player[step] = batch.player
        (slots,) = self._rollout.decided[step, self._span].nonzero()
        deciders, first = (slots, batch.player[slots]), (self._players + step) * self._slots
        self._last[deciders] = self._open[deciders] = first + slots
        credit["rewards"][self._open] += batch.player_rewards
        credit["elapsed"][self._open] += batch.player_moves
        if not np.count_nonzero(ended):
            return
        credit["ended"][self._open[ended]] = True
        inner = batch.inner.buffers
        if np.count_nonzero(truncated := ended & ~inner.terminated):
            slots, players = np.nonzero(truncated[:, None] & (self._open != self._nowhere))
            seats = (batch.homes[slots] + players) % self._players
            goes_on = inner.routes[slots, seats] != batches.out_of_game
            slots, players, seats = slots[goes_on], players[goes_on], seats[goes_on]
            credit["truncated"][places := self._open[slots, players]] = True
            seen = {name: array[slots, seats] for name, array in inner.observations.items()}
            if (memory := self._tally.running.get(RUNNING_MEMORY)) is not None:
                seen[MEMORY] = memory[slots, seats]
            self._cut_offs.append(CutOff(places, seen))
        self._open[ended] = self._nowhere

    def finish(self, network: Network) -> None:
        """Rewrites this batch's part of a whole rollout."""
        rollout, held, count = self._rollout, self._held, self._players * self._slots
        for name, array in self._credit.items():
            held[name][:] = array[:count]
            getattr(rollout, name)[:, self._span] = array[count:-1].reshape(rollout.steps, -1)
        rollout.final_values[:, self._span] = 0  # Stale ones would reach a checkpoint.
        self._value_cut_offs(network)
        self._measure_drift()
        swapped = self._hold_last_decisions()
        self._order_by_player(swapped)
        self._tally.held = held

    def _value_cut_offs(self, network: Network) -> None:
        if not self._cut_offs:
            return
        places = np.concatenate([each.places for each in self._cut_offs])
        seen = {
            name: torch.from_numpy(np.concatenate([c.observations[name] for c in self._cut_offs]))
            for name in self._cut_offs[0].observations
        }
        values, device = np.zeros(len(places), np.float32), self._rollout.device
        # A step's worth at a time, so that they need no more of the device's memory than that.
        for first in range(0, len(places), self._slots):
            part = slice(first, first + self._slots)
            packed = network.pack({name: array[part] for name, array in seen.items()})
            on_device = {name: array.to(device) for name, array in packed.items()}
            values[part] = network.values(on_device).float().cpu().numpy()
        is_held = places < self._players * self._slots
        self._held["final_values"][places[is_held]] = values[is_held]
        self._write("final_values", places[~is_held], values[~is_held])

    def _measure_drift(self) -> None:
        members, rollout, spec = self._batch.opponent.members, self._rollout, self._batch.spec
        magnet = next((each.magnet for each in members if isinstance(each, CurrentPolicy)), None)
        if magnet is None:
            return
        steps = max((MIN_CPU_ROWS if rollout.masks.is_cpu else MIN_GPU_ROWS) // self._slots, 1)
        for first in range(0, rollout.steps, steps):
            part = slice(first, first + steps), self._span
            seen = {name: a[part].flatten(0, 1) for name, a in rollout.observations.items()}
            masks, actions = (a[part].flatten(0, 1) for a in (rollout.masks, rollout.actions))
            head, _ = evaluate(magnet, isinstance(magnet, SparseNetwork), spec, seen, masks)
            theirs = head.log_prob(as_actions(actions)).view(-1, self._slots)
            rollout.drift[part] = rollout.log_probs[part] - theirs

    def _hold_last_decisions(self) -> np.ndarray:
        """Returns the places to which those that were held have moved."""
        held, last = self._held, self._last.T.ravel()
        (mine,) = np.nonzero(last >= len(last))
        places, was_held = last[mine], held["decided"][mine]
        # A player's first has nothing to take its row. So a copy stays, with no advantage.
        taken = {name: self._read(name, places) for name in held}
        nothing_more = {"rewards": 0, "elapsed": 0, "ended": True, "truncated": True}
        first = mine[~was_held]
        for name, array in held.items():
            if len(first):
                own = taken["values" if name == "final_values" else name][~was_held]
                array[first] = nothing_more.get(name, own)
            self._write(name, places, array[mine])
            array[mine] = taken[name]
        return places

    def _order_by_player(self, swapped: np.ndarray) -> None:
        """Each player's run of decisions stops short of the held one, whose value ends it."""
        rollout, slots, count = self._rollout, self._slots, self._players * self._slots
        players = np.where(rollout.decided[:, self._span], self._player, self._players)
        keys = 2 * players + 1
        keys.ravel()[swapped - count] -= 1
        rollout.order[:, self._span] = order = keys.argsort(axis=0, kind="stable")
        players = np.take_along_axis(players, order, axis=0)
        ranks, columns = np.nonzero(np.diff(players, axis=0, append=self._players))
        steps, players = order[ranks, columns], players[ranks, columns].astype(np.int64)
        is_open = ~rollout.ended[:, self._span][steps, columns]
        steps, columns, players = steps[is_open], columns[is_open], players[is_open]
        for flags in (rollout.ended, rollout.truncated):
            flags[:, self._span][steps, columns] = True
        values = self._held["values"][players * slots + columns]
        self._write("final_values", count + steps * slots + columns, values)

    def _rows(self, places: np.ndarray) -> np.ndarray:
        """Where those of the ledger's places are in the rollout's flattened arrays."""
        steps, slots = np.divmod(places - self._players * self._slots, self._slots)
        return steps * self._rollout.decided.shape[1] + self._span.start + slots

    def _read(self, name: str, places: np.ndarray) -> np.ndarray:
        array, rows = self._arrays[name], self._rows(places)
        if array.is_cpu:
            return array.numpy()[rows]
        return array[self._rollout.upload(rows)].cpu().numpy()

    def _write(self, name: str, places: np.ndarray, values: np.ndarray) -> None:
        array, rows = self._arrays[name], self._rows(places)
        if array.is_cpu:
            array.numpy()[rows] = values
        else:
            array[self._rollout.upload(rows)] = self._rollout.upload(values)

    def _blank(self, count: int) -> dict[str, np.ndarray]:
        return {
            name: np.zeros((count, *array.shape[1:]), _numpy_type(array))
            for name, array in self._arrays.items()
        }

    def _fits(self, held: Mapping[str, np.ndarray]) -> bool:
        """A checkpoint's may be another algorithm's, or another version's."""
        count = self._players * self._slots
        return {name: (array.shape, array.dtype) for name, array in held.items()} == {
            name: ((count, *array.shape[1:]), _numpy_type(array))
            for name, array in self._arrays.items()
        }


def _numpy_type(array: Tensor) -> np.dtype:
    return torch.empty(0, dtype=array.dtype).numpy().dtype
