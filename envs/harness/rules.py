"""A game that offers `snapshot`, as the `Rules` that a search plays by.

The search has a process of its own, so it cannot disturb a true game. All the moves that a round of
simulations asks for go there in one write.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from envs.adapters.walks import Move, Node, Rules, Seen, seen_bytes, seen_in, short_digest
from envs.buffers import Buffers
from envs.errors import SparringError
from envs.harness.codec import Position
from envs.harness.many import ManyGames
from envs.harness.shared import Process, Shared, in_parts
from envs.rewards import Reward
from harnesses.client import Client
from harnesses.connection import (
    DECODE,
    ENCODE,
    NOTHING_HIDDEN,
    RESAMPLE,
    RESTORE,
    SEED_LIMIT,
    SNAPSHOT,
    Connection,
    Request,
    shut_down,
)
from harnesses.errors import HarnessError, Violation
from harnesses.snapshots import check_snapshots

#: The games that the search's process holds at most, if it offers `batch`.
MAX_GAMES = 256
#: The random steps in which a game must pay one seat only what it takes from the other.
ZERO_SUM_STEPS = 300
#: Those in which an encoder must give what a new one would.
MEMORY_STEPS = 60


class State(NamedTuple):
    #: The game's own, in JSON. None if its process crashed first.
    text: str | None
    #: Of the draw that has yet to be made.
    seed: int | None = None
    #: Where there is an encoder: that one as it now is, and what it made of the position.
    encoder: Any = None
    position: Position | None = None


class Asked(NamedTuple):
    state: State
    seat: int
    action: list[int]
    move: Move


class ServerRules(Rules):
    def __init__(self, shared: Shared, reward: Reward) -> None:
        spec = shared.codec.spec
        super().__init__(spec.seats, spec.max_decisions, NOTHING_HIDDEN in shared.offers)
        self._shared, self._codec, self._reward = shared, shared.codec, reward
        self._process = Process(shared)
        self._asked: list[Asked] = []
        #: The longest so far, which sets how many go in one message.
        self._state_bytes = 1

    def examine(self, encoder: Any) -> bool:
        """Raises unless its snapshots do what it says. Returns whether it is zero-sum."""
        first, second = Connection(self._shared.launch), self._connection()
        try:
            client = Client.over(first)
            check_snapshots(client, Client.over(second), 0)
            if encoder is not None and self.seats > 1 and not self.is_deterministic:
                self._check_forgets(client, encoder)
            return self.seats == 2 and not self._reward.function and _is_zero_sum(client)
        except Violation as violation:
            self._process.connection = None
            raise second.fail(violation) from None
        finally:
            shut_down([first])

    def roots(self, out: Buffers, states: dict[int, State]) -> dict[int, Node]:
        """By slot."""
        if self.is_deterministic and RESAMPLE in self._shared.offers:
            states = self._with_one_seed(states)
        return {slot: self._node(state, seen_in(out, slot)) for slot, state in states.items()}

    def sample(self, root: Node, seat: int, seed: int, spare: Node | None) -> Node:
        text, _, encoder, position = root.state
        return Node(State(text, seed % SEED_LIMIT, encoder, position), root.seen)

    def play(self, node: Node, actions: Sequence[Sequence[int]]) -> Move:
        if node.state.text is None:
            return Move(Node(None, {}), [0.0] * self.seats)
        (seat,) = node.seen
        self._asked.append(Asked(node.state, seat, list(actions[seat]), move := Move()))
        return move

    def settle(self) -> None:
        asked, self._asked = self._asked, []
        answer = self._answer_in_batch if self._shared.is_batched else self._answer_each
        try:
            for part in in_parts(len(asked), self._state_bytes, MAX_GAMES):
                self._trying(answer, asked[part])
        except BaseException:
            self.forget()  # It holds moves that will never be answered.
            raise

    def close(self) -> None:
        connection, self._process.connection = self._process.connection, None
        shut_down([connection] if connection else [])

    def _check_forgets(self, client: Client, encoder: Any) -> None:
        """An encoder sees every seat's views, and a copy of its memory would keep their secrets."""
        rng, view, used = random.Random(0), client.reset(), deepcopy(encoder)
        for step in range(MEMORY_STEPS):
            shown, fresh = (self._codec.read(view, own).fields for own in (used, deepcopy(encoder)))
            if any(not np.array_equal(shown[name], fresh[name]) for name in shown):
                raise SparringError(
                    f"{self._codec.game.name} cannot be searched fairly: its encoder remembers "
                    "earlier views, and so the other seats' secrets. Put all that a seat knows in "
                    "its view."
                )
            view = client.reset(step) if view.over else client.act(view.legal.sample(rng))

    def _connection(self) -> Connection:
        if (connection := self._process.connection) is None or connection.child.ended:
            connection = self._process.connection = Connection(self._shared.launch)
            connection.wait()
        return connection

    def _trying(self, ask: Callable[[Connection, Any], Any], about: Any) -> Any:
        """A request names its own state, so after a crash it can simply be made again."""
        while True:
            connection = self._connection()
            try:
                answer = ask(connection, about)
            except (Violation, HarnessError) as fault:
                self._process.count_crash(connection.as_crash(fault, "a search's moves"), [])
            else:
                self._process.crashes_in_a_row = 0
                return answer

    def _with_one_seed(self, states: dict[int, State]) -> dict[int, State]:
        """A state may hold its game's seed, and would then equal that of no other game."""

        def ask(connection: Connection, texts: list[str]) -> dict[str, str]:
            restores = (Request(RESTORE, {"state": DECODE(text), "seed": 0}) for text in texts)
            requests = [each for first in restores for each in (first, Request(SNAPSHOT, {}))]
            kinds = connection.ask_all(requests)
            again = [ENCODE(connection.states[0]) for kind in kinds if kind == SNAPSHOT]
            return dict(zip(texts, again, strict=True))

        plain = self._trying(ask, [state.text for state in states.values() if state.text])
        return {slot: state._replace(text=plain.get(state.text)) for slot, state in states.items()}

    def _answer_each(self, connection: Connection, asked: list[Asked]) -> None:
        codec, requests = self._codec, []
        for state, seat, action, _ in asked:
            draw = {} if state.seed is None else {"seed": state.seed}
            requests += [
                Request(RESTORE, {"state": DECODE(state.text or ""), **draw}),
                Request("act", {"seat": seat, "action": codec.to_game(state.position, action)}),
                Request(SNAPSHOT, {}),
            ]
        kinds = connection.ask_all(requests)
        answers = [(connection.view, connection.states[0]) for kind in kinds if kind == SNAPSHOT]
        for (state, _, _, move), (view, after) in zip(asked, answers, strict=True):
            assert view is not None
            position = codec.read(view, encoder := state.encoder and deepcopy(state.encoder))
            seen = {} if view.over else {view.seat: (position.fields, codec.mask(position.legal))}
            move.rewards = self._paid(view.rewards, view.result or [0] * self.seats)
            move.node = self._node(State(ENCODE(after), None, encoder, encoder and position), seen)

    @cached_property
    def _scratch(self) -> tuple[ManyGames, Buffers]:
        games = ManyGames(self._shared, None, MAX_GAMES, 1, False)
        return games, Buffers.allocate(self._codec.spec, MAX_GAMES)

    def _answer_in_batch(self, connection: Connection, asked: list[Asked]) -> None:
        (games, out), codec = self._scratch, self._codec
        states, seats, paid, results = games.play_from(
            connection,
            out,
            [DECODE(each.state.text or "") for each in asked],
            [each.state.seed for each in asked],
            [codec.to_game(None, each.action) for each in asked],
        )
        fields = out.observations.items()
        for row, (each, seat) in enumerate(zip(asked, seats, strict=True)):
            seen: dict[int, Seen] = {}
            if seat is not None:
                shown = {name: array[row, seat].copy() for name, array in fields}
                seen[seat] = shown, out.masks[row, seat].copy()
            each.move.rewards = self._paid(paid[row], results[row])
            each.move.node = self._node(State(ENCODE(states[row])), seen)

    def _node(self, state: State, seen: dict[int, Seen]) -> Node:
        text = state.text or ""
        self._state_bytes = max(self._state_bytes, len(text))
        if not (self.is_deterministic and seen):
            return Node(state, seen)
        key = short_digest(b"".join([text.encode(), *map(seen_bytes, seen.values())]))
        return self.keep(Node(state, seen, key, len(text)))

    def _paid(self, rewards: Sequence[float], result: Sequence[int]) -> list[float]:
        return list(map(self._reward.pay, zip(rewards, result, strict=True)))


def _is_zero_sum(client: Client) -> bool:
    rng, view, has_paid = random.Random(0), client.reset(), False
    for step in range(ZERO_SUM_STEPS):
        view = client.reset(step) if view.over else client.act(view.legal.sample(rng))
        has_paid |= any(view.rewards)
        for first, second in (view.rewards, view.result or (0, 0)):
            if not math.isclose(first, -second, abs_tol=1e-6):
                return False
    return has_paid
