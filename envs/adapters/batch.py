"""A user's envs as a Batch, one env a slot, in this process."""

from __future__ import annotations

import inspect
import logging
import traceback
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

import gymnasium as gym
import numpy as np

from envs.adapters.games import Adapter, Position, adapt
from envs.adapters.watchdog import BUILD_TIMEOUT_FACTOR, Watch, timeout_seconds
from envs.batch import Batch, Options, Seeds, Where
from envs.buffers import Buffers
from envs.checks import checked_actions, checked_seeds, checked_slot, chosen_slots
from envs.errors import SparringError, one_line
from envs.masks import mask_entries, not_a_mask
from envs.pictures import Picture
from envs.pictures.plain import frame_picture, text_picture
from envs.spec import DEFAULT_MAX_DECISIONS, MASK_PLANES, pack_masks
from envs.translation import Translation


class PythonBatch(Batch):
    """Every seat of `slots` envs, each made by `build()`.

    In a worker, which holds only some of a batch's slots, errors count them from `first_slot`.
    """

    def __init__(
        self,
        build: Callable[[], Any],
        slots: int,
        max_decisions: int | None = None,
        first_slot: int = 0,
    ) -> None:
        self.slots, self._first_slot, self.name = slots, first_slot, "The env builder"
        self._seconds, self._steps = timeout_seconds(), [0] * slots
        #: Holds the slot in play, so that another thread or process can name it if it hangs.
        self.busy = np.zeros(1, np.int64)
        self._games: list[Adapter] = []
        try:
            with Watch(self._seconds * BUILD_TIMEOUT_FACTOR, self.busy, self._fault):
                for slot in range(slots):
                    self.busy[0] = slot
                    self._games.append(adapt(build_env(build)))
            first = self._games[0]
            self.name, self.spec = first.name, first.spec(max_decisions)
            if len({id(game.env.unwrapped) for game in self._games}) < slots:
                raise SparringError(
                    "The env builder returns the same env each time. Build a new one in it."
                )
        except BaseException:
            self.close()
            raise
        metadata = getattr(first.env, "metadata", None) or {}
        self.render_fps = metadata.get("render_fps") or Batch.render_fps
        self.buffers = Buffers.allocate(self.spec, slots)
        self._translation = Translation.of(self.spec)
        #: Each leaf, with the type to cast it to. Floats are checked later, for all slots at once.
        self._leaves = [
            (leaf, dtype if (dtype := self.spec.fields[leaf.field].dtype).kind != "f" else None)
            for leaf in self._translation.leaves
        ]
        #: The masks as the envs gave them, to be checked and packed all at once.
        self._masks = np.ones((slots, first.seats, self.spec.flat_mask_bits), np.float32)
        self._started = np.zeros(slots, np.bool_)
        self._acting: dict[int, list[int]] = {}
        self._decisions: dict[int, list[int]] = {}
        self._failures: dict[int, str] = {}
        self._cap_is_default = (
            not max_decisions and self.spec.max_decisions not in first.step_limits()
        )

    @property
    def first_env(self) -> Any:
        """The user's env in slot 0, as it was built."""
        return self._games[0].env

    def reset(self, where: Where = None, seeds: Seeds = None, options: Options = None) -> None:
        where, seeds = chosen_slots(self, where), checked_seeds(self, seeds)
        with Watch(self._seconds, self.busy, self._fault):
            self._reset_into(self.buffers, where, seeds, options)

    def step(self, actions: np.ndarray, where: Where = None) -> None:
        where = chosen_slots(self, where)
        actions = checked_actions(self, actions, where, self._started)
        with Watch(self._seconds, self.busy, self._fault):
            self._step_into(self.buffers, where, actions)

    def failure(self, slot: int) -> str:
        return self._failures[slot] if self.buffers.failed[checked_slot(self, slot)] else ""

    def render(self, slot: int) -> str:
        env = self._games[checked_slot(self, slot)].env
        if getattr(env, "render_mode", None) != "ansi":
            raise SparringError(f'{self.name} renders no text. Build it with render_mode="ansi".')
        return str(env.render())

    def picture(self, slot: int, you: int | None = None) -> Picture:
        env = self._games[checked_slot(self, slot)].env
        if (mode := getattr(env, "render_mode", None)) not in ("rgb_array", "ansi"):
            raise SparringError(
                f'{self.name} renders no picture. Build it with render_mode="rgb_array" or "ansi".'
            )
        shown = env.render()
        return frame_picture(shown) if mode == "rgb_array" else text_picture(str(shown))

    def close(self) -> None:
        while self._games:
            self._games.pop().env.close()

    def _reset_into(self, out: Buffers, where: np.ndarray, seeds: Seeds, options: Options) -> None:
        def reset_slot(slot: int) -> Position:
            self._decisions[slot] = [0] * self.spec.seats
            seed = None if seeds is None else int(seeds[slot])
            position = self._games[slot].reset(seed, None if options is None else dict(options))
            if not position.acting:
                raise SparringError("Nobody can act after a reset. Correct the env's reset.")
            return position

        for array in (*out.observations.values(), out.elapsed):
            array[where] = 0
        self._play(out, where, reset_slot)

    def _step_into(self, out: Buffers, where: np.ndarray, actions: np.ndarray) -> None:
        own_action, listed = self._translation.own_action, actions.tolist()
        cap = self.spec.max_decisions

        def step_slot(slot: int) -> Position:
            self._steps[slot] += 1
            decisions, moves = self._decisions[slot], {}
            for seat in self._acting[slot]:
                decisions[seat] += 1
                moves[seat] = own_action(listed[slot][seat])
            game, at_cap = self._games[slot], max(decisions) >= cap
            position = game.step(moves, at_cap)
            is_live = not (position.terminated or position.truncated)
            # The other seats finish their turns, so an env whose limit is the cap ends by itself.
            if at_cap and is_live and any(decisions[seat] >= cap for seat in position.acting):
                game.truncate(position)
                if self._cap_is_default:
                    _warn_of_default_cap(self.name)
            return position

        out.elapsed[where] = 1
        self._play(out, where, step_slot)

    def _play(self, out: Buffers, where: np.ndarray, play: Callable[[int], Position]) -> None:
        slots = np.flatnonzero(where)
        rows = slice(None) if len(slots) == self.slots else slots
        endings = out.terminated, out.truncated, out.game_over, out.failed, out.outcomes
        # If an env raises, these slots are left in need of a reset.
        for array in (self._started, out.acting, out.rewards, *endings):
            array[rows] = 0
        self._masks[rows] = 1
        for slot in slots.tolist():
            self.busy[0] = slot
            try:
                self._write(out, slot, play(slot))
            except SparringError as error:
                raise self._fault(slot, str(error)) from error
            except Exception as error:
                error.add_note(str(self._fault(slot, "The env raised this.")))
                raise
        self._pack_masks(out, slots)
        for name, array in {"reward": out.rewards, **out.observations}.items():
            if array.dtype.kind == "f" and not (finite := np.isfinite(array[rows])).all():
                cause = f"The {name} holds a NaN, or is too large for {array.dtype}."
                raise self._fault(_first(slots, ~finite), f"{cause} Correct the env.")
        self._started[rows] = True

    def _write(self, out: Buffers, slot: int, position: Position) -> None:
        game, ended = self._games[slot], position.terminated or position.truncated
        truncated = ended and not position.terminated
        acting = self._acting[slot] = [] if ended else position.acting
        for seat, (observation, mask) in position.seen.items():
            for leaf, dtype in self._leaves:
                out.observations[leaf.field][slot, seat] = leaf.encode(observation, dtype)
            if mask is not None and (seat in acting or truncated):
                self._masks[slot, seat] = mask_entries(mask, self.spec.flat_mask_bits)
        for seat in acting:
            out.acting[slot, seat] = True
        for seat, reward in position.rewards.items():
            out.rewards[slot, seat] = reward
        if ended:
            out.terminated[slot], out.truncated[slot] = position.terminated, truncated
            out.game_over[slot] = not game.game_goes_on()
            for seat, outcome in position.outcomes.items():
                out.outcomes[slot, seat] = outcome
        if game.view is not None:
            inner = game.view.batch
            out.stats[slot] = inner.buffers.stats[0]
            if inner.buffers.failed[0]:
                out.failed[slot], self._failures[slot] = True, inner.failure(0)

    def _pack_masks(self, out: Buffers, slots: np.ndarray) -> None:
        entries, acting = self._masks[slots], out.acting[slots]
        allowed = entries != 0
        if (odd := entries != allowed).any():
            raise self._fault(_first(slots, odd), str(not_a_mask(entries[odd][0])))
        empty = ~np.logical_or.reduceat(allowed, self.spec.component_starts, axis=2).all(axis=2)
        if (stuck := empty & acting).any():
            cause = "The action mask is empty. Allow an action, or end the episode."
            raise self._fault(_first(slots, stuck), cause)
        if self.spec.action_groups:
            bits = self.spec.fields[MASK_PLANES].low.size
            planes = out.observations[MASK_PLANES][slots].reshape(*acting.shape, bits) != 0
            if (differs := (planes != allowed[..., 1 : 1 + bits]).any(axis=2) & acting).any():
                raise self._fault(
                    _first(slots, differs),
                    f"{MASK_PLANES} is not the action mask from action 1 on, which the network "
                    "takes it to be. Correct it, or give the field another name.",
                )
        allowed[empty] = True
        out.masks[slots] = pack_masks(allowed)

    def _fault(self, slot: int, cause: str) -> SparringError:
        return env_fault(self.name, self._first_slot + slot, self._steps[slot], cause)


def env_fault(name: str, slot: int, step: int, cause: str) -> SparringError:
    return SparringError(f"{name}, slot {slot}, step {step}: {cause}")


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


def _first(slots: np.ndarray, marked: np.ndarray) -> int:
    """The first of `slots` that has a true value in its row of `marked`."""
    return int(slots[np.argwhere(marked)[0, 0]])


@cache
def _warn_of_default_cap(name: str) -> None:
    logging.getLogger(__name__).warning(
        f"An episode of {name} was truncated at {DEFAULT_MAX_DECISIONS:,} decisions, since the env "
        "declares no limit. If its episodes are longer, set the env option max_decisions."
    )
