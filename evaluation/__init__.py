"""Playing agents, comparing them, and checking and timing the engines."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from evaluation.starting import hide_early_interrupt

if TYPE_CHECKING:
    from envs.agents.loading import load_agent
    from evaluation.battle import play_battle
    from evaluation.replays.playback import play_back
    from evaluation.replays.recording import record_game
    from evaluation.replays.replay import load_replay

hide_early_interrupt()

__all__ = ["load_agent", "load_replay", "play_back", "play_battle", "record_game"]

_MODULES = {
    "load_agent": "envs.agents.loading",
    "load_replay": "evaluation.replays.replay",
    "play_back": "evaluation.replays.playback",
    "play_battle": "evaluation.battle",
    "record_game": "evaluation.replays.recording",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(importlib.import_module(_MODULES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
