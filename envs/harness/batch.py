"""`harness/Game-v0`: a Batch of games that speak JSON-Lines."""

from __future__ import annotations

import copy
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np

from envs.adapters.walks import Node, Simulator
from envs.agents.bots import RANDOM
from envs.agents.streams import Purpose, Streams
from envs.batch import Batch, Seeds
from envs.buffers import Buffers
from envs.checks import checked_actions, checked_seeds, checked_slot, chosen_slots
from envs.copying import Copying, other_env
from envs.errors import SparringError, unknown, whole_number
from envs.figures import Figures, info_sums
from envs.harness.codec import REWARD_WEIGHTS, Codec
from envs.harness.encoders import load_encoder
from envs.harness.many import ManyGames
from envs.harness.one import OneGameEach
from envs.harness.rules import ServerRules, State
from envs.harness.shared import Games, Shared
from envs.masks import read_actions, sample_actions
from envs.rewards import Reward, RewardOption, Seen
from envs.seeds import next_seed
from envs.spec import Spec
from harnesses.client import Client
from harnesses.connection import (
    ENCODE,
    NOTHING_HIDDEN,
    RESAMPLE,
    SEED_LIMIT,
    SNAPSHOT,
    Connection,
    shut_down,
)
from harnesses.launch import DEFAULT_TIMEOUT_SECONDS, Command
from harnesses.records import BATCH

MAX_PROCESSES, MAX_SLOTS = 512, 1 << 16
#: For a server that offers `batch`, however many cores there are.
MAX_DEFAULT_PROCESSES = 16
#: Of a fork in which each copy needs a process of its own.
MAX_COPIED_PROCESSES = 64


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
    # So that even one game's simulations share their messages.
    max_walks = 8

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
        self._processes = whole_number("processes", processes, 1, MAX_PROCESSES)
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
        self._shared = Shared(
            connection.launch, codec, bool(skip_forced), max_crashes, connection.offers, is_batched
        )
        self._encoder, self._lockstep = encoder, lockstep
        self._blank = {
            name: np.zeros_like(b.low).clip(b.low, b.high) for name, b in spec.fields.items()
        }
        self._weights = np.array(list(self._reward.weights.values()), np.float32)
        #: Known once its snapshots have been checked.
        self._is_zero_sum: bool | None = None
        self._open(connection, encoders)

    def _open(self, first: Connection | None, encoders: list[Any]) -> None:
        shared, spec, processes = self._shared, self.spec, min(self._processes, self.slots)
        self.batches_messages = shared.is_batched
        self._games: Games = (
            ManyGames(shared, first, self.slots, processes, not self._reward.function)
            if shared.is_batched
            else OneGameEach(shared, first, encoders, self._lockstep)
        )
        #: By slot: the seed of its game, and that of its next.
        self._seeds, self._next_seeds = np.zeros(self.slots, np.uint64), list(range(self.slots))
        self.seat_moves = np.zeros((self.slots, spec.seats), np.int32)
        self._started = np.zeros(self.slots, np.bool_)
        #: By slot and seat: whether it has had a turn in this game.
        self._has_seen = np.zeros((self.slots, spec.seats), np.bool_)
        self._streams = Streams(self.slots, spec.seats, Purpose.ENV)
        self._episodes = np.zeros(self.slots, np.int64)
        self._rules = ServerRules(shared, self._reward)
        #: By slot, until the next move: where a search starts.
        self._roots: dict[int, Node] = {}
        #: By slot: a copy's state and the seed of its draw. It goes to a process once it is needed.
        self._unsent: dict[int, tuple[Any, int | None]] = {}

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
            self._unsent.pop(number, None)
        self._episodes[slots] += 1
        self._roots.clear()
        self._streams.seed(where, self._seeds)
        self._started[slots] = True
        with self._closing_on_fault():
            self._games.reset(self.buffers, slots, chosen, sent)
        self._has_seen[slots] = self.buffers.acting[slots]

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
        self._roots.clear()
        before = self._reward.look(self, where)
        with self._closing_on_fault():
            paid, self.seat_moves[slots] = self._games.step(out, slots, actions)
            out.elapsed[slots] = self.seat_moves[slots].sum(axis=1)
            out.reward_terms[slots, :, 0], out.reward_terms[slots, :, 1] = paid, out.outcomes[slots]
            out.rewards[slots] = out.reward_terms[slots] @ self._weights
            if self._reward.function:
                self._pay_function(where, before)

    def _pay_function(self, where: np.ndarray, before: Seen | None) -> None:
        out = self.buffers
        # The function must not pay for a step that only waited for the game.
        answered = out.acting.any(axis=1) & self._games.have_decided()
        moved = where & (answered | out.ended | out.reward_terms.any(axis=(1, 2)))
        if before is not None:
            # A seat's first sight of the game is no change to it.
            rows, is_first = moved[where].repeat(self.spec.seats), ~self._has_seen[moved].ravel()
            before = {name: array[rows] for name, array in before.items()}
            for name, array in before.items():
                array[is_first] = out.observations[name][moved].reshape(array.shape)[is_first]
            self._has_seen[where] |= out.acting[where]
        self._reward.apply_function(self, moved, before)

    def agent_actions(self, name: str, where: np.ndarray | None = None) -> np.ndarray:
        if name not in self.agents:
            raise unknown("built-in agent", name, self.agents)
        spec, out = self.spec, self.buffers
        slots, seats = np.nonzero(out.acting & chosen_slots(self, where)[:, None])
        masks, count = out.masks[slots, seats], spec.action_width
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

    @property
    def search_settings(self) -> Mapping[str, Any]:  # type: ignore[override]
        self.check_resampling()
        return {"zero_sum": self._is_zero_sum}

    def check_resampling(self) -> None:
        self._check_copying()
        if RESAMPLE not in self._shared.offers and NOTHING_HIDDEN not in self._shared.offers:
            raise SparringError(
                f"{self._codec.game.name} cannot be searched fairly: it cannot draw anew what a "
                f'seat cannot see. Its server must offer "{RESAMPLE}", or "{NOTHING_HIDDEN}" if it '
                "has no secret and no chance, as docs/protocol.md shows."
            )
        if self._is_zero_sum is None:
            self._is_zero_sum = self._rules.examine(self._new_encoder())

    def blank(self, slots: int) -> Self:
        self._check_copying()
        twin = copy.copy(self)
        twin.slots = whole_number("num_envs", slots, 1, MAX_SLOTS)
        if not self._shared.is_batched and slots > max(MAX_COPIED_PROCESSES, self.slots):
            raise SparringError(
                f"Each copy of {self._codec.game.name} needs a process. Make at most "
                f'{MAX_COPIED_PROCESSES}, or have its server offer "{BATCH}" and use no encoder.'
            )
        twin.buffers, twin._shared = (
            _allocate(self.spec, slots),
            replace(self._shared, crashes=0, sums=info_sums()),
        )
        twin._open(None, [self._new_encoder() for _ in range(slots)])
        return twin

    def copy_slots(
        self, source: Batch, slots: np.ndarray, seat: Any = None, seeds: Seeds = None
    ) -> None:
        copying = Copying(self, source, slots, seat, seeds)
        if not isinstance(source, HarnessBatch) or source._codec is not self._codec:
            raise other_env()
        copying.check_acting()
        targets, origins, seeds = copying.targets, copying.origins, copying.seeds
        states = source._snapshots(np.unique(origins))
        self._games.copy(targets, source._games, origins)
        copying.buffers()
        for name in ("_seeds", "_started", "_has_seen", "seat_moves"):
            copying.rows(getattr(self, name), getattr(source, name))
        copying.rows(self._streams.state, source._streams.state)
        if seeds is not None:
            self._seeds[targets] = seeds[targets]
            self._streams.seed(copying.slots >= 0, seeds)
        redraws = seeds is not None and RESAMPLE in self._shared.offers
        for slot, origin in zip(targets.tolist(), origins.tolist(), strict=True):
            seed, following = int(self._seeds[slot]), source._next_seeds[origin]
            self._next_seeds[slot] = following if seeds is None else next_seed(seed)
            self._unsent.pop(slot, None)
            if origin in states:
                self._unsent[slot] = states[origin], seed % SEED_LIMIT if redraws else None
        self._episodes[targets] += 1
        self._roots.clear()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.copy()

    def simulator(self, slot: int) -> Simulator:
        if checked_slot(self, slot) not in self._roots:
            slots = np.flatnonzero(self.buffers.acting.any(axis=1))
            texts = {number: ENCODE(state) for number, state in self._snapshots(slots).items()}
            encoding = self._games.encoding
            states = {n: State(texts.get(n), None, *encoding(n)) for n in {slot, *slots.tolist()}}
            self._roots = self._rules.roots(self.buffers, states)
        decisions = self._games.decisions(slot)
        return Simulator(self._rules, self._roots[slot], decisions, int(self._episodes[slot]))

    def settle(self) -> None:
        self._rules.settle()

    def named(self, observations: Any) -> Any:
        fields = super().named(observations)
        return {own: fields[name] for own, name in self._codec.field_names.items()}

    def _new_encoder(self) -> Any:
        return self._encoder and load_encoder(self._encoder, self._codec.game.actions is None)

    def _check_copying(self) -> None:
        if SNAPSHOT not in self._shared.offers:
            raise SparringError(
                f"{self._codec.game.name} cannot be searched or forked, since its server does not "
                f'offer "{SNAPSHOT}". docs/protocol.md shows the two requests that it would answer.'
            )

    def _snapshots(self, slots: np.ndarray) -> dict[int, Any]:
        """A copy that is only ever copied, as a fork's own position is, needs no process."""
        unsent = [self._unsent.get(slot, (None, 0)) for slot in slots.tolist()]
        if all(seed is None for _, seed in unsent):
            return {slot: self._unsent[slot][0] for slot in slots.tolist()}
        with self._closing_on_fault():
            return self._games.snapshots(slots)

    def take_figures(self) -> Figures:
        return self._shared.sums.take()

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
        self._unsent.clear()
        self._rules.close()
        shut_down(connections)

    @contextmanager
    def _closing_on_fault(self) -> Iterator[None]:
        """For all talk with the harnesses. An error ends them, and all slots then need a reset."""
        try:
            if self._unsent:
                unsent, self._unsent = self._unsent, {}
                self._games.restore(unsent)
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
