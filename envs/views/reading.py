"""What every view does alike: seeds in, and copies of observations, masks and info out."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from envs.batch import Batch
from envs.errors import SparringError, whole_number
from envs.masks import is_legal, read_actions
from envs.seeds import RANGE_BITS
from envs.sources import Source, open_batch, takes_render_mode
from envs.spec import OBSERVATION, unpack_masks
from envs.views.rendering import render_slot
from envs.wrappers import without_waits

MAX_SEED = 2**64 - 1
#: Keywords of a view that go to `open_batch`. All others are the env's options.
BATCH_KEYWORDS = ("threads", "workers", "skip_forced", "opponent")
Index = int | slice | np.ndarray


def one_seat_batch(
    env: Source | Batch, slots: int, keywords: Mapping[str, Any], render_mode: str | None = None
) -> Batch:
    if not isinstance(env, Batch):
        own = {name: keywords[name] for name in keywords if name in BATCH_KEYWORDS}
        options = {name: keywords[name] for name in keywords if name not in own}
        if render_mode and takes_render_mode(env):
            options["render_mode"] = render_mode
        return without_waits(open_batch(env, slots, options=options, **own))
    if keywords:
        raise SparringError(f"The batch is already made, so {min(keywords)} cannot be set on it.")
    if env.spec.seats != 1:
        raise SparringError("This view plays one seat. Make the batch with open_batch.")
    return without_waits(env)


def reset_batch(
    batch: Batch,
    seed: int | Sequence[int] | None,
    options: Mapping[str, Any] | None,
    first: bool,
    where: np.ndarray | None = None,
) -> None:
    """Gives slot `i` the seed `seed + i`. Without one, a first reset is random and others go on."""
    if seed is None and first:
        seed = secrets.randbits(RANGE_BITS - 1)
    seeds = None
    if isinstance(seed, Sequence | np.ndarray) and not isinstance(seed, str):
        seeds = np.array([whole_number("seed", each, 0, MAX_SEED) for each in seed], np.uint64)
    elif seed is not None:
        start = np.uint64(whole_number("seed", seed, 0, MAX_SEED))
        seeds = start + np.arange(batch.slots, dtype=np.uint64)
    if options is not None and not isinstance(options, Mapping):
        raise SparringError(f"reset's options are {options!r}. Pass a dict.")
    batch.reset(where, seeds, options or None)


def observe(batch: Batch, slots: Index = slice(None), seat: int = 0) -> Any:
    copies = {name: array[slots, seat].copy() for name, array in batch.buffers.observations.items()}
    return copies[OBSERVATION] if isinstance(batch.spec.observation_space, spaces.Box) else copies


def flat_masks(batch: Batch, slots: Index = slice(None), seat: int = 0) -> np.ndarray:
    return unpack_masks(batch.buffers.masks[slots, seat], batch.spec.flat_mask_bits)


def describe(batch: Batch, slot: int, seat: int = 0) -> dict[str, Any]:
    """One seat's `info`."""
    spec, out = batch.spec, batch.buffers
    info: dict[str, Any] = dict(zip(spec.stats, out.stats[slot].tolist(), strict=True))
    info |= {name: spec.label(name, info[name]) for name in spec.labels}
    terms = out.reward_terms[slot, seat].tolist()
    return info | {
        "reward_terms": dict(zip(spec.reward_terms, terms, strict=True)),
        "outcome": int(out.outcomes[slot, seat]),
        "game_over": bool(out.game_over[slot]),
        "failure": batch.failure(slot) if out.failed[slot] else "",
    }


class Referee:
    """Steps a batch of one slot, where an illegal action changes nothing but still uses up time."""

    def __init__(self, batch: Batch, strict: bool) -> None:
        if batch.slots != 1:
            raise SparringError(f"The batch has {batch.slots} slots. This view takes one.")
        self.batch, self.strict = batch, strict
        self.started = self._out_of_time = False
        self._illegal: list[int] = []
        self._decisions, self._ever_illegal = 0, False

    def reset(self, seed: int | None, options: Mapping[str, Any] | None) -> None:
        reset_batch(self.batch, seed, options, first=not self.started)
        self.started, self._out_of_time, self._illegal = True, False, []
        self._decisions, self._ever_illegal = 0, False

    @property
    def terminated(self) -> bool:
        return bool(self.batch.buffers.terminated[0])

    @property
    def truncated(self) -> bool:
        return self._out_of_time or bool(self.batch.buffers.truncated[0])

    def acting(self) -> list[int]:
        return [] if self._out_of_time else np.flatnonzero(self.batch.buffers.acting[0]).tolist()

    def require_started(self, call: str) -> None:
        if not self.started:
            raise SparringError(f"The env has not been reset. Call reset before {call}.")

    def require_live(self) -> None:
        self.require_started("step")
        if self.terminated or self.truncated:
            raise SparringError("The episode has ended. Call reset before step.")

    def read(self, seat: int, action: Any) -> np.ndarray | None:
        """The action's components, or None if it is illegal and that is allowed."""
        spec = self.batch.spec
        components = read_actions(spec, action, ())
        if is_legal(spec, self.batch.buffers.masks[:, seat], components[None])[0]:
            return components
        if self.strict:
            shown = components.squeeze().tolist()
            raise SparringError(f"Action {shown} is illegal here. Pick one that the mask allows.")
        return None

    def step(self, moves: Mapping[int, np.ndarray | None]) -> None:
        """Plays what `read` gave for each acting seat, unless any of it is illegal."""
        spec = self.batch.spec
        self._illegal = [seat for seat, move in moves.items() if move is None]
        if not self._illegal:
            actions = np.zeros((1, spec.seats, len(spec.components)), spec.action_dtype)
            for seat, move in moves.items():
                actions[0, seat] = move
            self.batch.step(actions)
        self._decisions += 1
        self._ever_illegal |= bool(self._illegal)
        # Until an action has been illegal, the batch's own count is the whole count.
        over_cap = self._ever_illegal and self._decisions >= spec.max_decisions
        self._out_of_time = over_cap and not self.terminated

    def reward(self, seat: int) -> float:
        return 0.0 if self._illegal else float(self.batch.buffers.rewards[0, seat])

    def info(self, seat: int) -> dict[str, Any]:
        info = describe(self.batch, 0, seat)
        if self._illegal:
            info["reward_terms"] = dict.fromkeys(info["reward_terms"], 0.0)
        info["game_over"] |= self._out_of_time
        return info | {"illegal_action": seat in self._illegal}

    def render(self, mode: str | None) -> Any:
        self.require_started("render")
        return render_slot(self.batch, 0, mode)
