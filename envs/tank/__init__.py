"""Robocode Tank Royale."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from envs.registry import make_batch
from envs.tank.schema import decode_action, decode_observation

if TYPE_CHECKING:
    from envs.views.multi_agent import BatchParallelEnv

__all__ = ["decode_action", "decode_observation", "parallel_env"]


def parallel_env(
    players: int = 2, render_mode: str | None = None, strict: bool = False, **options: Any
) -> BatchParallelEnv:
    """The PettingZoo env: a duel, or with more `players` a melee, with that id's options."""
    from envs.views.multi_agent import BatchParallelEnv

    if players != 2:
        options["players"] = players
    env_id = "tank/Melee-v0" if "players" in options else "tank/Duel-v0"
    return BatchParallelEnv(make_batch(env_id, 1, **options), "tank", render_mode, strict)
