"""Finds out, by playing a user's env at random, how it can be copied."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from envs.adapters.copies import (
    Copier,
    Redraw,
    Reset,
    Saved,
    Trail,
    as_event,
    does_not_repeat,
    seed_globals,
)
from envs.adapters.games import Adapter, Position
from envs.adapters.pickling import layers
from envs.adapters.walks import Seen, seen_bytes
from envs.masks import sample_actions

#: Large and odd, so that an attribute which equals one is surely the seed.
FIRST_SEED = 314_159_265
#: Random play goes on for this many games or steps, with at most `GAME_STEPS` in one game.
GAMES, STEPS, GAME_STEPS = 12, 96, 48
#: The steps that a copy is followed for.
STEPS_FOLLOWED = 12


@dataclass
class Step:
    """One of random play."""

    saved: Saved
    seen: dict[int, Seen]
    actions: dict[int, list[int]]
    #: What the seats were shown after it, and whether it drew from a generator.
    result: bytes = b""
    has_chance: bool = False
    rewards: Sequence[float] = ()


class RandomPlay:
    """Sets up `copier`, or raises if the env can be neither copied nor replayed.

    It plays an env of its own, and seeds the global generators, so its caller borrows those.
    """

    def __init__(self, copier: Copier) -> None:
        self.copier, self.game = copier, copier.build()
        self.games = self._find_way_to_copy()

    def _find_way_to_copy(self) -> list[list[Step]]:
        """Takes the fastest way whose copies go on as their original did."""
        copier = self.copier
        for copier.replays, copier.shares_spaces in ((False, True), (False, False), (True, False)):
            games = self._play_randomly()
            if games is not None and all(map(self._copies_follow, games)):
                return games
        raise does_not_repeat(self.copier.name)

    def _play_randomly(self) -> list[list[Step]] | None:
        """None if the env cannot be saved."""
        copier, game, rng = self.copier, self.game, np.random.default_rng(0)
        games: list[list[Step]] = []
        while len(games) < GAMES and sum(map(len, games)) < STEPS:
            seed, steps = FIRST_SEED + len(games), list[Step]()
            position = copier.watch_globals(partial(game.reset, seed, None))[0]
            trail: Trail = [Reset(seed, None)]
            for layer in layers(game.env):
                kept = vars(layer).items()
                copier.seed_names |= {
                    name for name, own in kept if type(own) is int and own == seed
                }
            while len(steps) < GAME_STEPS and (seen := self.seen(position)):
                try:
                    step = Step(copier.save(game, trail), seen, self.choose(seen, rng))
                except Exception:  # Pickle raises many kinds, and so may the env's own methods.
                    return None
                if not copier.replays:
                    seed_globals(len(steps))
                moves = copier.moves(seen, step.actions)
                position, step.has_chance = copier.watch_step(game, moves)
                step.result, step.rewards = self.result(position), [*position.rewards.values()]
                trail.append(as_event(moves))
                steps.append(step)
            games.append(steps)
        return games

    def _copies_follow(self, steps: list[Step]) -> bool:
        firsts = {0, len(steps) // 2, len(steps) - 1} & set(range(len(steps)))
        return all(self.follows(steps, first) for first in sorted(firsts))

    def follows(self, steps: list[Step], first: int, redraw: Redraw | None = None) -> bool:
        """Whether a copy from before that step goes on as the original did."""
        copier, saved = self.copier, steps[first].saved
        try:
            if copier.replays and not redraw:
                # A replay may seed the global generators, and must then go on with them.
                game = copier.replay(saved, self.game if first else copier.build())
            else:
                game = copier.load(saved, redraw, self.game)[0]
            for at, step in islice(enumerate(steps), first, first + STEPS_FOLLOWED):
                if copier.uses_globals and not copier.replays:
                    seed_globals(at)
                if self.result(self.play(game, step.actions)) != step.result:
                    return False
        except Exception:  # The original made the same moves.
            return False
        return True

    def play(self, game: Adapter, actions: dict[int, list[int]]) -> Position:
        return game.step(self.copier.moves(actions, actions), False)

    def choose(self, seen: dict[int, Seen], rng: np.random.Generator) -> dict[int, list[int]]:
        spec, masks = self.copier.spec, np.array([mask for _, mask in seen.values()])
        actions = sample_actions(spec, masks, rng.random((len(seen), spec.action_width)))
        return dict(zip(seen, actions.tolist(), strict=True))

    def seen(self, position: Position) -> dict[int, Seen]:
        acting = () if position.terminated or position.truncated else position.acting
        return {seat: self.copier.see(seat, *position.seen[seat]) for seat in acting}

    def sights(self, game: Adapter, position: Position) -> dict[int, dict[str, np.ndarray]]:
        """The observation of every seat that is in the game."""
        return {
            seat: self.copier.see(seat, own, None)[0] for seat, own in game.observations(position)
        }

    def result(self, position: Position) -> bytes:
        ending = position.rewards, position.acting, position.terminated, position.truncated
        return b"".join([repr(ending).encode(), *map(seen_bytes, self.seen(position).values())])
