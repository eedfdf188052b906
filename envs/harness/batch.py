"""`harness/Game-v0`: a Batch of games that speak JSON-Lines."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from envs.agents.bots import RANDOM
from envs.agents.streams import Purpose, Streams
from envs.batch import Batch
from envs.buffers import Buffers
from envs.checks import checked_actions, checked_seeds, checked_slot, chosen_slots
from envs.errors import SparringError, unknown, whole_number
from envs.harness.codec import REWARD_WEIGHTS, Codec
from envs.harness.encoders import load_encoder
from envs.harness.many import ManyGames
from envs.harness.one import OneGameEach
from envs.harness.shared import Games, Shared
from envs.masks import read_actions, sample_actions
from envs.rewards import Reward, RewardOption
from envs.seeds import next_seed
from envs.spec import Spec
from harnesses.client import Client
from harnesses.connection import shut_down
from harnesses.launch import DEFAULT_TIMEOUT_SECONDS, Command
from harnesses.records import BATCH

MAX_PROCESSES, MAX_SLOTS = 512, 1 << 16
#: For a server that offers `batch`, however many cores there are.
MAX_DEFAULT_PROCESSES = 16


class HarnessBatch(Batch):
    """One game an episode. A harness starts at its slot's first reset, and again after a crash.

    Args:
        command: The game's program and arguments, as a string or a list. No shell reads it.
            Unset, our own 4X.
        cwd: The game's working directory.
        env_vars: Environment variables to add for the game, as {CP_SIZE = 9}.
        encoder: For a game that sends its own views: a class or an object that turns them into
            arrays, or its name as my_module:MyEncoder.
        startup_timeout: The seconds that a harness may take over its first reply.
        reply_timeout: The seconds that it may take over each later one.
        max_crashes: The crashes of one harness, with no finished game between, that stop the run.
        lockstep: Wait for every harness at each step. A slow one then holds up the rest, but
            training repeats exactly. A server that offers batch is always waited for.
        processes: For a server that offers batch: the processes that share the games. Unset, one
            for each core, up to 16.
        max_decisions: A seat's decisions after which a game is truncated. Unset, the game's own
            cap, or 10,000.
        reward: Weights for the terms game (what the game pays) and outcome (its result), or a
            function of them.
    """

    may_wait = expects_agents = True
    seat_moves: np.ndarray

    def __init__(
        self,
        slots: int,
        *,
        threads: int = 1,
        skip_forced: bool = False,
        command: Command | None = None,
        cwd: str | os.PathLike[str] | None = None,
        env_vars: Mapping[str, object] | None = None,
        encoder: Any = None,
        startup_timeout: float = DEFAULT_TIMEOUT_SECONDS,
        reply_timeout: float = DEFAULT_TIMEOUT_SECONDS,
        max_crashes: int = 5,
        lockstep: bool = False,
        processes: int | None = None,
        max_decisions: int | None = None,
        reward: RewardOption = None,
    ) -> None:
        self.slots = whole_number("num_envs", slots, 1, MAX_SLOTS)
        if processes is None:
            processes = min(_cores(), MAX_DEFAULT_PROCESSES)
        processes = min(whole_number("processes", processes, 1, MAX_PROCESSES), self.slots)
        max_crashes = whole_number("max_crashes", max_crashes, 1)
        if max_decisions is not None:
            max_decisions = whole_number("max_decisions", max_decisions, 1)
        if not isinstance(lockstep, bool):
            raise SparringError(f"lockstep is {lockstep!r}. Use true or false.")
        self._reward = Reward(REWARD_WEIGHTS, reward)
        first = Client(
            command,
            cwd=cwd,
            env_vars=env_vars,
            startup_timeout=startup_timeout,
            reply_timeout=reply_timeout,
        )
        try:
            game, connection = first.game, first.connection
            # An encoder reads a view's JSON, which a record does not have.
            is_batched = BATCH in connection.offers and encoder is None
            if not is_batched:
                whole_number("num_envs", slots, 1, MAX_PROCESSES)
            encoders = [
                None if encoder is None else load_encoder(encoder, game.actions is None)
                for _ in range(self.slots)
            ]
            self._codec = codec = Codec(game, encoders[0], max_decisions)
            self.spec = spec = codec.spec
            self.buffers = _allocate(spec, self.slots)
        except BaseException:
            first.shutdown()
            raise
        self.agents = tuple(dict.fromkeys((RANDOM, *game.agents)))
        self._shared = shared = Shared(connection.launch, codec, bool(skip_forced), max_crashes)
        self._games: Games = (
            ManyGames(shared, connection, self.slots, processes, not self._reward.function)
            if is_batched
            else OneGameEach(shared, connection, encoders, lockstep)
        )
        #: By slot: the seed of its game, and that of its next.
        self._seeds, self._next_seeds = np.zeros(self.slots, np.uint64), list(range(self.slots))
        self.seat_moves = np.zeros((self.slots, spec.seats), np.int32)
        self._started = np.zeros(self.slots, np.bool_)
        self._streams = Streams(self.slots, spec.seats, Purpose.ENV)
        self._blank = {
            name: np.zeros_like(b.low).clip(b.low, b.high) for name, b in spec.fields.items()
        }
        self._weights = np.array(list(self._reward.weights.values()), np.float32)

    @property
    def crashes(self) -> int:
        """How often a harness has had to be ended for a fault."""
        return self._shared.crashes

    @property
    def process_ids(self) -> list[int | None]:
        """By slot. None where no harness is running."""
        connections = (process.connection for process in self._games.processes)
        return [each.child.process.pid if each else None for each in connections]

    def reset(
        self,
        where: np.ndarray | None = None,
        seeds: np.ndarray | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        where, seeds, sent = chosen_slots(self, where), checked_seeds(self, seeds), _plain(options)
        if not len(slots := np.flatnonzero(where)):
            return
        for name, array in self.buffers.arrays().items():
            array[slots] = self._blank.get(name.partition(".")[2], 0)
        numbers = slots.tolist()
        chosen = [self._next_seeds[n] for n in numbers] if seeds is None else seeds[slots].tolist()
        for number, seed in zip(numbers, chosen, strict=True):
            self._seeds[number], self._next_seeds[number] = seed, next_seed(seed)
        self._streams.seed(where, self._seeds)
        self._started[slots] = True
        with self._closing_on_fault():
            self._games.reset(self.buffers, slots, chosen, sent)

    def expect_agents(self, expected: Mapping[int, Mapping[int, str]]) -> None:
        own = self._codec.game.agents
        known = {
            slot: {seat: name for seat, name in names.items() if name in own}
            for slot, names in expected.items()
        }
        with self._closing_on_fault():
            self._games.expect(self.buffers, known)

    def step(self, actions: np.ndarray, where: np.ndarray | None = None) -> None:
        where, out = chosen_slots(self, where), self.buffers
        actions = checked_actions(self, actions, where, self._started)
        if not len(slots := np.flatnonzero(where)):
            return
        with self._closing_on_fault():
            paid, self.seat_moves[slots] = self._games.step(out, slots, actions)
            out.elapsed[slots] = self.seat_moves[slots].sum(axis=1)
            out.reward_terms[slots, :, 0], out.reward_terms[slots, :, 1] = paid, out.outcomes[slots]
            out.rewards[slots] = out.reward_terms[slots] @ self._weights
            if self._reward.function:
                # The function must not pay for a step that only waited for the game.
                answered = out.acting.any(axis=1) & self._games.have_decided()
                moved = answered | out.ended | out.reward_terms.any(axis=(1, 2))
                self._reward.apply_function(out, where & moved)

    def agent_actions(self, name: str, where: np.ndarray | None = None) -> np.ndarray:
        if name not in self.agents:
            raise unknown("built-in agent", name, self.agents)
        spec, out = self.spec, self.buffers
        slots, seats = np.nonzero(out.acting & chosen_slots(self, where)[:, None])
        masks, count = out.masks[slots, seats], len(spec.components)
        if name not in self._codec.game.agents:
            chosen = sample_actions(spec, masks, self._streams.draw(slots, seats, count))
        else:
            chosen = np.zeros((len(slots), count), spec.action_dtype)
            with self._closing_on_fault():
                lost = self._games.suggest(out, slots, name, chosen)
            # After a crash any legal action will do: the step will only report the crash.
            if lost:
                chosen[lost] = sample_actions(spec, masks[lost], np.zeros((len(lost), count)))
        actions = np.zeros((self.slots, spec.seats, count), spec.action_dtype)
        actions[slots, seats] = chosen
        return actions

    def failure(self, slot: int) -> str:
        return self._games.failure(checked_slot(self, slot))

    def render(self, slot: int) -> str:
        if not self._started[checked_slot(self, slot)]:
            raise SparringError(f"Slot {slot} has no game. Reset it.")
        with self._closing_on_fault():
            return self._games.text(slot)

    def action_name(self, slot: int, seat: int, action: Any) -> str:
        """Where an encoder numbers the game's moves: the move, as the game lists it."""
        moves, components = self._games.moves(slot), read_actions(self.spec, action, ())
        if (move := (moves or {}).get(tuple(components.tolist()))) is None:
            return super().action_name(slot, seat, action)
        return move if isinstance(move, str) else json.dumps(move, ensure_ascii=False)

    def close(self) -> None:
        processes = dict.fromkeys(self._games.processes)
        connections = [process.connection for process in processes if process.connection]
        for process in processes:
            process.connection = None
        self._started[:] = self.buffers.acting[:] = False
        shut_down(connections)

    @contextmanager
    def _closing_on_fault(self) -> Iterator[None]:
        """An error ends every harness, and leaves every slot in need of a reset."""
        try:
            yield
        except Exception:
            self.close()
            raise


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _allocate(spec: Spec, slots: int) -> Buffers:
    try:
        return Buffers.allocate(spec, slots)
    except MemoryError:
        raise SparringError(
            f"There is not enough memory for {slots} games with {spec.describe()}. Use fewer "
            "envs, or declare a smaller observation."
        ) from None


def _plain(options: Mapping[str, Any] | None) -> dict[str, Any]:
    try:
        return json.loads(json.dumps(dict(options or {}), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise SparringError(f"reset's options are not JSON ({error}). Use plain values.") from None
