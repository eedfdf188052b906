"""A user's env as the `Rules` that a search plays by."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from envs.adapters.copies import Redraw, Saved, Trail, as_event
from envs.adapters.examine import Examination
from envs.adapters.games import Adapter, Position
from envs.adapters.walks import Move, Node, Rules, Seen, seen_bytes, short_digest
from envs.adapters.watchdog import Watch
from envs.errors import SparringError
from envs.rewards import MAX_REWARD
from envs.search.simulator import FoundChance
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

    def __init__(self, examination: Examination, watch: Callable[[], Watch]) -> None:
        spec = examination.copier.spec
        super().__init__(spec.seats, spec.max_decisions, examination.is_deterministic)
        self._examination, self._copier, self._watch = examination, examination.copier, watch
        self._spare: Adapter | None = None

    def root(self, saved: Saved, seen: dict[int, Seen], game: Adapter | None = None) -> Node:
        """`game` is in that position, if it is at hand."""
        if not (self.is_deterministic or self._examination.shows_state):
            return Node(saved, seen)
        if game is None or self._copier.replays:
            self._spare = game = self._copier.load(saved, None, self._spare)[0]
        root = Node(saved, seen, self._key(game, saved.trail, seen), out=game.out_of_game())
        return self._kept(root) if self.is_deterministic else root

    def sample(self, root: Node, seat: int, seed: int, spare: Node | None) -> Node:
        with self._watch():
            redraw, unused = Redraw(seat, seed), spare.state.game if spare else None
            game, position = self._copier.load(root.state, redraw, unused)
            seen = root.seen if position is None else self._seen(position) | {seat: root.seen[seat]}
        return Node(Live(game, seed), seen, root.key, out=game.out_of_game())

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
                position = self._step(live.game, moves)
        rewards = [float(position.rewards.get(seat, 0)) for seat in range(self.seats)]
        if not abs(sum(map(abs, rewards))) <= MAX_REWARD:
            raise SparringError(f"{copier.name} paid {rewards} in a search. Correct the env.")
        game, seen = live.game, self._seen(position)
        after = Node(None if self.is_deterministic else live, seen, out=game.out_of_game())
        if not (seen and node.key):
            return Move(after, rewards)
        trail = [*node.state.trail, as_event(moves)] if copier.replays else []
        after.key = self._key(game, trail, seen)
        if not self.is_deterministic:
            return Move(after, rewards)
        if kept := self.nodes.get(after.key):
            return Move(kept, rewards)
        after.state = copier.save(game, trail, None if position.truncated else seen)
        return Move(self._kept(after), rewards)

    def _step(self, game: Adapter, moves: dict[int, Any]) -> Position:
        """A search reaches moves that random play did not, and must not take luck for a proof."""
        if not self.is_deterministic or self._examination.is_known:
            return game.step(moves, False)
        position, has_chance = self._copier.watch_step(game, moves)
        if has_chance:
            self._examination.is_deterministic = False
            raise FoundChance
        return position

    def _seen(self, position: Position) -> dict[int, Seen]:
        """After truncation the critic values each seat that was still playing, as in training."""
        if position.terminated:
            return {}
        if position.truncated:
            seats = sorted(position.seen.keys() - set(position.out_of_game))
            last = ((seat, self._copier.see(seat, position.seen[seat][0], None)) for seat in seats)
            return {seat: (fields, np.zeros_like(mask)) for seat, (fields, mask) in last}
        seen = {seat: self._copier.see(seat, *position.seen[seat]) for seat in position.acting}
        if not all(mask.any() for _, mask in seen.values()):
            raise SparringError(
                f"{self._copier.name}'s action mask is empty in a position that a search reached. "
                "Allow an action, or end the episode."
            )
        return seen

    def _key(self, game: Adapter, trail: Trail, seen: dict[int, Seen]) -> bytes:
        described = self._copier.describe(game.env)
        # Where some of the state cannot be read, the way to it stands for it.
        way = repr(trail).encode() if described.opaque else b""
        return short_digest(described.digest + way + b"".join(map(seen_bytes, seen.values())))

    def _kept(self, node: Node) -> Node:
        saved = node.state
        node.size = len(saved.pickled.data) if saved.pickled else len(saved.trail) * EVENT_BYTES
        return self.keep(node)
