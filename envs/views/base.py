"""What every view does alike: seeds in, and copies of observations, masks, info and frames out."""

from __future__ import annotations

import html
import secrets
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import DependencyNotInstalled
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import batch_space

from envs.actions import Actions
from envs.agents.loading import variant_in
from envs.agents.mix import SELF
from envs.batch import Batch, View, Wrapper
from envs.checks import MAX_SEED
from envs.errors import SparringError, unknown, whole_number
from envs.masks import is_legal, read_actions
from envs.seeds import RANGE_BITS
from envs.sources import Source, open_batch, takes_render_mode
from envs.spec import Spec, Wrapped
from envs.translation import Translation
from envs.wrappers import without_waits

RENDER_MODES = ["ansi", "rgb_array"]
#: Keywords of a view that go to `open_batch`. All others are the env's options.
BATCH_KEYWORDS = ("threads", "workers", "skip_forced", "opponent")


def one_seat_batch(
    env: Source | Batch, slots: int, keywords: Mapping[str, Any], render_mode: str | None = None
) -> Batch:
    checked_render_mode(render_mode)
    if not isinstance(env, Batch):
        own = {name: keywords[name] for name in keywords if name in BATCH_KEYWORDS}
        if isinstance(opponent := own.get("opponent"), str) and opponent == SELF:
            raise SparringError("Only training has the opponent self. Name a run's folder instead.")
        options = {name: keywords[name] for name in keywords if name not in own}
        if render_mode and takes_render_mode(env):
            options["render_mode"] = render_mode
        return without_waits(open_batch(env, slots, options=options, **own))
    if keywords:
        raise SparringError(f"The batch is already made, so {min(keywords)} cannot be set on it.")
    if env.spec.seats != 1:
        raise SparringError("This view plays one seat. Make the batch with open_batch.")
    return without_waits(env)


def checked_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_MODES:
        raise unknown("render_mode", mode, RENDER_MODES)
    return mode


def render_metadata(batch: Batch | type[Batch] = Batch) -> dict[str, Any]:
    return {"render_modes": RENDER_MODES, "render_fps": batch.render_fps}


def _let_text_through_array_conversion() -> None:
    """Gymnasium's `NumpyToTorch` and its like convert all of `info`, with no rule for text."""
    try:
        from gymnasium.wrappers.array_conversion import array_conversion
    except (ImportError, DependencyNotInstalled):  # Then those wrappers cannot be used either.
        return
    convert_numbers = array_conversion.dispatch(np.ndarray)

    def convert_array(array: np.ndarray, *args: Any, **kwargs: Any) -> Any:
        if array.dtype != object:
            return convert_numbers(array, *args, **kwargs)
        return np.fromiter((array_conversion(each, *args, **kwargs) for each in array), object)

    array_conversion.register(str, lambda text, *args, **kwargs: text)
    array_conversion.register(np.ndarray, convert_array)


_let_text_through_array_conversion()


class BatchView(View):
    """Resets and shows a batch. A notebook displays its first game, or else its spaces."""

    render_mode: str | None
    _started = False

    @cached_property
    def _own_actions(self) -> Actions | None:
        """The actions that the caller gives, unless those are the batch's own whole numbers."""
        spec = self.batch.spec
        if spec.translation is None and not spec.reals:
            return None
        translation = Translation.of(spec)
        return None if translation.is_plain else translation.actions

    def game_spec(self) -> Spec:
        batch = self.batch
        while batch.made_from is None and isinstance(batch, Wrapper):
            batch = batch.inner
        if batch.made_from is None:
            return self.batch.spec
        wrapped = Wrapped(batch.made_from[0], variant_in(*batch.made_from))
        return replace(self.batch.spec, wraps=wrapped)

    def _action_space(self) -> spaces.Space:
        """A copy, since a space has a generator of its own, which two envs must not share."""
        own = self._own_actions
        return deepcopy(self.batch.spec.action_space if own is None else own.space)

    def _read_actions(self, actions: Any, shape: tuple[int, ...]) -> np.ndarray:
        if self._own_actions is not None:
            return self._own_actions.encode(actions, shape)
        return read_actions(self.batch.spec, actions, shape)

    def _batch_actions(self, actions: Any) -> np.ndarray:
        """A user's action for each slot, as a new array for `Batch.step`."""
        batch = self.batch
        if self._own_actions is None and (read := batch.copier.read_actions(actions)) is not None:
            return read
        return self._read_actions(actions, (batch.slots,))[:, None]

    def _reset_batch(
        self,
        seed: int | Sequence[int] | None,
        options: Mapping[str, Any] | None,
        where: np.ndarray | None = None,
    ) -> None:
        """Slot `i` gets `seed + i`. With no seed, a first reset is random and others go on."""
        if seed is None and not self._started:
            seed = secrets.randbits(RANGE_BITS - 1)
        seeds = None
        if isinstance(seed, Sequence | np.ndarray) and not isinstance(seed, str):
            seeds = np.array([whole_number("seed", each, 0, MAX_SEED) for each in seed], np.uint64)
        elif seed is not None:
            first = whole_number("seed", seed, 0, MAX_SEED)
            seeds = np.arange(self.batch.slots, dtype=np.uint64)
            seeds += np.uint64(self.full_seeds.get(first, first))
        if options is not None and not isinstance(options, Mapping):
            raise SparringError(f"reset's options are {options!r}. Pass a dict.")
        self.batch.reset(where, seeds, options or None)
        self._started = True

    def _require_started(self, call: str) -> None:
        if not self._started:
            raise SparringError(f"The env has not been reset. Call reset before {call}.")

    def _render(self, slot: int, mode: str | None) -> Any:
        """With no mode, text."""
        self._require_started("render")
        return self.batch.picture(slot).pixels() if mode == "rgb_array" else self.batch.render(slot)

    def _repr_png_(self) -> bytes | None:
        out = self.batch.buffers
        if not (out.acting[0].any() or out.ended[0]):
            return None
        try:
            return self.batch.picture(0).png()
        except SparringError:
            return None

    def _repr_html_(self) -> str | None:
        # A notebook prefers HTML to a picture.
        if self._repr_png_() is not None:
            return None
        return f"<p><b>{html.escape(str(self))}</b>: {html.escape(self.batch.spec.describe())}</p>"


class VectorView(BatchView, VectorEnv):
    """Its spaces are made when first used, since they cost more than a fork's games do."""

    @cached_property
    def observation_space(self) -> spaces.Space:  # type: ignore[override]
        return batch_space(self.single_observation_space, self.batch.slots)

    @cached_property
    def action_space(self) -> spaces.Space:  # type: ignore[override]
        return batch_space(self.single_action_space, self.batch.slots)

    def render(self) -> Any:
        return tuple(self._render(slot, self.render_mode) for slot in range(self.batch.slots))

    def _stepped(self) -> None:
        """Called once the batch has stepped, and before its results are read."""


class OneGameView(BatchView):
    """A batch of one slot, where an illegal action changes nothing but still uses up time."""

    #: Whether the episode has been started and has had no illegal action. What the batch shows is
    #: then the whole truth, and without `_own_actions` its copier can take a step by itself.
    _is_plain = False

    def __init__(self, batch: Batch, render_mode: str | None, strict: bool) -> None:
        if batch.slots != 1:
            raise SparringError(f"The batch has {batch.slots} slots. This view takes one.")
        self.batch, self.render_mode, self.strict = batch, checked_render_mode(render_mode), strict
        self._start_counting()

    def render(self) -> Any:
        return self._render(0, self.render_mode)

    def close(self) -> None:
        self.batch.close()

    def _reset_game(self, seed: int | None, options: Mapping[str, Any] | None) -> None:
        self._reset_batch(seed, options)
        self.last_reset, self._is_plain = (seed, options), True
        self._start_counting()

    def _start_counting(self) -> None:
        self._illegal: list[int] = []
        self._decisions, self._ever_illegal, self._out_of_time = 0, False, False

    def _ending(self) -> tuple[bool, bool]:
        """Whether the episode is terminated, and whether it is truncated."""
        out = self.batch.buffers
        return bool(out.terminated[0]), self._out_of_time or bool(out.truncated[0])

    def _require_live(self, call: str = "step") -> None:
        self._require_started(call)
        if any(self._ending()):
            raise SparringError(f"The episode has ended. Call reset before {call}.")

    def _steps_left(self) -> int | None:
        """For a fork: the time that is left, if the batch's own count is not the whole count."""
        self._require_live("fork")
        return self.batch.spec.max_decisions - self._decisions if self._ever_illegal else None

    def _read_move(self, seat: int, action: Any) -> Any:
        """A copy of the action, or None if it is illegal and that is allowed."""
        spec, masks = self.batch.spec, self.batch.buffers.masks
        components = self._read_actions(action, ())
        if is_legal(spec, masks[:, seat], components[None])[0]:
            return components if spec.reals else components.astype(np.int64)
        if self.strict:
            shown = components.squeeze().tolist()
            raise SparringError(f"Action {shown} is illegal here. Pick one that the mask allows.")
        return None

    def _play(self, moves: dict[int, Any]) -> None:
        """Plays what `_read_move` gave for each acting seat, unless any of it is illegal."""
        batch = self.batch
        is_played = batch.copier.step_seats(batch, moves)
        self._decisions += 1
        if is_played and self._is_plain:
            return
        self._illegal = [seat for seat, move in moves.items() if move is None]
        self._ever_illegal |= bool(self._illegal)
        self._is_plain = not self._ever_illegal
        # Until an action has been illegal, the batch's own count is the whole count.
        over_cap = self._ever_illegal and self._decisions >= batch.spec.max_decisions
        self._out_of_time = over_cap and not batch.buffers.terminated[0]

    def _amend(self, seat: int, reward: float, info: dict[str, Any]) -> float:
        """Puts what illegal actions have done into a seat's `info`, and returns its reward."""
        info["game_over"] |= self._out_of_time
        if not self._illegal:
            return reward
        info["reward_terms"] = dict.fromkeys(info["reward_terms"], 0.0)
        info["illegal_action"] = seat in self._illegal
        return 0.0
