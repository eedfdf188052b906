"""Saves a user's env, and makes copies of it in which chance and secrets are drawn anew."""

from __future__ import annotations

import pickle
import random
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from envs.adapters.games import Adapter, Position
from envs.adapters.known import resampler_of
from envs.adapters.pickling import (
    Description,
    Pickled,
    generator_state,
    layers,
    new_generator,
    set_generator,
)
from envs.adapters.walks import Seen, seen_bytes
from envs.errors import SparringError
from envs.masks import legal_row
from envs.spec import Spec, pack_masks
from envs.translation import Translation

T = TypeVar("T")
GYMNASIUM_SEED = "_np_random_seed"


class Reset(NamedTuple):
    seed: int | None
    options: dict[str, Any] | None


class Redraw(NamedTuple):
    seat: int
    seed: int


#: All that has happened to an env since a seeded reset. An event is a `Reset`, a `Redraw`, an
#: action in the env's own space, or a plain tuple of the acting seats' actions.
Trail = list[Any]
#: The states of `random` and of `np.random`.
Globals = tuple[Any, Any]


def as_event(moves: dict[int, Any]) -> Any:
    first, *others = moves.values()
    return (first, *others) if others or type(first) is tuple else first


@dataclass(slots=True)
class Saved:
    """A position, as a pickle of its `Adapter` or else as the way to it."""

    pickled: Pickled | None
    trail: Trail
    #: By seat: what a replay must end on, if that is known.
    seen: dict[int, Seen] | None = None
    #: For an env that draws from them: the global generators.
    globals: Globals | None = None


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)


def get_globals() -> Globals:
    return random.getstate(), np.random.get_state()


def set_globals(states: Globals) -> None:
    random.setstate(states[0])
    np.random.set_state(states[1])


@contextmanager
def borrowed_globals(seed: int) -> Iterator[None]:
    """Python's and NumPy's global generators give another stream, and then go on as they were."""
    states = get_globals()
    seed_globals(seed)
    try:
        yield
    finally:
        set_globals(states)


class Copier:
    """How one kind of env is copied. `envs.adapters.examine` finds that out."""

    def __init__(self, build: Callable[[], Adapter], spec: Spec, name: str) -> None:
        self.spec, self.name, self._build = spec, name, build
        self.translation = Translation.of(spec)
        self._all_allowed = pack_masks(np.ones(spec.mask_bits, np.bool_))
        #: Whether a copy is a new env that plays the game again, and not a pickle.
        self.replays = False
        #: False for an env that draws from its spaces.
        self.shares_spaces = True
        #: Whether it draws from `random` or `np.random`.
        self.uses_globals = False
        #: Its attributes that keep the seed, from which it could work out its chance.
        self.seed_names = {GYMNASIUM_SEED}

    def build(self) -> Adapter:
        """A new env, which is closed once it is no longer used."""
        game = _without_window(self._build())
        weakref.finalize(game, game.env.close)
        return game

    def save(self, game: Adapter, trail: Trail, seen: dict[int, Seen] | None = None) -> Saved:
        if self.replays:
            return Saved(None, list(trail), seen)
        return Saved(Pickled.of(game, self.shares_spaces), [])

    def load(
        self, saved: Saved, redraw: Redraw | None = None, spare: Adapter | None = None
    ) -> tuple[Adapter, Position | None]:
        """A copy, and what the seats see of it where the draw has changed that."""
        if saved.pickled is None:
            with self.chance(0):
                game = self.replay(saved, spare or self.build())
            return game, self.redraw(game, redraw) if redraw else None
        game = _without_window(saved.pickled.load(redraw.seed if redraw else None))
        if redraw:
            return game, self._redraw_secrets(game, redraw)
        if game.view is not None:
            game.view.detach()
        return game, None

    def redraw(self, game: Adapter, redraw: Redraw) -> Position | None:
        """Draws anew, in place, the chance to come and what the seat cannot see."""
        for count, generator in enumerate(self.describe(game.env).generators):
            set_generator(generator, generator_state(new_generator(generator, redraw.seed + count)))
        return self._redraw_secrets(game, redraw)

    def describe(self, value: object) -> Description:
        return Description(value, self.seed_names, self.shares_spaces)

    def chance(self, seed: int) -> AbstractContextManager[None]:
        """For the moves of a copy, which must neither foretell nor use up the true game's draws."""
        return borrowed_globals(seed) if self.uses_globals else nullcontext()

    def watch_globals(self, call: Callable[[], T]) -> tuple[T, bool]:
        """What the call returns, and whether it drew from a global generator."""
        before, result = _comparable(get_globals()), call()
        self.uses_globals |= (has_drawn := _comparable(get_globals()) != before)
        return result, has_drawn

    def watch_step(self, game: Adapter, moves: dict[int, Any]) -> tuple[Position, bool]:
        """Also returns whether the move drew from any generator."""
        before = self._generator_states(game)
        position, has_drawn = self.watch_globals(lambda: game.step(moves, False))
        return position, has_drawn or self._generator_states(game) != before

    def _generator_states(self, game: Adapter) -> bytes:
        return pickle.dumps(list(map(generator_state, self.describe(game.env).generators)))

    def see(self, seat: int, observation: Any, mask: Any) -> Seen:
        translation = self.translation.of_seat(seat)
        fields, mask = translation.fields(observation), translation.flat_mask(mask)
        for name, array in fields.items():
            fields[name] = array.copy()  # The env may write its next one in place.
        if mask is None:
            return fields, self._all_allowed
        return fields, pack_masks(legal_row(self.spec, mask)[0])

    def moves(self, seats: Iterable[int], actions: Any) -> dict[int, Any]:
        """The env's own actions, for components by seat."""
        return {seat: self.translation.of_seat(seat).own_action(actions[seat]) for seat in seats}

    def _redraw_secrets(self, game: Adapter, redraw: Redraw) -> Position | None:
        for layer in layers(game.env):
            for name in self.seed_names & vars(layer).keys():
                setattr(layer, name, redraw.seed % 2**31)
        if game.view is not None:
            game.view.detach(*redraw)
        if (resample := resampler_of(game.env)) is None:
            return None
        # A stream of its own, or the chance to come would follow from what is drawn here.
        with self.chance(~redraw.seed % 2**64):
            return game.resample(resample, redraw.seat, np.random.default_rng([redraw.seed, 1]))

    def replay(self, saved: Saved, game: Adapter) -> Adapter:
        position = Position()
        for event in saved.trail:
            if type(event) is Reset:
                position = game.reset(*event)
            elif type(event) is Redraw:
                position = self.redraw(game, event) or position
            else:
                actions = event if type(event) is tuple else (event,)
                if position.terminated or len(actions) != len(position.acting):
                    raise self._does_not_repeat(saved)
                position = self._step_again(game, position, actions, saved)
        for seat, seen in (saved.seen or {}).items():
            again = position.seen.get(seat)
            if again is None or seen_bytes(self.see(seat, *again)) != seen_bytes(seen):
                raise self._does_not_repeat(saved)
        return game

    def _step_again(
        self, game: Adapter, position: Position, actions: Sequence[Any], saved: Saved
    ) -> Position:
        try:
            return game.step(dict(zip(position.acting, actions, strict=True)), False)
        except Exception as error:  # It took these actions the first time.
            raise self._does_not_repeat(saved) from error

    def _does_not_repeat(self, saved: Saved) -> SparringError:
        if saved.trail[0].seed is None:
            return SparringError(
                f"{self.name} cannot be copied, and its game began with no seed to replay it from. "
                "Pass a seed to reset."
            )
        return does_not_repeat(self.name)


def does_not_repeat(name: str) -> SparringError:
    return SparringError(
        f"{name} does not repeat: neither a copy of it, nor a replay of its seed and actions, goes "
        "on as the game did. Take all of its chance from the seed that reset is given."
    )


def _comparable(states: Globals) -> tuple[Any, ...]:
    _, words, *rest = states[1]
    return states[0], np.asarray(words).tobytes(), rest


def _without_window(game: Adapter) -> Adapter:
    if vars(base := game.env.unwrapped).get("render_mode") == "human":
        base.render_mode = None
    return game
