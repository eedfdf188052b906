"""Clash Royale, on the royalesim engine."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from envs.registry import make_batch
from envs.royale.cards import card_names
from envs.royale.schema import WAIT, decode_action, decode_observation, encode_action

if TYPE_CHECKING:
    from envs.views.multi_agent import BatchParallelEnv

__all__ = [
    "WAIT",
    "card_names",
    "decode_action",
    "decode_observation",
    "encode_action",
    "parallel_env",
]

ENV_ID = "royale/Battle-v0"


def parallel_env(
    render_mode: str | None = None, strict: bool = False, **options: Any
) -> BatchParallelEnv:
    """The PettingZoo env, with the options of the Gymnasium id. `player_0` is blue."""
    from envs.views.multi_agent import BatchParallelEnv

    return BatchParallelEnv(make_batch(ENV_ID, 1, **options), "royale_v0", render_mode, strict)
