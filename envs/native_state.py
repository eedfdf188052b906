"""A native batch's saved state: each slot's seed and its actions since, which are played again.

So a state is small, fits any build and platform, and cannot describe an impossible game.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import safetensors.numpy

from envs.buffers import Buffers
from envs.errors import SparringError
from envs.spec import OBSERVATION
from envs.stored import Damaged, Format

FORMAT = Format("sparring-engine-state", 1)


def save_state(core: Any, buffers: Buffers) -> bytes:
    seeds, phases, histories = zip(*map(core.history, range(len(buffers.rewards))), strict=True)
    arrays: dict[str, np.ndarray] = {
        "version": np.array([FORMAT.version], np.uint32),
        "seeds": np.array(seeds, np.uint64),
        "phases": np.array(phases, np.uint8),
        "lengths": np.array([len(history) // 2 for history in histories], np.uint32),
        "actions": np.frombuffer(b"".join(histories), np.uint16),
        # Kept, since a replay does not call the user's reward function.
        "rewards": buffers.rewards,
        "view": np.array([_view_checksum(buffers)], np.uint32),
    }
    return safetensors.numpy.save(arrays)


def replay_state(state: bytes, make_core: Callable[[], Any], buffers: Buffers) -> Any:
    """A new core that has played the saved games, and written their positions into `buffers`."""
    try:
        saved = safetensors.numpy.load(state)
        _check(saved, buffers.rewards)
        core = make_core()
        core.write_to(buffers.arrays())
        histories = np.split(saved["actions"], np.cumsum(saved["lengths"], dtype=np.int64)[:-1])
        for slot, history in enumerate(histories):
            seed, phase = int(saved["seeds"][slot]), int(saved["phases"][slot])
            core.replay(slot, seed, phase, history.astype(np.int64))
        if _view_checksum(buffers) != saved["view"][0]:
            raise ValueError("the replay ended somewhere else")
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError) as error:
        if isinstance(error, SparringError) and not isinstance(error, Damaged):
            raise
        raise SparringError(
            "The saved env state is damaged, or is of other options or rules. Reset the env."
        ) from None
    buffers.rewards[...] = saved["rewards"]
    return core


def _check(saved: Mapping[str, np.ndarray], rewards: np.ndarray) -> None:
    FORMAT.check(saved["version"].item(), "The saved env state")
    if len(saved["seeds"]) != len(rewards):
        raise SparringError(
            f"The saved env state is of {len(saved['seeds'])} envs, not {len(rewards)}. "
            "Use as many, or reset the env."
        )
    by_slot = (len(rewards),)
    layout = {
        "seeds": (np.uint64, by_slot),
        "phases": (np.uint8, by_slot),
        "lengths": (np.uint32, by_slot),
        "actions": (np.uint16, (saved["lengths"].sum(),)),
        "rewards": (rewards.dtype, rewards.shape),
        "view": (np.uint32, (1,)),
    }
    is_whole = all((saved[name].dtype, saved[name].shape) == layout[name] for name in layout)
    if not (is_whole and np.isfinite(saved["rewards"]).all()):
        raise ValueError("its arrays do not add up")


def _view_checksum(buffers: Buffers) -> int:
    return zlib.crc32(buffers.observations[OBSERVATION].data, zlib.crc32(buffers.masks.data))
