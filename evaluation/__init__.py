"""Playing agents, comparing them, and checking and timing the engines."""

from __future__ import annotations

import importlib
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from envs.agents.loading import load_agent
    from evaluation.advise import advise
    from evaluation.battle import play_battle
    from evaluation.comparing.comparison import compare_runs as compare
    from evaluation.replays.playback import play_back
    from evaluation.replays.recording import record_game
    from evaluation.replays.replay import load_replay

__all__ = [
    "advise",
    "compare",
    "load_agent",
    "load_replay",
    "play_back",
    "play_battle",
    "record_game",
]

_MODULES = {
    "load_agent": "envs.agents.loading",
    "load_replay": "evaluation.replays.replay",
    "play_back": "evaluation.replays.playback",
    "play_battle": "evaluation.battle",
    "record_game": "evaluation.replays.recording",
}


def __getattr__(name: str) -> Any:
    if name in ("advise", "compare"):  # Modules that can be called.
        return importlib.import_module(f"evaluation.{name}")
    if name in _MODULES:
        return getattr(importlib.import_module(_MODULES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _hide_interrupt(kind: type[BaseException], error: BaseException, trace: Any) -> None:
    if not issubclass(kind, KeyboardInterrupt):
        sys.__excepthook__(kind, error, trace)


# Ctrl+C prints no traceback while one of our commands is still importing. The program's name is
# `-m` until Python has imported the command's packages.
if sys.argv[:1] == ["-m"]:
    _words = getattr(sys, "orig_argv", None)  # The live Slay bot's Python 3.7 has none.
    if _words and _words[-len(sys.argv)].startswith(("evaluation.", "training.")):
        sys.excepthook = _hide_interrupt
