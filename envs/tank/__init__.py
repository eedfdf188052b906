"""Robocode Tank Royale."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from envs.errors import SparringError, whole_number
from envs.registry import make_batch
from envs.tank.schema import decode_action, decode_observation

if TYPE_CHECKING:
    from envs.views.multi_agent import BatchParallelEnv

__all__ = ["decode_action", "decode_observation", "parallel_env"]

#: By version.
DUEL_IDS = ("tank/Duel-v0", "tank/Duel-v1")


def parallel_env(
    players: int = 2,
    render_mode: str | None = None,
    strict: bool = False,
    *,
    version: int = 0,
    **options: Any,
) -> BatchParallelEnv:
    """The PettingZoo env: the duel of that `version`, or with more `players` a melee."""
    from envs.views.multi_agent import BatchParallelEnv

    env_id = DUEL_IDS[whole_number("version", version, 0, len(DUEL_IDS) - 1)]
    if players != 2:
        if version:
            raise SparringError(f"{env_id} has two players. For a melee, leave out version.")
        env_id, options["players"] = "tank/Melee-v0", players
    return BatchParallelEnv(make_batch(env_id, 1, **options), "tank", render_mode, strict)
