"""Playing agents, comparing them, and checking and timing the engines."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from envs.agents.loading import load_agent

__all__ = ["load_agent"]


def __getattr__(name: str) -> Any:
    if name == "load_agent":
        from envs.agents.loading import load_agent

        return load_agent
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
