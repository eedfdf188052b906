"""What the tree search plays on, for a game whose rules are Python's or another program's.

These are the `Simulator` and the `Copy` of `envs.search.simulator`, over any `Rules`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import numpy as np

from envs.buffers import Buffers

#: One seat's observation by `Spec.fields`, and its packed mask.
Seen = tuple[dict[str, np.ndarray], np.ndarray]
#: Of the positions that one batch keeps of a game with no chance and no secret.
MAX_KEPT_BYTES = 64 << 20
#: What Python's own objects take for one of them, and for a move to one.
NODE_BYTES, MOVE_BYTES = 1500, 400


def seen_bytes(seen: Seen) -> bytes:
    return b"".join([*(seen[0][name].tobytes() for name in sorted(seen[0])), seen[1].tobytes()])


def short_digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()


def seen_in(buffers: Buffers, slot: int) -> dict[int, Seen]:
    """Copies, for each seat that acts."""
    fields = buffers.observations.items()
    return {
        seat: (
            {name: own[slot, seat].copy() for name, own in fields},
            buffers.masks[slot, seat].copy(),
        )
        for seat in buffers.acting[slot].nonzero()[0].tolist()
    }


@dataclass(slots=True)
class Node:
    """A position."""

    #: Whatever its `Rules` go on from.
    state: Any
    #: For each seat that acts, so empty once the game is over. A mask is empty after truncation.
    seen: dict[int, Seen]
    #: Where nothing is hidden: the digest of the whole position.
    key: bytes = b""
    #: In a deterministic game: the bytes that `state` takes.
    size: int = 0
    #: The seats whose own game has ended.
    out: Collection[int] = ()


@dataclass(slots=True)
class Move:
    """Where some actions led, and what they paid each seat. Empty until the rules answer."""

    node: Node | None = None
    rewards: Sequence[float] = ()


class Rules(ABC):
    """A deterministic game's moves are kept for all of a batch's searches, and so played once."""

    def __init__(self, seats: int, max_decisions: int, is_deterministic: bool) -> None:
        self.seats, self.max_decisions = seats, max_decisions
        #: Whether it has no chance and nothing hidden.
        self.is_deterministic = is_deterministic
        self.moves: dict[tuple[Any, ...], Move] = {}
        self.nodes: dict[bytes, Node] = {}
        self._kept_bytes = 0

    @abstractmethod
    def sample(self, root: Node, seat: int, seed: int, spare: Node | None) -> Node:
        """With what the seat cannot see drawn anew. A deterministic game is not asked."""

    @abstractmethod
    def play(self, node: Node, actions: Sequence[Sequence[int]]) -> Move:
        """Unless the game is deterministic, `node` is not played again."""

    def keep(self, node: Node) -> Node:
        """The node to use for this position of a deterministic game."""
        if (kept := self.nodes.setdefault(node.key, node)) is node:
            arrays = (array for fields, _ in node.seen.values() for array in fields.values())
            self.count(NODE_BYTES + node.size + sum(array.nbytes for array in arrays))
        return kept

    def count(self, size: int) -> None:
        self._kept_bytes += size
        if self._kept_bytes > MAX_KEPT_BYTES:
            self.forget()

    def forget(self) -> None:
        self.moves.clear()
        self.nodes.clear()
        self._kept_bytes = 0


class Simulator:
    def __init__(self, rules: Rules, root: Node, decisions: list[int], episode: int) -> None:
        """`decisions` are each seat's so far."""
        self.rules, self.root, self.decisions, self.episode = rules, root, decisions, episode
        self.is_deterministic = rules.is_deterministic

    def sample(self, seat: int, seed: int, spare: Walk | None) -> Walk:
        if self.is_deterministic:
            return Walk(self.rules, self.root, self.decisions)
        is_ours = isinstance(spare, Walk) and spare.rules is self.rules
        node = self.rules.sample(self.root, seat, seed, spare.node if spare and is_ours else None)
        return Walk(self.rules, node, self.decisions)


class Walk:
    """One simulation's game."""

    __slots__ = ("_asked", "_decisions", "_histories", "_is_capped", "acting", "node", "rules")

    def __init__(self, rules: Rules, node: Node, decisions: list[int]) -> None:
        self.rules, self._decisions = rules, decisions.copy()
        self._asked: Move | None = None
        #: By seat: a digest of all that it has seen and done since the root.
        self._histories = [b"%d" % count for count in decisions]
        self._arrive(node)

    @property
    def out(self) -> Collection[int]:
        return self.node.out

    def observe(self, seat: int) -> Seen:
        fields, mask = self.node.seen[seat]
        return fields, np.zeros_like(mask) if self._is_capped else mask

    def key(self, seat: int) -> bytes:
        if not (key := self.node.key):
            key = self._histories[seat]
        elif not self.rules.is_deterministic:
            # Chance often leads back to a position, and a walk that met its own would end there.
            key += b"%d" % self._decisions[seat]
        return key + b"capped" if self._is_capped else key

    def play(self, actions: Sequence[Sequence[int]]) -> Sequence[float] | None:
        """The rewards, or None if the answer comes with the batch's `settle`."""
        rules, node = self.rules, self.node
        if (move := self._asked) is None:
            move = self._kept_move(actions) if rules.is_deterministic else rules.play(node, actions)
        if move.node is None:
            self._asked = move
            return None
        for seat in node.seen:
            self._decisions[seat] += 1
            if not node.key:
                self._histories[seat] += str(list(actions[seat])).encode()
        self._asked = None
        self._arrive(move.node)
        return move.rewards

    def _kept_move(self, actions: Sequence[Sequence[int]]) -> Move:
        rules, node = self.rules, self.node
        edge: tuple[Any, ...] = (node.key,)
        for seat in node.seen:
            edge += tuple(actions[seat])
        if (move := rules.moves.get(edge)) is None:
            move = rules.moves[edge] = rules.play(node, actions)
            rules.count(MOVE_BYTES)
        return move

    def _arrive(self, node: Node) -> None:
        self.node, self._is_capped = node, False
        self.acting = acting = [False] * self.rules.seats
        for seat, seen in node.seen.items():
            acting[seat] = True
            self._is_capped |= self._decisions[seat] >= self.rules.max_decisions
            if not node.key:
                self._histories[seat] = short_digest(self._histories[seat] + seen_bytes(seen))
