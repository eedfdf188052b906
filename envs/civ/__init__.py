"""Civ, our own 4X."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from envs.civ.decode import ORDERS, decode_action, decode_observation
from envs.errors import SparringError
from envs.registry import make_batch

if TYPE_CHECKING:
    from envs.views.multi_agent import BatchAECEnv

__all__ = ["ORDERS", "decode_action", "decode_observation", "env"]

IDS = {2: "civ/Duel-v0", 5: "civ/FivePlayer-v0"}


def env(
    players: int = 2, render_mode: str | None = None, strict: bool = False, **options: Any
) -> BatchAECEnv:
    """A PettingZoo AEC env for 2 or 5 players. `options` are those of the Gymnasium ids."""
    from envs.views.multi_agent import BatchAECEnv

    if players not in tuple(IDS):
        raise SparringError(f"players is {players!r}. Civ has maps for 2 and for 5.")
    return BatchAECEnv(make_batch(IDS[players], 1, **options), "civ_v0", render_mode, strict)
