"""A user's envs as a Batch, one env a slot, in this process."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from envs.adapters.games import Adapter, Position, adapt, narrow_seed  # noqa: F401
from envs.adapters.watchdog import BUILD_TIMEOUT_FACTOR, Watch, timeout_seconds
from envs.batch import Batch
from envs.buffers import Buffers
from envs.checks import checked_actions, checked_seeds, checked_slot, chosen_slots
from envs.errors import SparringError, one_line
from envs.masks import mask_entries, not_a_mask
from envs.pictures import Picture
from envs.pictures.plain import frame_picture, text_picture
from envs.spec import MASK_PLANES, pack_masks
from envs.translation import Translation


def env_fault(name: str, slot: int, step: int, cause: str) -> SparringError:
    return SparringError(f"{name}, slot {slot}, step {step}: {cause}")


class Slots:
    """Plays envs and writes what they give into arrays. It trusts the actions that it is given.

    Its slots count from 0. `numbers` are theirs in the whole batch, for errors to name. `busy[0]`
    is set to the slot in play, so that another thread or process can name it if it hangs.
    """

    def __init__(
        self,
        build: Callable[[], Any],
        numbers: Sequence[int],
        max_decisions: int | None,
        busy: np.ndarray,
    ) -> None:
        self.numbers, self.busy = numbers, busy
        self.games: list[Adapter] = []
        try:
            for slot in range(len(numbers)):
                busy[0] = slot
                self.games.append(adapt(build_env(build)))
            first = self.games[0]
            self.spec = first.spec(max_decisions)
            if len({id(game.env.unwrapped) for game in self.games}) < len(numbers):
                raise SparringError(
                    "The env builder returns the same env each time. Build a new one in it."
                )
        except BaseException:
            self.close()
            raise
        self.name = first.name
        declared = getattr(first.env, "metadata", None) or {}
        self.render_fps = declared.get("render_fps") or Batch.render_fps
        self._translation = Translation.of(self.spec)
        #: Each leaf, with the type to cast it to. Floats are checked later, for all slots at once.
        self._leaves = [
            (leaf, dtype if (dtype := self.spec.fields[leaf.field].dtype).kind != "f" else None)
            for leaf in self._translation.leaves
        ]
        #: The masks as the envs gave them, to be checked and packed all at once.
        self._masks = np.ones((len(numbers), first.seats, self.spec.flat_mask_bits), np.float32)
        grouped = bool(self.spec.action_groups)
        self._plane_bits = self.spec.fields[MASK_PLANES].low.size if grouped else 0
        self._acting: dict[int, list[int]] = {}
        self._steps = [0] * len(numbers)
        self._decisions = [[0] * first.seats for _ in numbers]
        self._failures = [""] * len(numbers)

    def reset(
        self,
        out: Buffers,
        slots: np.ndarray,
        seeds: np.ndarray | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        def reset_slot(slot: int) -> Position:
            self._decisions[slot] = [0] * self.spec.seats
            seed = None if seeds is None else int(seeds[slot])
            position = self.games[slot].reset(seed, None if options is None else dict(options))
            if not position.acting:
                raise SparringError("Nobody can act after a reset. Correct the env's reset.")
            return position

        for array in out.observations.values():
            array[slots] = 0
        self._play(out, slots, reset_slot)
        out.elapsed[slots] = 0

    def step(self, out: Buffers, slots: np.ndarray, actions: np.ndarray) -> None:
        own_action, listed = self._translation.own_action, actions.tolist()

        def step_slot(slot: int) -> Position:
            self._steps[slot] += 1
            decisions, moves = self._decisions[slot], {}
            for seat in self._acting[slot]:
                decisions[seat] += 1
                moves[seat] = own_action(listed[slot][seat])
            last = max(decisions) >= self.spec.max_decisions
            position = self.games[slot].step(moves, last)
            position.truncated = (position.truncated or last) and not position.terminated
            return position

        self._play(out, slots, step_slot)
        out.elapsed[slots] = 1

    def failure(self, slot: int) -> str:
        return self._failures[slot]

    def render(self, slot: int) -> str:
        env = self.games[slot].env
        if getattr(env, "render_mode", None) != "ansi":
            raise SparringError(f'{self.name} renders no text. Build it with render_mode="ansi".')
        return str(env.render())

    def picture(self, slot: int) -> Picture:
        env = self.games[slot].env
        mode = getattr(env, "render_mode", None)
        if mode not in ("rgb_array", "ansi"):
            raise SparringError(
                f'{self.name} renders no picture. Build it with render_mode="rgb_array" or "ansi".'
            )
        shown = env.render()
        return frame_picture(shown) if mode == "rgb_array" else text_picture(str(shown))

    def close(self) -> None:
        while self.games:
            self.games.pop().env.close()

    def _play(self, out: Buffers, slots: np.ndarray, play: Callable[[int], Position]) -> None:
        rows = slice(None) if len(slots) == len(self.games) else slots
        endings = out.terminated, out.truncated, out.game_over, out.failed, out.outcomes
        for array in (out.acting, out.rewards, *endings):
            array[rows] = 0
        self._masks[rows] = 1
        for slot in slots.tolist():
            self.busy[0] = slot
            try:
                self._write(out, slot, play(slot))
            except SparringError as error:
                raise self.fault(slot, str(error)) from error
            except Exception as error:
                error.add_note(str(self.fault(slot, "The env raised this.")))
                raise
        self._pack_masks(out, slots)
        for name, array in {"reward": out.rewards, **out.observations}.items():
            if array.dtype.kind == "f" and not (finite := np.isfinite(array[rows])).all():
                slot = int(slots[np.argwhere(~finite)[0, 0]])
                cause = f"The {name} holds a NaN, or is too large for {array.dtype}."
                raise self.fault(slot, f"{cause} Correct the env.")

    def _pack_masks(self, out: Buffers, slots: np.ndarray) -> None:
        entries = self._masks[slots]
        allowed = entries != 0
        if (odd := entries != allowed).any():
            raise self.fault(slots[np.argwhere(odd)[0, 0]], str(not_a_mask(entries[odd][0])))
        empty = ~np.logical_or.reduceat(allowed, self.spec.component_starts, axis=2).all(axis=2)
        if (stuck := empty & out.acting[slots]).any():
            cause = "The action mask is empty. Allow an action, or end the episode."
            raise self.fault(slots[np.argwhere(stuck)[0, 0]], cause)
        if self._plane_bits:
            planes = (
                out.observations[MASK_PLANES][slots].reshape(*empty.shape, self._plane_bits) != 0
            )
            differs = (planes != allowed[..., 1 : 1 + self._plane_bits]).any(axis=2)
            if (misled := differs & out.acting[slots]).any():
                cause = (
                    f"{MASK_PLANES} is not the action mask from action 1 on, which the network "
                    "takes it to be. Correct it, or give the field another name."
                )
                raise self.fault(slots[np.argwhere(misled)[0, 0]], cause)
        allowed[empty] = True
        out.masks[slots] = pack_masks(allowed)

    def _write(self, out: Buffers, slot: int, position: Position) -> None:
        game, ended = self.games[slot], position.terminated or position.truncated
        acting = self._acting[slot] = [] if ended else position.acting
        for seat, (observation, mask) in position.seen.items():
            for leaf, dtype in self._leaves:
                out.observations[leaf.field][slot, seat] = leaf.encode(observation, dtype)
            if mask is not None and (seat in acting or position.truncated):
                self._masks[slot, seat] = mask_entries(mask, self.spec.flat_mask_bits)
        for seat in acting:
            out.acting[slot, seat] = True
        for seat, reward in position.rewards.items():
            out.rewards[slot, seat] = reward
        if ended:
            out.terminated[slot], out.truncated[slot] = position.terminated, position.truncated
            out.game_over[slot] = not game.game_goes_on()
            for seat, outcome in position.outcomes.items():
                out.outcomes[slot, seat] = outcome
        if game.view is not None:
            inner = game.view.batch
            out.stats[slot] = inner.buffers.stats[0]
            if inner.buffers.failed[0]:
                out.failed[slot], self._failures[slot] = True, inner.failure(0)

    def fault(self, slot: int, cause: str) -> SparringError:
        return env_fault(self.name, self.numbers[slot], self._steps[slot], cause)


def build_env(build: Callable[[], Any]) -> Any:
    """A wrong option or a missing package is bad input. Any other error is the env's own."""
    try:
        return build()
    except (TypeError, gym.error.Error) as error:
        options = build.keywords if isinstance(build, partial) else {}
        names_option = any(f"keyword argument {name!r}" in str(error) for name in options)
        was_never_entered = error.__traceback__ is not None and error.__traceback__.tb_next is None
        if isinstance(error, gym.error.Error) or names_option or was_never_entered:
            raise SparringError(f"The env builder raised {one_line(error)}.") from error
        raise


class PythonBatch(Batch):
    """Every seat of `slots` envs, each made by `build()`."""

    def __init__(
        self, build: Callable[[], Any], slots: int, max_decisions: int | None = None
    ) -> None:
        self._seconds, busy = timeout_seconds(), np.zeros(1, np.int64)
        seconds = self._seconds * BUILD_TIMEOUT_FACTOR
        with Watch(seconds, busy, lambda cause: env_fault("The env builder", busy[0], 0, cause)):
            self._envs = Slots(build, range(slots), max_decisions, busy)
        self.spec, self.slots = self._envs.spec, slots
        self.name, self.render_fps = self._envs.name, self._envs.render_fps
        self.buffers = Buffers.allocate(self.spec, slots)
        self._started = np.zeros(slots, np.bool_)

    def reset(
        self,
        where: np.ndarray | None = None,
        seeds: np.ndarray | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self._play(self._envs.reset, chosen_slots(self, where), checked_seeds(self, seeds), options)

    def step(self, actions: np.ndarray, where: np.ndarray | None = None) -> None:
        where = chosen_slots(self, where)
        self._play(self._envs.step, where, checked_actions(self, actions, where, self._started))

    def _play(self, call: Callable[..., None], where: np.ndarray, *arguments: Any) -> None:
        envs = self._envs
        # If an env raises, these slots are left in need of a reset.
        self._started[where] = False
        with Watch(self._seconds, envs.busy, lambda cause: envs.fault(envs.busy[0], cause)):
            call(self.buffers, np.flatnonzero(where), *arguments)
        self._started[where] = True

    def failure(self, slot: int) -> str:
        return self._envs.failure(slot) if self.buffers.failed[checked_slot(self, slot)] else ""

    def render(self, slot: int) -> str:
        return self._envs.render(checked_slot(self, slot))

    def picture(self, slot: int, you: int | None = None) -> Picture:
        return self._envs.picture(checked_slot(self, slot))

    def close(self) -> None:
        self._envs.close()
