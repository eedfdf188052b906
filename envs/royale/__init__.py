"""Clash Royale, on the royalesim engine."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from envs.errors import whole_number
from envs.registry import make_batch
from envs.royale.cards import card_names
from envs.royale.decks import deck_names
from envs.royale.schema import FIRST_ABILITY, WAIT, decode_action, decode_observation, encode_action

if TYPE_CHECKING:
    from envs.views.multi_agent import BatchParallelEnv

__all__ = [
    "FIRST_ABILITY",
    "WAIT",
    "card_names",
    "deck_names",
    "decode_action",
    "decode_observation",
    "encode_action",
    "parallel_env",
]

#: By version.
ENV_IDS = ("royale/Battle-v0", "royale/Battle-v1")
ENV_ID = ENV_IDS[0]


def parallel_env(
    render_mode: str | None = None, strict: bool = False, *, version: int = 0, **options: Any
) -> BatchParallelEnv:
    """The PettingZoo env, with the options of the id that ends in `version`. `player_0` is blue."""
    from envs.views.multi_agent import BatchParallelEnv

    batch = make_batch(ENV_IDS[whole_number("version", version, 0, len(ENV_IDS) - 1)], 1, **options)
    return BatchParallelEnv(batch, "royale_v0", render_mode, strict)
