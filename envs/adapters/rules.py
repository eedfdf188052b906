"""A user's env as the `Rules` that a search plays by."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from envs.adapters.copies import Copier, Redraw, Saved, as_event
from envs.adapters.games import Adapter, Position
from envs.adapters.walks import Move, Node, Rules, Seen, seen_bytes, short_digest
from envs.adapters.watchdog import Watch
from envs.errors import SparringError
from envs.rewards import MAX_REWARD
from envs.seeds import next_seed

#: A deterministic game's copies get new generators too, in case it has chance that was not found.
ANY_DRAW = Redraw(0, 0)
#: What a list takes for one event of a trail.
EVENT_BYTES = 8


@dataclass(slots=True)
class Live:
    """A sample that is being played, and the seed of its next move's global generators."""

    game: Adapter
    seed: int


class EnvRules(Rules):
    """A root's state is a `Saved`. Any other's is one too in a deterministic game, else `Live`."""

    def __init__(self, copier: Copier, is_deterministic: bool, watch: Callable[[], Watch]) -> None:
        super().__init__(copier.spec.seats, copier.spec.max_decisions, is_deterministic)
        self._copier, self._watch = copier, watch
        self._spare: Adapter | None = None

    def root(self, saved: Saved, seen: dict[int, Seen], game: Adapter | None = None) -> Node:
        """`game` is in that position, if it is at hand."""
        if not self.is_deterministic:
            return Node(saved, seen)
        if game is None or self._copier.replays:
            self._spare = game = self._copier.load(saved, None, self._spare)[0]
        return self._kept(self._key(game, saved, seen), saved, seen)

    def sample(self, root: Node, seat: int, seed: int, spare: Node | None) -> Node:
        with self._watch():
            redraw, unused = Redraw(seat, seed), spare.state.game if spare else None
            game, position = self._copier.load(root.state, redraw, unused)
            seen = root.seen if position is None else self._seen(position) | {seat: root.seen[seat]}
        return Node(Live(game, seed), seen)

    def play(self, node: Node, actions: Sequence[Sequence[int]]) -> Move:
        copier = self._copier
        moves = copier.moves(node.seen, actions)
        with self._watch():
            if self.is_deterministic:
                live = Live(copier.load(node.state, ANY_DRAW, self._spare)[0], 0)
                self._spare = live.game
            else:
                live = node.state
            live.seed = next_seed(live.seed) if copier.uses_globals else 0
            with copier.chance(live.seed):
                position = live.game.step(moves, False)
        rewards = [float(position.rewards.get(seat, 0)) for seat in range(self.seats)]
        if not abs(sum(map(abs, rewards))) <= MAX_REWARD:
            raise SparringError(f"{copier.name} paid {rewards} in a search. Correct the env.")
        if not (seen := self._seen(position)) or not self.is_deterministic:
            return Move(Node(None if self.is_deterministic else live, seen), rewards)
        trail = [*node.state.trail, as_event(moves)] if copier.replays else []
        key = self._key(live.game, Saved(None, trail), seen)
        if kept := self.nodes.get(key):
            return Move(kept, rewards)
        known = None if position.truncated else seen
        return Move(self._kept(key, copier.save(live.game, trail, known), seen), rewards)

    def _seen(self, position: Position) -> dict[int, Seen]:
        seen = {}
        for seat in () if position.terminated else position.acting:
            fields, mask = seen[seat] = self._copier.see(*position.seen[seat])
            if position.truncated:
                seen[seat] = fields, np.zeros_like(mask)
            elif not mask.any():
                raise SparringError(
                    f"{self._copier.name}'s action mask is empty in a position that a search "
                    "reached. Allow an action, or end the episode."
                )
        return seen

    def _key(self, game: Adapter, saved: Saved, seen: dict[int, Seen]) -> bytes:
        described = self._copier.describe(game.env)
        # Where some of the state cannot be read, the way to it stands for it.
        way = repr(saved.trail).encode() if described.opaque else b""
        return short_digest(described.digest + way + b"".join(map(seen_bytes, seen.values())))

    def _kept(self, key: bytes, saved: Saved, seen: dict[int, Seen]) -> Node:
        size = len(saved.pickled.data) if saved.pickled else len(saved.trail) * EVENT_BYTES
        return self.keep(Node(saved, seen, key, size))
