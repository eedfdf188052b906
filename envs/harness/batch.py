"""`harness/Game-v0`: a Batch of games that speak JSON-Lines, one process a slot."""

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
from envs.harness.codec import REWARD_WEIGHTS, TURNS, Codec
from envs.harness.encoders import load_encoder
from envs.harness.slot import Shared, Slot, wait_for_all, wait_for_most
from envs.masks import read_actions, sample_actions
from envs.rewards import Reward, RewardOption
from envs.spec import Spec
from harnesses.client import Client
from harnesses.connection import shut_down
from harnesses.launch import DEFAULT_TIMEOUT_SECONDS, Command

MAX_PROCESSES = 512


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
            training repeats exactly.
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
        max_decisions: int | None = None,
        reward: RewardOption = None,
    ) -> None:
        self.slots = whole_number("num_envs", slots, 1, MAX_PROCESSES)
        max_crashes = whole_number("max_crashes", max_crashes, 1)
        if max_decisions is not None:
            max_decisions = whole_number("max_decisions", max_decisions, 1)
        if not isinstance(lockstep, bool):
            raise SparringError(f"lockstep is {lockstep!r}. Use true or false.")
        self._lockstep, self._reward = lockstep, Reward(REWARD_WEIGHTS, reward)
        first = Client(
            command,
            cwd=cwd,
            env_vars=env_vars,
            startup_timeout=startup_timeout,
            reply_timeout=reply_timeout,
        )
        try:
            game = first.game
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
        self._shared = Shared(first.connection.launch, codec, bool(skip_forced), max_crashes)
        self._slots = [Slot(self._shared, each, seed) for seed, each in enumerate(encoders)]
        self._slots[0].connection = first.connection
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
        return [
            slot.connection.child.process.pid if slot.connection else None for slot in self._slots
        ]

    def reset(
        self,
        where: np.ndarray | None = None,
        seeds: np.ndarray | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        where, seeds, sent = chosen_slots(self, where), checked_seeds(self, seeds), _plain(options)
        numbers, out = np.flatnonzero(where).tolist(), self.buffers
        for name, array in out.arrays().items():
            array[where] = self._blank.get(name.partition(".")[2], 0)
        with self._closing_on_fault():
            for number in numbers:
                self._slots[number].begin(None if seeds is None else int(seeds[number]), sent)
            slot_seeds = np.array([slot.seed for slot in self._slots], np.uint64)
            self._streams.seed(where, slot_seeds)
            self._started[where] = True
            self._wait(numbers, [])
            self._write_positions(numbers)

    def expect_agents(self, expected: Mapping[int, Mapping[int, str]]) -> None:
        thinking = []
        with self._closing_on_fault():
            for number, names in expected.items():
                slot, own = self._slots[number], self._codec.game.agents
                slot.expected = {seat: name for seat, name in names.items() if name in own}
                if not slot.waiting:
                    slot.think_ahead()
                    thinking += [number] * slot.waiting
            self._wait(thinking, [])
            self._write_positions(thinking)

    def step(self, actions: np.ndarray, where: np.ndarray | None = None) -> None:
        where, out = chosen_slots(self, where), self.buffers
        actions = checked_actions(self, actions, where, self._started)
        numbers, asked, late = np.flatnonzero(where).tolist(), [], []
        acting = set(np.nonzero(out.acting)[0].tolist())
        out.acting[where] = False
        with self._closing_on_fault():
            for number in numbers:
                slot = self._slots[number]
                if slot.waiting:
                    late.append(number)
                elif number in acting and slot.position and not slot.ended:
                    slot.play(actions[number, slot.position.view.seat].tolist())
                    asked.append(number)
            self._wait(asked, late)
            self._write_positions(numbers)
            self._write_results(numbers, where)

    def agent_actions(self, name: str, where: np.ndarray | None = None) -> np.ndarray:
        if name not in self.agents:
            raise unknown("built-in agent", name, self.agents)
        spec, out = self.spec, self.buffers
        numbers, seats = np.nonzero(out.acting & chosen_slots(self, where)[:, None])
        actions = np.zeros((self.slots, spec.seats, len(spec.components)), spec.action_dtype)
        if name not in self._codec.game.agents:
            uniforms = self._streams.draw(numbers, seats, len(spec.components))
            actions[numbers, seats] = sample_actions(spec, out.masks[numbers, seats], uniforms)
            return actions
        slots = [self._slots[number] for number in numbers.tolist()]
        with self._closing_on_fault():
            for slot in slots:
                slot.ask(name)
            wait_for_all(slots)
            for number, seat, slot in zip(numbers, seats, slots, strict=True):
                # After a crash any legal action will do: the step will only report the crash.
                actions[number, seat] = slot.suggestion(name) or sample_actions(
                    spec, out.masks[number, seat, None], np.zeros((1, len(spec.components)))
                )
        return actions

    def failure(self, slot: int) -> str:
        return self._slots[checked_slot(self, slot)].failure

    def render(self, slot: int) -> str:
        if not self._started[checked_slot(self, slot)]:
            raise SparringError(f"Slot {slot} has no game. Reset it.")
        with self._closing_on_fault():
            return self._slots[slot].text()

    def action_name(self, slot: int, seat: int, action: Any) -> str:
        """Where an encoder numbers the game's moves: the move, as the game lists it."""
        position, components = self._slots[slot].position, read_actions(self.spec, action, ())
        moves = position.moves if position else None
        if (move := (moves or {}).get(tuple(components.tolist()))) is None:
            return super().action_name(slot, seat, action)
        return move if isinstance(move, str) else json.dumps(move, ensure_ascii=False)

    def close(self) -> None:
        connections = [slot.connection for slot in self._slots if slot.connection]
        for slot in self._slots:
            slot.connection = None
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

    def _wait(self, asked: list[int], late: list[int]) -> None:
        slots = self._slots
        if self._lockstep:
            wait_for_all([slots[number] for number in (*asked, *late)])
        else:
            wait_for_most([slots[n] for n in asked], [slots[n] for n in late], slots)

    def _write_positions(self, numbers: list[int]) -> None:
        """Writes what the seats see, and who acts. Endings are left for `_write_results`."""
        out = self.buffers
        for number in numbers:
            slot = self._slots[number]
            if (position := slot.position) is None:
                continue
            if slot.waiting:
                out.acting[number] = False
                continue
            for seat, seen in slot.unwritten.items():
                for name, array in seen.fields.items():
                    out.observations[name][number, seat] = array
                if not seen.view.over:
                    out.masks[number, seat] = self._codec.mask(seen.legal)
            slot.unwritten.clear()
            view = position.view
            out.acting[number, view.seat] = not slot.ended
            counted = {TURNS: max(slot.decisions) if view.turn is None else view.turn}
            for name, value in (counted | dict(view.stats)).items():
                out.stats[number, self.spec.stats.index(name)] = value

    def _write_results(self, numbers: list[int], where: np.ndarray) -> None:
        """Writes what a step paid, and the endings."""
        out, slots = self.buffers, [self._slots[number] for number in numbers]
        if not slots:
            return
        self.seat_moves[where] = [slot.moves for slot in slots]
        out.elapsed[where] = self.seat_moves[where].sum(axis=1)
        paid = [slot.rewards for slot in slots]
        for number, slot in zip(numbers, slots, strict=True):
            slot.rewards, slot.moves = [0.0] * self.spec.seats, [0] * self.spec.seats
            if slot.ended:
                out.terminated[number], out.truncated[number] = slot.terminated, slot.truncated
                out.failed[number], out.game_over[number] = bool(slot.failure), True
                if slot.terminated and slot.position:
                    out.outcomes[number] = slot.position.view.result
        out.reward_terms[where, :, 0], out.reward_terms[where, :, 1] = paid, out.outcomes[where]
        out.rewards[where] = out.reward_terms[where] @ self._weights
        if self._reward.function:
            # The function must not pay for a step that only waited for the game.
            decided = np.array([slot.has_decided for slot in self._slots])
            answered = out.acting.any(axis=1) & decided
            moved = answered | out.ended | out.reward_terms.any(axis=(1, 2))
            self._reward.apply_function(out, where & moved)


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
