"""Finds out, by playing a user's env, how it can be copied and whether a copy knows too much.

A search may use a copy if the env redraws its own secrets, or if it has none. It has none if each
reset and each move leaves every seat a sight that only one state could give, since a seat that
knew the last state then knows this one. So the test is to try a reset or a move many ways, and
look for two results that look alike and differ inside. The generators do not count, since every
copy gets new ones.
"""

from __future__ import annotations

import math
import pickle
import random
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np

from envs.adapters.copies import (
    Copier,
    Redraw,
    Reset,
    Saved,
    Trail,
    as_event,
    borrowed_globals,
    does_not_repeat,
    seed_globals,
)
from envs.adapters.games import Adapter, ParallelAdapter, Position
from envs.adapters.known import (
    PERFECT_INFORMATION,
    RESAMPLER,
    declares_perfect_information,
    is_open_game,
    resampler_of,
)
from envs.adapters.pickling import generator_state, layers
from envs.adapters.walks import Seen, seen_bytes, short_digest
from envs.errors import SparringError
from envs.masks import sample_actions

#: Large and odd, so that an attribute which equals one is surely the seed.
FIRST_SEED = 314_159_265
#: Random play goes on for this many games or steps, with at most `GAME_STEPS` in one game.
GAMES, STEPS, GAME_STEPS = 12, 96, 48
#: Of its steps, those that are tried in other ways too, and the steps that a copy is followed for.
STEPS_TRIED, STEPS_FOLLOWED = 32, 12
#: So that a secret which is drawn when the env is built shows too.
BUILDS = 4
#: Cap on the moves that are remembered as checked.
MAX_CHECKED = 100_000
#: The trials after which numbers that vary are looked for in the observation.
TRIALS_TO_MATCH = 24
NO_MASK = np.zeros(0, np.uint8)


@dataclass(frozen=True)
class Trials:
    """How often something is tried. Past `least`, it stops once `repeats` results were not new."""

    least: int
    repeats: int = 0
    most: int = 0
    #: The pairs of results that look alike which are played on, where their states do not tell.
    compared: int = 3


RESETS, CHANCE, MOVES = Trials(128, 24, 1024, 24), Trials(8, 6, 256), Trials(24)
#: For a move of a true game.
QUICK = Trials(8, compared=0)


class Outcome(NamedTuple):
    game: Adapter
    position: Position
    #: By seat: the components of the action that it has just made.
    actions: dict[int, list[int]]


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


class Hidden(Exception):
    """Why a copy may know what a seat does not."""


class Examination:
    """Sets up `copier`, or raises if the env can be neither copied nor replayed."""

    def __init__(self, copier: Copier) -> None:
        self.copier, self._name = copier, copier.name
        self._checked: set[tuple[bytes, str]] = set()
        #: Why its copies cannot be resampled, once that has been found.
        self._refusal: str | None = None
        #: Whether the true games' moves must be checked too, as random play misses some.
        self.needs_guard = False
        with borrowed_globals(0):
            self._game = game = copier.build()
            self._is_declared = declares_perfect_information(game.env)
            self._resamples = game.view is not None or resampler_of(game.env) is not None
            #: Kept until `check` has used them.
            self._games = self._find_way_to_copy()
            steps = [step for each in self._games for step in each]
            has_chance = self._resamples or any(step.has_chance for step in steps)
            #: Whether it has no chance and nothing hidden.
            self.is_deterministic = not has_chance and all(
                self._follows(each, 0, Redraw(0, 1)) for each in self._games if each
            )
        paid = [step.rewards for step in steps if any(step.rewards)]
        is_even = all(math.isclose(rewards[0], -sum(rewards[1:])) for rewards in paid)
        #: For `Batch.search_settings`.
        self.settings: dict[str, Any] = {"zero_sum": game.seats == 2 and bool(paid) and is_even}
        if game.seats == 2 and is_open_game(game.env):
            self.settings = {"zero_sum": True, "ceiling": 0.5}

    def check(self) -> None:
        """Raises unless a copy can be made that knows only what a seat does."""
        if games := self._games:
            try:
                with borrowed_globals(0):
                    if self._resamples:
                        self._check_resampler(games)
                    elif not is_open_game(self._game.env):
                        self._check_nothing_hidden(games)
                        self.needs_guard = not self._is_declared
            except Hidden as hidden:
                self._refuse(hidden)
            self._games = []
        if self._refusal:
            raise SparringError(self._refusal)

    def guard(self, game: Adapter, trail: Trail, seen: dict[int, Seen], actions: Any) -> None:
        """Tries the move that a true game is about to make. A secret ends all resampling."""
        chosen = {seat: actions[seat].tolist() for seat in seen}
        move = self.copier.describe(game.env).digest, str(chosen)
        if move in self._checked:
            return
        if len(self._checked) >= MAX_CHECKED:
            self._checked.clear()
        self._checked.add(move)
        step = Step(self.copier.save(game, trail), seen, chosen)
        with self.copier.chance(0):
            try:
                twin = self.copier.load(step.saved, None, self._game)[0]
                step.has_chance = self._play_watching(twin, chosen, 0, self.copier.uses_globals)[1]
                self.is_deterministic &= not step.has_chance
                self._check_step(step, QUICK, QUICK)
            except (Hidden, SparringError) as fault:
                self._refuse(fault)

    def _refuse(self, cause: Exception) -> None:
        self.needs_guard, self._refusal = False, f"{self._name} cannot be searched fairly: {cause}"

    def _find_way_to_copy(self) -> list[list[Step]]:
        """Takes the fastest way whose copies go on as their original did."""
        copier = self.copier
        for copier.replays, copier.shares_spaces in ((False, True), (False, False), (True, False)):
            games = self._play_randomly()
            if games is not None and all(map(self._copies_follow, games)):
                return games
        raise does_not_repeat(self._name)

    def _play_randomly(self) -> list[list[Step]] | None:
        """None if the env cannot be saved."""
        copier, game, rng = self.copier, self._game, np.random.default_rng(0)
        games: list[list[Step]] = []
        while len(games) < GAMES and sum(map(len, games)) < STEPS:
            seed, steps, before = FIRST_SEED + len(games), list[Step](), _global_states()
            position, trail = game.reset(seed, None), [Reset(seed, None)]
            copier.uses_globals |= _global_states() != before
            for layer in layers(game.env):
                kept = vars(layer).items()
                copier.seed_names |= {
                    name for name, own in kept if type(own) is int and own == seed
                }
            while len(steps) < GAME_STEPS and (seen := self._seen(position)):
                try:
                    step = Step(copier.save(game, trail), seen, self._choose(seen, rng))
                except Exception:  # Pickle raises many kinds, and so may the env's own methods.
                    return None
                position, step.has_chance = self._play_watching(game, step.actions, len(steps))
                step.result, step.rewards = self._result(position), [*position.rewards.values()]
                trail.append(as_event(copier.moves(seen, step.actions)))
                steps.append(step)
            games.append(steps)
        return games

    def _play_watching(
        self, game: Adapter, actions: dict[int, list[int]], seed: int, watches_globals: bool = True
    ) -> tuple[Position, bool]:
        """Also returns whether the move drew from a generator."""
        copier = self.copier
        if watches_globals and not copier.replays:
            seed_globals(seed)
        own, shared = self._generator_states(game), watches_globals and _global_states()
        position = game.step(copier.moves(actions, actions), False)
        uses_globals = watches_globals and _global_states() != shared
        copier.uses_globals |= uses_globals
        return position, uses_globals or self._generator_states(game) != own

    def _generator_states(self, game: Adapter) -> bytes:
        generators = self.copier.describe(game.env).generators
        return pickle.dumps(list(map(generator_state, generators)))

    def _copies_follow(self, steps: list[Step]) -> bool:
        firsts = {0, len(steps) // 2, len(steps) - 1} & set(range(len(steps)))
        return all(self._follows(steps, first) for first in sorted(firsts))

    def _follows(self, steps: list[Step], first: int, redraw: Redraw | None = None) -> bool:
        """Whether a copy from before that step goes on as the original did."""
        copier, saved = self.copier, steps[first].saved
        try:
            if copier.replays and not redraw:
                # A replay may seed the global generators, and must then go on with them.
                game = copier.replay(saved, self._game if first else copier.build())
            else:
                game = copier.load(saved, redraw, self._game)[0]
            for at, step in islice(enumerate(steps), first, first + STEPS_FOLLOWED):
                if copier.uses_globals and not copier.replays:
                    seed_globals(at)
                if self._result(self._play(game, step.actions)) != step.result:
                    return False
        except Exception:  # The original made the same moves.
            return False
        return True

    def _check_resampler(self, games: list[list[Step]]) -> None:
        if (view := self._game.view) is not None:
            if isinstance(self._game, ParallelAdapter) and self._game.seats > 1:
                raise Hidden(
                    "its wrappers cannot show what the other seats would see of a new draw. Wrap "
                    "the AEC env instead, or use the env's id."
                )
            try:
                view.batch.check_resampling()
            except SparringError as error:
                raise Hidden(str(error)) from None
            return
        for step in (step for steps in games[:2] for step in steps[:STEPS_FOLLOWED]):
            for seat, (fields, _) in step.seen.items():
                game, position = self.copier.load(step.saved, Redraw(seat, 1), self._game)
                again = self._sights(game, position or Position()).get(seat, fields)
                if any(not np.array_equal(again[name], fields[name]) for name in fields):
                    raise Hidden(f"its {RESAMPLER} changes what the seat sees. Redraw the rest.")

    def _check_nothing_hidden(self, games: list[list[Step]]) -> None:
        if (opaque := self.copier.describe(self._game.env).opaque) and not self._is_declared:
            raise self._may_hide(f"it holds {opaque[0]}, whose state cannot be read")
        builds = [self.copier.build() for _ in range(BUILDS)]
        starts = []
        for game in builds:
            game.reset(FIRST_SEED, None)
            starts.append(self.copier.save(game, [Reset(FIRST_SEED, None)]))

        def reset(trial: int) -> Outcome:
            game = self._load(starts[trial % BUILDS], trial, builds[trial % BUILDS])
            return Outcome(game, game.reset(FIRST_SEED + trial, None), {})

        self._check_shown(reset, RESETS, "after a reset")
        steps = [step for each in games for step in each]
        steps = [step for step in steps if step.has_chance or self._game.seats > 1]
        # Games often begin with their secret moves, so the first ones are all tried.
        rest = steps[STEPS_TRIED // 2 :]
        for step in steps[: STEPS_TRIED // 2] + rest[:: 1 + 2 * len(rest) // STEPS_TRIED]:
            self._check_step(step, CHANCE, MOVES)

    def _check_step(self, step: Step, chance: Trials, moves: Trials) -> None:
        def play(trial: int, actions: dict[int, list[int]]) -> Outcome:
            game = self._load(step.saved, trial, self._game)
            return Outcome(game, self._play(game, actions), actions)

        if step.has_chance:
            self._check_shown(lambda trial: play(trial, step.actions), chance, "after chance")
        if self._game.seats > 1:
            rng = np.random.default_rng(0)
            tried = [step.actions, *(self._choose(step.seen, rng) for _ in range(moves.least - 1))]
            if not step.has_chance:
                tried = list({str(actions): actions for actions in tried}.values())
            when = "after another seat's move"
            self._check_shown(
                lambda trial: play(trial, tried[trial]), replace(moves, least=len(tried)), when
            )

    def _check_shown(self, attempt: Callable[[int], Outcome], trials: Trials, when: str) -> None:
        """Raises unless each seat can tell the results of `attempt(trial)` apart."""
        firsts: dict[tuple[int, str, bytes], tuple[bytes, int]] = {}
        states, repeats, compared = set[bytes](), 0, 0
        for trial in count():
            if trial >= trials.least and (repeats >= trials.repeats or self._is_declared):
                return
            if trial == max(trials.least, TRIALS_TO_MATCH) and self._shows_all_numbers(attempt):
                return
            if trial >= max(trials.least, trials.most):
                raise self._may_hide(f"{when}, it is not clear that a seat sees all that was drawn")
            game, position, actions = attempt(trial)
            if position.terminated or position.truncated:
                repeats += 1
                continue
            described = self.copier.describe(game.env)
            repeats += described.digest in states
            states.add(described.digest)
            for seat, fields in self._sights(game, position).items():
                mask = (
                    self.copier.see(*position.seen[seat])[1] if seat in position.acting else NO_MASK
                )
                known = str((actions.get(seat), position.rewards.get(seat), position.acting))
                sight = seat, known, short_digest(seen_bytes((fields, mask)))
                state, first = firsts.setdefault(sight, (described.digest, trial))
                if (differs := state != described.digest) and not self._is_declared:
                    what = self._difference(attempt, (first, trial))
                    raise self._may_hide(f"{when}, {what} differed in games that look alike")
                # An env that must be replayed may keep some of its state where it cannot be read.
                may_differ = differs or self.copier.replays or described.opaque
                if first != trial and may_differ and (compared := compared + 1) <= trials.compared:
                    self._check_futures(attempt, (first, trial), when)

    def _difference(self, attempt: Callable[[int], Outcome], pair: Sequence[int]) -> str:
        first, second = (self._attributes(attempt(trial).game) for trial in pair)
        differing = (name for name in first if first[name][0] != second.get(name, [None])[0])
        return next((f"its attribute {name}" for name in differing), "its state")

    def _check_futures(
        self, attempt: Callable[[int], Outcome], pair: Sequence[int], when: str
    ) -> None:
        """Two trials that look alike must go on alike, given the same actions and generators."""
        one, other = (list(self._future(attempt(trial), pair[1])) for trial in pair)
        if one != other:
            claim = f"it declares {PERFECT_INFORMATION}, but " if self._is_declared else ""
            raise Hidden(
                f"{claim}{when}, two games that look alike to a seat went on differently. So it "
                "has a secret, or chance that is neither NumPy's nor Python's. Give it a method "
                f"{RESAMPLER}, as docs/your-own-game.md shows."
            )

    def _may_hide(self, cause: str) -> Hidden:
        return Hidden(
            f"{cause}. If it hides something, give it a method {RESAMPLER}, as "
            f"docs/your-own-game.md shows. If not, pass the env option {PERFECT_INFORMATION}=true, "
            "or put that in its metadata."
        )

    def _future(self, outcome: Outcome, seed: int) -> Iterator[bytes]:
        game, position, rng = outcome.game, outcome.position, np.random.default_rng(seed)
        self.copier.redraw(game, Redraw(0, seed))
        if self.copier.uses_globals:
            seed_globals(seed)
        for _ in range(GAME_STEPS):
            if not (seen := self._seen(position)):
                return
            position = self._play(game, self._choose(seen, rng))
            yield self._result(position)

    def _shows_all_numbers(self, attempt: Callable[[int], Outcome]) -> bool:
        """For draws that never repeat: whether each number that varies is in every observation."""
        attributes, sights = [], []
        for trial in range(TRIALS_TO_MATCH):
            outcome = attempt(trial)
            attributes.append(self._attributes(outcome.game))
            seen = self._sights(outcome.game, outcome.position).items()
            sights.append({seat: _numbers(list(fields.values())) for seat, fields in seen})
        try:
            shown = [_columns([each[seat] for each in sights]) for seat in sights[0]]
            for name in {name for each in attributes for name in each}:
                digests, numbers = zip(*(each[name] for each in attributes), strict=True)
                varying = _columns(numbers) if len(set(digests)) > 1 else None
                if varying is not None and not (varying and all(varying <= own for own in shown)):
                    return False
        except (KeyError, TypeError, ValueError):  # It is not numbers, or not always as many.
            return False
        return bool(shown)

    def _attributes(self, game: Adapter) -> dict[str, tuple[bytes, np.ndarray | None]]:
        """Each one's digest, and its numbers if that is all it has. The innermost come first."""
        found: dict[str, tuple[bytes, np.ndarray | None]] = {}
        inside = layers(game.env)
        for layer in reversed(inside):
            for name, own in vars(layer).items():
                if name not in self.copier.seed_names and all(own is not each for each in inside):
                    shown = f"{type(layer).__name__}.{name}" if name in found else name
                    found[shown] = self.copier.describe(own).digest, _numbers(own)
        return found

    def _load(self, saved: Saved, trial: int, spare: Adapter) -> Adapter:
        # Far apart, since the generators of one copy take consecutive seeds.
        game = self.copier.load(saved, Redraw(0, FIRST_SEED * trial), spare)[0]
        if self.copier.uses_globals:
            seed_globals(trial)
        return game

    def _play(self, game: Adapter, actions: dict[int, list[int]]) -> Position:
        return game.step(self.copier.moves(actions, actions), False)

    def _choose(self, seen: dict[int, Seen], rng: np.random.Generator) -> dict[int, list[int]]:
        spec, masks = self.copier.spec, np.array([mask for _, mask in seen.values()])
        actions = sample_actions(spec, masks, rng.random((len(seen), len(spec.components))))
        return dict(zip(seen, actions.tolist(), strict=True))

    def _seen(self, position: Position) -> dict[int, Seen]:
        acting = () if position.terminated or position.truncated else position.acting
        return {seat: self.copier.see(*position.seen[seat]) for seat in acting}

    def _sights(self, game: Adapter, position: Position) -> dict[int, dict[str, np.ndarray]]:
        """The observation of every seat that is in the game."""
        return {seat: self.copier.see(own, None)[0] for seat, own in game.observations(position)}

    def _result(self, position: Position) -> bytes:
        ending = position.rewards, position.acting, position.terminated, position.truncated
        return b"".join([repr(ending).encode(), *map(seen_bytes, self._seen(position).values())])


def _global_states() -> tuple[Any, ...]:
    _, words, *rest = np.random.get_state()
    return random.getstate(), np.asarray(words).tobytes(), rest


def _numbers(value: Any) -> np.ndarray | None:
    """Flat, and rounded as an observation most often is."""
    if isinstance(value, dict | list | tuple | deque):
        parts = list(map(_numbers, value.values() if isinstance(value, dict) else value))
        is_whole = all(part is not None for part in parts)
        return np.concatenate([np.zeros(0, np.float32), *parts]) if is_whole else None
    if isinstance(value, int | float | np.generic | np.ndarray):
        array = np.ravel(value)
        return array.astype(np.float32) if array.dtype.kind in "biuf" else None
    return None


def _columns(rows: Sequence[Any]) -> set[bytes]:
    """For each place whose number varies: that number in every row."""
    columns = np.stack([np.frombuffer(row, np.float32) for row in rows]).T
    return {column.tobytes() for column in columns[(columns != columns[:, :1]).any(axis=1)]}
