"""A user's envs as a Batch, one env a slot, in this process."""

from __future__ import annotations

import copy
import inspect
import logging
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cache, cached_property, partial
from typing import Any, NoReturn, Protocol, Self, runtime_checkable

import gymnasium as gym
import numpy as np
from _sparring_native import batches

from envs.adapters.copies import (
    Copier,
    Globals,
    Redraw,
    Reset,
    Saved,
    Trail,
    as_event,
    get_globals,
    seed_globals,
    set_globals,
)
from envs.adapters.examine import Examination
from envs.adapters.games import Adapter, GymnasiumAdapter, Position, adapt
from envs.adapters.pickling import Pickled
from envs.adapters.rules import EnvRules
from envs.adapters.walks import Simulator, seen_in
from envs.adapters.watchdog import BUILD_TIMEOUT_FACTOR, Watch, timeout_seconds
from envs.adapters.wrapped import reported_anyway, with_tables
from envs.batch import Batch, Options, Seeds, Where
from envs.buffers import Buffers
from envs.checks import action_array, checked_seeds, checked_slot, chosen_slots
from envs.copying import Copying, other_env
from envs.errors import SparringError, one_line, whole_number
from envs.figures import Figures, info_sums
from envs.masks import flatten_mask
from envs.pictures import Picture
from envs.pictures.plain import frame_picture, text_picture
from envs.rewards import MAX_REWARD
from envs.seeds import next_seed
from envs.spec import DEFAULT_MAX_DECISIONS, MASK_PLANES, ROLE, unpack_masks
from envs.translation import Leaf, Seated, Translation

#: A reset with no seed adds to a slot's trail while that is shorter than this.
MAX_OLD_EVENTS = 256
MAX_COPIES = 1 << 16
NO_CONTEXT, NO_SLOT = nullcontext(), np.zeros(1, np.int64)


@runtime_checkable
class Saves(Protocol):
    def saved(self, slot: int) -> tuple[Saved | None, list[int]]:
        """A slot's game, or None if it has none, and each seat's decisions in this episode."""


class PythonBatch(Batch):
    """Every seat of `slots` envs, each made by `build()`.

    In a worker, which holds only some of a batch's slots, errors count them from `first_slot`.
    `first_env` is one that has been built already. `keeps_game` is as in `open_batch`.
    """

    _bound_to_buffers = (*Batch._bound_to_buffers, "_writer", "_sums")
    #: False for copies, which share with their original what closing them would release.
    _owns_envs = True
    #: Set once a slot is first copied, and shared with the batches of copies.
    _examination: Examination | None = None
    _rules: EnvRules | None = None

    def __init__(
        self,
        build: Callable[[], Any],
        slots: int,
        max_decisions: int | None = None,
        first_slot: int = 0,
        keeps_game: bool = True,
        first_env: Any = None,
    ) -> None:
        self.slots, self._first_slot, self.name = slots, first_slot, "The env builder"
        self._seconds, self._steps = timeout_seconds(), np.zeros(slots, np.int64)
        self._build: Callable[[], Any] | None = build
        #: Holds the slot in play, so that another thread or process can name it if it hangs.
        self.busy = np.zeros(1, np.int64)
        #: In a batch of copies, a slot has None until it gets a game.
        self._games: list[Any] = []
        try:
            with Watch(self._seconds * BUILD_TIMEOUT_FACTOR, self.busy, self._fault):
                for slot in range(slots):
                    self.busy[0] = slot
                    env = build_env(build) if slot or first_env is None else first_env
                    self._games.append(adapt(env))
            first = self._games[0]
            self.name, self.spec = first.name, first.spec(max_decisions, keeps_game)
            if len({id(game.env.unwrapped) for game in self._games}) < slots:
                raise SparringError(
                    "The env builder returns the same env each time. Build a new one in it."
                )
        except BaseException:
            self.close()
            raise
        metadata = getattr(first.env, "metadata", None) or {}
        self.render_fps = metadata.get("render_fps") or Batch.render_fps
        self._translation = Translation.of(self.spec)
        self._by_seat = list(map(self._translation.of_seat, range(self.spec.seats)))
        self._not_figures = reported_anyway(first.view and first.view.batch.spec)
        self._cap_is_default = (
            not max_decisions and self.spec.max_decisions not in first.step_limits()
        )
        self._allocate()

    def _allocate(self) -> None:
        self.buffers = Buffers.allocate(self.spec, self.slots)
        self._started = np.zeros(self.slots, np.bool_)
        #: By slot and seat, in this episode.
        self._decisions = np.zeros((self.slots, self.spec.seats), np.int64)
        self.figure_seats: np.ndarray = np.full(self.slots, -1)
        self._acting: dict[int, list[int]] = {}
        self._failures: dict[int, str] = {}
        self._episodes = [0] * self.slots
        #: By slot, for an env that turns out to need replaying.
        self._trails: list[Trail] = [[] for _ in range(self.slots)]
        #: In a batch of copies, by slot: its own global generators, or their seed.
        self._globals: dict[int, Globals | int] = {}

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out the builder, which may be a lambda."""
        return super().__getstate__() | {"_build": None, "_examination": None, "_rules": None}

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.copy()

    @cached_property
    def _writer(self) -> batches.EnvWriter:
        return batches.EnvWriter(self, self.rows, self._seat_leaves())

    @cached_property
    def _sums(self) -> batches.InfoSums:
        return info_sums(self._not_figures)

    def take_figures(self) -> Figures:
        return self._sums.take()

    def _seat_leaves(self) -> list[tuple[Leaf, ...]]:
        return [translation.leaves for translation in self._by_seat]

    @property
    def first_env(self) -> Any:
        """The user's env in slot 0, as it was built."""
        return self._game(0).env

    def reset(self, where: Where = None, seeds: Seeds = None, options: Options = None) -> None:
        where, seeds = chosen_slots(self, where), checked_seeds(self, seeds)
        with self._watch(), self._chance():
            self._reset_into(self.buffers, self._writer, where, seeds, options)

    def step(self, actions: np.ndarray, where: Where = None) -> None:
        where, actions = chosen_slots(self, where), action_array(self, actions)
        self.rows.check(actions, where, self._started)
        with self._watch(), self._chance():
            self._step(where, actions)

    @property
    def examination(self) -> Examination:
        if self._examination is None:
            build = self._build or partial(Pickled.of(self.first_env, False).load, 0)
            copier = Copier(lambda: adapt(build_env(build)), self.spec, self.name)
            with self._watch(BUILD_TIMEOUT_FACTOR):
                self._examination = Examination(copier)
        return self._examination

    @property
    def search_settings(self) -> Mapping[str, Any]:  # type: ignore[override]
        return self.examination.settings

    def check_resampling(self) -> None:
        with self._watch(BUILD_TIMEOUT_FACTOR):
            self.examination.check()

    def saved(self, slot: int) -> tuple[Saved | None, list[int]]:
        copier, decisions = self.examination.copier, self._decisions[slot].tolist()
        if not self._started[slot]:
            return None, decisions
        seen = seen_in(self.buffers, slot) if copier.replays else None
        saved = copier.save(self._games[slot], self._trails[slot], seen)
        if copier.uses_globals:
            with self._chance():
                for _ in self._in_turn([slot]):
                    saved.globals = get_globals()
        return saved, decisions

    def simulator(self, slot: int) -> Simulator:
        slot = checked_slot(self, slot)
        return self.simulate(self, slot, self._episodes[slot], self._games[slot])

    def simulate(self, source: Any, slot: int, episode: int, game: Adapter | None) -> Simulator:
        """For a slot of `source`, a batch of the same env that `Saves`."""
        self.examination.check()
        if (
            rules := self._rules
        ) is None or rules.is_deterministic != self.examination.is_deterministic:
            watch = partial(Watch, self._seconds, NO_SLOT, partial(_search_fault, self.name))
            rules = self._rules = EnvRules(self.examination, watch)
        saved, decisions = source.saved(slot)
        if saved is None or not (seen := seen_in(source.buffers, slot)):
            raise SparringError("A seat that has no move to make cannot search. Reset the env.")
        return Simulator(rules, rules.root(saved, seen, game), decisions, episode)

    def blank(self, slots: int) -> Self:
        slots, twin = whole_number("num_envs", slots, 1, MAX_COPIES), copy.copy(self)
        twin.slots, twin._examination, twin._owns_envs = slots, self.examination, False
        twin._games, twin._first_slot = [None] * slots, 0
        twin.busy, twin._steps = np.zeros(1, np.int64), np.zeros(slots, np.int64)
        twin._allocate()
        return twin

    def copy_bytes(self) -> int:
        return super().copy_bytes() + self.examination.copy_bytes

    def copy_slots(
        self, source: Batch, slots: np.ndarray, seat: Any = None, seeds: Seeds = None
    ) -> None:
        copying, copier = Copying(self, source, slots, seat, seeds), self.examination.copier
        if self._owns_envs or not isinstance(source, Saves):
            raise other_env()
        copying.check_acting()
        saves = {origin: source.saved(origin) for origin in np.unique(copying.origins).tolist()}
        self._started[copying.targets] = False
        copying.buffers()
        with self._watch():
            for slot, origin in zip(
                copying.targets.tolist(), copying.origins.tolist(), strict=True
            ):
                self.busy[0], (saved, self._decisions[slot]) = slot, saves[origin]
                if saved is None:
                    continue
                redraw, self._globals[slot] = None, saved.globals or slot
                if copying.seeds is not None:
                    redraw = Redraw(int(copying.seats[slot]), int(copying.seeds[slot]))
                    self._globals[slot] = next_seed(redraw.seed)
                self._games[slot], position = copier.load(saved, redraw, self._games[slot])
                self._trails[slot] = [*saved.trail, redraw] if redraw else saved.trail.copy()
                self._acting[slot] = self.buffers.acting[slot].nonzero()[0].tolist()
                self._failures[slot], self._started[slot] = source.failure(origin), True
                self._episodes[slot] += 1
                if position is not None:
                    self._write(self.buffers, self._writer, slot, position)

    def failure(self, slot: int) -> str:
        return self._failures[slot] if self.buffers.failed[checked_slot(self, slot)] else ""

    def _rendering(self, slot: int) -> tuple[str, str | None, Callable[[], Any]]:
        env = self._game(checked_slot(self, slot)).env
        return self.name, getattr(env, "render_mode", None), env.render

    def render(self, slot: int) -> str:
        return text_of(*self._rendering(slot))

    def picture(self, slot: int, you: int | None = None) -> Picture:
        return picture_of(*self._rendering(slot))

    def close(self) -> None:
        self._examination = self._rules = None
        while self._games:
            game = self._games.pop()
            if self._owns_envs:
                game.env.close()

    def _game(self, slot: int) -> Adapter:
        if self._games[slot] is None:
            self._games[slot] = self.examination.copier.build()
        return self._games[slot]

    def _watch(self, timeouts: int = 1) -> Watch:
        return Watch(self._seconds * timeouts, self.busy, self._fault)

    def _chance(self) -> AbstractContextManager[None]:
        return NO_CONTEXT if self._owns_envs else self.examination.copier.chance(0)

    def _in_turn(self, slots: Iterable[int]) -> Iterable[int]:
        """Inside `_chance`: the slots, each with its own global generators if it is a copy."""
        if self._owns_envs or not self.examination.copier.uses_globals:
            return slots
        return self._with_own_globals(slots)

    def _with_own_globals(self, slots: Iterable[int]) -> Iterator[int]:
        for slot in slots:
            if isinstance(own := self._globals.get(slot, slot), int):
                seed_globals(own)
            else:
                set_globals(own)
            yield slot
            self._globals[slot] = get_globals()

    def _note_reset(self, slot: int, seed: int | None, options: Options) -> Reset:
        """A replay needs a seed, so an env that is replayed gets one when its trail grows long."""
        trail = self._trails[slot]
        is_long = len(trail) >= MAX_OLD_EVENTS
        if seed is None and is_long and self._examination and self._examination.copier.replays:
            seed = next_seed(trail[0].seed or 0)
        if seed is not None or is_long:
            trail.clear()
        trail.append(reset := Reset(seed, None if options is None else dict(options)))
        self._episodes[slot] += 1
        return reset

    def _guard(self, examination: Examination, where: np.ndarray, actions: np.ndarray) -> None:
        for slot in where.nonzero()[0].tolist():
            self.busy[0], seen = slot, seen_in(self.buffers, slot)
            if examination.needs_guard:
                examination.guard(self._games[slot], self._trails[slot], seen, actions[slot])

    def _reset_into(
        self,
        out: Buffers,
        writer: batches.EnvWriter,
        where: np.ndarray,
        seeds: Seeds,
        options: Options,
    ) -> None:
        out.routes[where] = 0
        try:
            for slot in self._in_turn(writer.begin(where, True)):
                self.busy[0] = slot
                seed, own = self._note_reset(
                    slot, None if seeds is None else int(seeds[slot]), options
                )
                position = self._game(slot).reset(seed, own and dict(own))
                if not position.acting:
                    raise SparringError("Nobody can act after a reset. Correct the env's reset.")
                self._write(out, writer, slot, position)
        except Exception as error:
            self._raise_for_slot(error)
        self._finish(out, where)

    def _step(self, where: np.ndarray, actions: np.ndarray) -> None:
        if self._examination and self._examination.needs_guard and self._owns_envs:
            self._guard(self._examination, where, actions)
        slots, games, trails = self._writer.begin(where, False), self._games, self._trails
        own_actions = self._translation.own_actions(actions)
        busy, take_step, seats = self.busy.data, self._writer.take_step, self.spec.seats
        sums, is_game = self._sums, self.spec.wraps is not None
        try:
            for slot in self._in_turn(slots):
                busy[0], game = slot, games[slot]
                if type(game) is GymnasiumAdapter:
                    action = own_actions[slot]
                    trails[slot].append((action,) if type(action) is tuple else action)
                    result = game.env.step(action)
                    masks = (is_game and game.has_games_mask) or game.action_masks
                    rows = None if game.view is None else game.view.batch.rows
                    if take_step(slot, result, masks, sums, rows):
                        continue
                    position = game.read_step(result)
                else:
                    moves = {seat: own_actions[slot * seats + seat] for seat in self._acting[slot]}
                    trails[slot].append(as_event(moves))
                    position = game.step(moves, self._is_at_cap(slot, range(seats)))
                self._apply_cap(slot, position)
                self._add_figures(slot, position)
                self._write(self.buffers, self._writer, slot, position)
        except Exception as error:
            self._raise_for_slot(error)
        self._finish(self.buffers, where)

    def _add_figures(self, slot: int, position: Position) -> None:
        counted, is_over = self.figure_seats.item(slot), position.terminated or position.truncated
        for seat, info, is_last in position.infos:
            if counted in (seat, -1):
                self._sums.add(info, is_last or is_over)

    def _is_at_cap(self, slot: int, seats: Iterable[int]) -> bool:
        return any(self._decisions.item(slot, seat) >= self.spec.max_decisions for seat in seats)

    def _apply_cap(self, slot: int, position: Position) -> None:
        is_live = not (position.terminated or position.truncated)
        # The other seats finish their turns, so an env whose limit is the cap ends by itself.
        if is_live and self._is_at_cap(slot, position.acting):
            self._games[slot].truncate(position)
            if self._cap_is_default:
                warn_of_default_cap(self.name)

    def _write(
        self, out: Buffers, writer: batches.EnvWriter, slot: int, position: Position
    ) -> None:
        game, ended = self._games[slot], position.terminated or position.truncated
        truncated = ended and not position.terminated
        acting = self._acting[slot] = [] if ended else position.acting
        for seat, (observation, mask) in position.seen.items():
            if not writer.observe(slot, seat, observation):
                self._convert_observation(out, slot, seat, observation)
            translation, is_needed = self._by_seat[seat], seat in acting or truncated
            if type(translation) is Seated:
                out.observations[ROLE][slot, seat, translation.number] = 1
                mask = translation.flat_mask(mask) if is_needed else None
            if is_needed and mask is not None and self.spec.depends_on:
                self._write_tables(out, slot, seat, mask)
            elif is_needed and mask is not None and not writer.allow(slot, seat, mask):
                flat = mask if type(translation) is Seated else translation.flat_mask(mask)
                allowed = flatten_mask(flat, self.spec.flat_mask_bits).astype(np.uint8)
                if not writer.allow(slot, seat, allowed) and seat in acting:
                    raise SparringError(
                        "The action mask is empty. Allow an action, or end the episode."
                    )
        for seat in acting:
            out.acting[slot, seat] = True
        for seat, reward in position.rewards.items():
            if not abs(reward) <= MAX_REWARD:
                raise _not_finite("reward", out.rewards)
            out.rewards[slot, seat] = reward
        if ended:
            out.terminated[slot], out.truncated[slot] = position.terminated, truncated
            out.game_over[slot] = not game.game_goes_on()
            for seat, outcome in position.outcomes.items():
                out.outcomes[slot, seat] = outcome
            for seat in position.out_of_game if truncated else ():
                out.routes[slot, seat] = batches.out_of_game
        if game.view is not None:
            inner = game.view.batch
            out.stats[slot] = inner.buffers.stats[0]
            if self.spec.wraps and not ended:
                out.routes[slot] = inner.buffers.routes[0]
            if inner.buffers.failed[0]:
                out.failed[slot], self._failures[slot] = True, inner.failure(0)

    def _write_tables(self, out: Buffers, slot: int, seat: int, mask: Any) -> None:
        flat = flatten_mask(mask, self.spec.flat_mask_bits)[None]
        own = self._games[slot].view.batch.buffers.masks[:, seat]
        out.masks[slot, seat] = with_tables(self.spec, flat, own)[0]

    def _convert_observation(self, out: Buffers, slot: int, seat: int, observation: Any) -> None:
        for leaf in self._by_seat[seat].leaves:
            array = out.observations[leaf.field]
            is_float = array.dtype.kind == "f"
            array[slot, seat] = leaf.encode(observation, None if is_float else array.dtype)
            if is_float and np.count_nonzero(np.isfinite(array[slot, seat])) < array[0, 0].size:
                raise _not_finite(leaf.field, array)

    def _finish(self, out: Buffers, where: np.ndarray) -> None:
        if self.spec.action_groups and MASK_PLANES in self.spec.fields:
            slots, bits = np.flatnonzero(where), self.spec.fields[MASK_PLANES].low.size
            acting, allowed = out.acting[slots], unpack_masks(out.masks[slots], 1 + bits)[..., 1:]
            planes = out.observations[MASK_PLANES][slots].reshape(*acting.shape, bits) != 0
            if (differs := ((planes != allowed).any(axis=2) & acting).any(axis=1)).any():
                raise self._fault(
                    int(slots[differs.argmax()]),
                    f"{MASK_PLANES} is not the action mask from action 1 on, which the network "
                    "takes it to be. Correct it, or give the field another name.",
                )
        self._started |= where

    def _raise_for_slot(self, error: Exception) -> NoReturn:
        """Names the slot in play. All the slots of the call are left in need of a reset."""
        slot = int(self.busy[0])
        if isinstance(error, SparringError):
            raise self._fault(slot, str(error)) from error
        error.add_note(str(self._fault(slot, "The env raised this.")))
        raise error

    def _fault(self, slot: int, cause: str) -> SparringError:
        return env_fault(self.name, self._first_slot + slot, int(self._steps[slot]), cause)


def text_of(name: str, render_mode: str | None, render: Callable[[], Any]) -> str:
    if render_mode != "ansi":
        raise SparringError(f'{name} renders no text. Build it with render_mode="ansi".')
    return str(render())


def picture_of(name: str, render_mode: str | None, render: Callable[[], Any]) -> Picture:
    if render_mode not in ("rgb_array", "ansi"):
        raise SparringError(
            f'{name} renders no picture. Build it with render_mode="rgb_array" or "ansi".'
        )
    return frame_picture(render()) if render_mode == "rgb_array" else text_picture(str(render()))


def env_fault(name: str, slot: int, step: int, cause: str) -> SparringError:
    return SparringError(f"{name}, slot {slot}, step {step}: {cause}")


def _search_fault(name: str, slot: int, cause: str) -> SparringError:
    return SparringError(f"{name}, in a search: {cause}")


def first_env(build: Callable[[], Any]) -> Any:
    """`build_env`, where it is not yet known what kind of env that gives."""
    seconds = timeout_seconds() * BUILD_TIMEOUT_FACTOR
    with Watch(seconds, NO_SLOT, lambda slot, cause: env_fault("The env builder", slot, 0, cause)):
        env = build_env(build)
    return adapt(env) if env is None else env  # Which raises.


def build_env(build: Callable[[], Any]) -> Any:
    """A wrong option or a missing package is bad input. Any other error is the env's own."""
    try:
        return build()
    except (TypeError, gym.error.Error) as error:
        if not _is_bad_input(error, build.keywords if isinstance(build, partial) else {}):
            raise
        raise SparringError(f"The env builder raised {one_line(error)}.") from error


def _is_bad_input(error: Exception, options: Iterable[str]) -> bool:
    # `gym.make` raises a builder's TypeError again, so the first one has the builder's frames.
    traces = error.__traceback__, getattr(error.__context__, "__traceback__", None)
    frames = [frame for trace in traces for frame, _ in traceback.walk_tb(trace)][1:]
    if isinstance(error, gym.error.Error):
        modules = (str(frame.f_globals.get("__name__")) for frame in frames)
        is_gymnasiums = all(module.startswith("gymnasium.") for module in modules)
        return is_gymnasiums or isinstance(error, gym.error.DependencyNotInstalled)
    # An option is unknown only if every function on its way passed it on unread, in `**kwargs`.
    arguments = [inspect.getargvalues(frame) for frame in frames]
    return not frames or any(
        f"keyword argument {name!r}" in str(error)
        and all(each.keywords and name not in each.args for each in arguments)
        for name in options
    )


def _not_finite(name: str, array: np.ndarray) -> SparringError:
    return SparringError(
        f"The {name} holds a NaN, or is too large for {array.dtype}. Correct the env."
    )


@cache
def warn_of_default_cap(name: str) -> None:
    logging.getLogger(__name__).warning(
        f"An episode of {name} was truncated at {DEFAULT_MAX_DECISIONS:,} decisions, since the env "
        "declares no limit. If its episodes are longer, set the env option max_decisions."
    )
