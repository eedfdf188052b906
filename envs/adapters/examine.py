"""Finds out, by playing a user's env, whether a copy of it knows too much.

A search may use a copy if the env redraws its own secrets, or if it has none. It has none if each
reset and each move leaves every seat a sight that only one state could give, since a seat that
knew the last state then knows this one. So the test is to try a reset or a move many ways, and
look for two results that look alike and differ inside. The generators do not count, since every
copy gets new ones.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, product
from typing import Any, NamedTuple

import numpy as np

from envs.adapters.copies import (
    Copier,
    Redraw,
    Reset,
    Saved,
    Trail,
    borrowed_globals,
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
from envs.adapters.pickling import layers
from envs.adapters.random_play import FIRST_SEED, GAME_STEPS, STEPS_FOLLOWED, RandomPlay, Step
from envs.adapters.walks import Seen, seen_bytes, short_digest
from envs.errors import SparringError

#: Of the steps of random play, those that are tried in other ways too.
STEPS_TRIED = 32
#: For a resampler: the resets in which to find games that look alike, the pairs of them that are
#: compared, and the draws in which it must change what they differ in.
RESETS_TO_PAIR, PAIRS, DRAWS = 64, 6, 12
#: What a copy takes beside its env's own state: its adapter, its generators and its slot.
COPY_BYTES = 8 << 10
#: A copy's own global generators.
GLOBALS_BYTES = 28 << 10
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
    #: Of those, the pairs that are played on though their states are equal. A secret can be kept
    #: where copies share it, such as on a class.
    compared_anyway: int = 0


RESETS, CHANCE, MOVES = Trials(128, 24, 1024, 24, 12), Trials(8, 6, 256), Trials(24)
#: For a move of a true game.
QUICK = Trials(8, compared=0)


class Outcome(NamedTuple):
    game: Adapter
    position: Position
    #: By seat: the components of the action that it has just made.
    actions: dict[int, list[int]]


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
            self._random = RandomPlay(copier)
            self._game = game = self._random.game
            self._is_declared = declares_perfect_information(game.env)
            self._resamples = game.view is not None or resampler_of(game.env) is not None
            #: Kept until `check` has used them.
            self._games, self._random.games = self._random.games, []
            steps = [step for each in self._games for step in each]
            has_chance = self._resamples or any(step.has_chance for step in steps)
            #: Whether it has no chance and nothing hidden.
            self.is_deterministic = not has_chance and all(
                self._random.follows(each, 0, Redraw(0, 1)) for each in self._games if each
            )
        described = copier.describe(game.env)
        #: Whether a position is known by its state, once `check` has found that nothing is hidden.
        self.shows_state = not (self._resamples or copier.replays or described.opaque)
        #: Whether it is a library's game, which we know to hide nothing.
        self.is_known = is_open_game(game.env)
        self.copy_bytes = COPY_BYTES + described.size + GLOBALS_BYTES * copier.uses_globals
        self.copy_bytes += game.view.batch.copy_bytes() if game.view else 0
        paid = [step.rewards for step in steps if any(step.rewards)]
        is_even = all(math.isclose(rewards[0], -sum(rewards[1:])) for rewards in paid)
        #: For `Batch.search_settings`.
        self.settings: dict[str, Any] = {"zero_sum": game.seats == 2 and bool(paid) and is_even}
        if game.seats == 2 and self.is_known:
            self.settings = {"zero_sum": True, "ceiling": 0.5}

    def check(self) -> None:
        """Raises unless a copy can be made that knows only what a seat does."""
        if games := self._games:
            try:
                with borrowed_globals(0):
                    if self._resamples:
                        self._check_resampler(games)
                        self._check_all_is_redrawn()
                    elif not (self.is_known and self._builds_agree()):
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
        with borrowed_globals(0):
            try:
                twin = self.copier.load(step.saved, None, self._game)[0]
                step.has_chance = self.copier.watch_step(twin, self.copier.moves(seen, chosen))[1]
                self.is_deterministic &= not step.has_chance
                self._check_step(step, QUICK, QUICK)
            except (Hidden, SparringError) as fault:
                self._refuse(fault)

    def _refuse(self, cause: Exception) -> None:
        self.needs_guard, self._refusal = False, f"{self._name} cannot be searched fairly: {cause}"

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
                load = partial(self.copier.load, step.saved, Redraw(seat, 1), self._game)
                game, position = self.copier.watch_globals(load)[0]
                again = self._random.sights(game, position or Position()).get(seat, fields)
                if any(not np.array_equal(again[name], fields[name]) for name in fields):
                    raise Hidden(f"its {RESAMPLER} changes what the seat sees. Redraw the rest.")

    def _check_all_is_redrawn(self) -> None:
        """Looks for a secret that a reset deals and that the resampler leaves as it was."""
        firsts: dict[tuple[int, bytes], Saved] = {}
        pairs, game = 0, self._game
        for seed in range(FIRST_SEED, FIRST_SEED + RESETS_TO_PAIR):
            position = game.reset(seed, None)
            saved = self.copier.save(game, [Reset(seed, None)])
            seat, seen = next(iter(self._random.seen(position).items()))
            if (first := firsts.setdefault((seat, seen_bytes(seen)), saved)) is not saved:
                self._check_pair((first, saved), Redraw(seat, seed), deepcopy(position))
                if (pairs := pairs + 1) == PAIRS:
                    return

    def _check_pair(self, pair: Sequence[Saved], redraw: Redraw, position: Position) -> None:
        """Gives one game what the other has and no draw changes. It must then go on as before."""

        def digests(saved: Saved, draw: Redraw | None = None) -> dict[str, bytes]:
            game = self.copier.load(saved, draw, self._game)[0]
            return {name: own[0] for name, own in self._attributes(game).items()}

        true = [digests(saved) for saved in pair]
        kept = [name for name, own in true[0].items() if true[1].get(name, own) != own]
        for draw, (saved, before) in product(range(DRAWS), zip(pair, true, strict=True)):
            after = digests(saved, Redraw(redraw.seat, FIRST_SEED * draw)) if kept else {}
            kept = [name for name in kept if after.get(name) == before[name]]
        if not kept:
            return
        futures, theirs = [], self._places(self.copier.load(pair[1])[0])
        for taken in ([], kept):
            game, redrawn = self.copier.load(pair[0], redraw, self._game)
            for name in taken:
                (layer, key), (source, _) = self._places(game)[name], theirs[name]
                vars(layer)[key] = vars(source)[key]
            futures.append(list(self._future(Outcome(game, redrawn or position, {}), redraw.seed)))
        if futures[0] != futures[1]:
            raise Hidden(
                f"two games that look alike differ in {', '.join(kept)} and go on differently, "
                f"but no {RESAMPLER} changes that. Draw it anew there."
            )

    def _builds(self) -> list[Adapter]:
        builds = [self.copier.build() for _ in range(BUILDS)]
        for game in builds:
            game.reset(FIRST_SEED, None)
        return builds

    def _builds_agree(self) -> bool:
        """FrozenLake can draw its map when it is built."""
        return len({self.copier.describe(game.env).digest for game in self._builds()}) == 1

    def _check_nothing_hidden(self, games: list[list[Step]]) -> None:
        if (opaque := self.copier.describe(self._game.env).opaque) and not self._is_declared:
            raise self._may_hide(f"it holds {opaque[0]}, whose state cannot be read")
        builds = self._builds()
        starts = [self.copier.save(game, [Reset(FIRST_SEED, None)]) for game in builds]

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
            return Outcome(game, self._random.play(game, actions), actions)

        if step.has_chance:
            self._check_shown(lambda trial: play(trial, step.actions), chance, "after chance")
        if self._game.seats > 1:
            rng = np.random.default_rng(0)
            tried = [
                step.actions,
                *(self._random.choose(step.seen, rng) for _ in range(moves.least - 1)),
            ]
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
            for seat, fields in self._random.sights(game, position).items():
                mask = (
                    self.copier.see(seat, *position.seen[seat])[1]
                    if seat in position.acting
                    else NO_MASK
                )
                known = str((actions.get(seat), position.rewards.get(seat), position.acting))
                sight = seat, known, short_digest(seen_bytes((fields, mask)))
                state, first = firsts.setdefault(sight, (described.digest, trial))
                if (differs := state != described.digest) and not self._is_declared:
                    what = self._difference(attempt, (first, trial))
                    raise self._may_hide(f"{when}, {what} differed in games that look alike")
                # An env that must be replayed may keep some of its state where it cannot be read.
                may_differ = differs or self.copier.replays or bool(described.opaque)
                may_differ |= compared < trials.compared_anyway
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
        one, other = (
            list(self._future(self._redrawn(attempt(trial), pair[1]), pair[1])) for trial in pair
        )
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

    def _redrawn(self, outcome: Outcome, seed: int) -> Outcome:
        self.copier.redraw(outcome.game, Redraw(0, seed))
        return outcome

    def _future(self, outcome: Outcome, seed: int) -> Iterator[bytes]:
        game, position, rng = outcome.game, outcome.position, np.random.default_rng(seed)
        if self.copier.uses_globals:
            seed_globals(seed)
        for _ in range(GAME_STEPS):
            if not (seen := self._random.seen(position)):
                return
            position = self._random.play(game, self._random.choose(seen, rng))
            yield self._random.result(position)

    def _shows_all_numbers(self, attempt: Callable[[int], Outcome]) -> bool:
        """For draws that never repeat: whether each number that varies is in every observation."""
        attributes, sights = [], []
        for trial in range(TRIALS_TO_MATCH):
            outcome = attempt(trial)
            attributes.append(self._attributes(outcome.game))
            seen = self._random.sights(outcome.game, outcome.position).items()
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
        values = ((name, vars(layer)[key]) for name, (layer, key) in self._places(game).items())
        return {name: (self.copier.describe(own).digest, _numbers(own)) for name, own in values}

    def _places(self, game: Adapter) -> dict[str, tuple[Any, str]]:
        """By a name for people: the layer and the key of each attribute that counts."""
        found: dict[str, tuple[Any, str]] = {}
        inside = layers(game.env)
        for layer in reversed(inside):
            for name, own in vars(layer).items():
                if name not in self.copier.seed_names and all(own is not each for each in inside):
                    found[f"{type(layer).__name__}.{name}" if name in found else name] = layer, name
        return found

    def _load(self, saved: Saved, trial: int, spare: Adapter) -> Adapter:
        # Far apart, since the generators of one copy take consecutive seeds.
        game = self.copier.load(saved, Redraw(0, FIRST_SEED * trial), spare)[0]
        if self.copier.uses_globals:
            seed_globals(trial)
        return game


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
