"""What a run and the process of its live page tell each other."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

#: The page's process sends (kind, text). The run sends a `Show`, then `Offer`s, and None to close.
ADDRESS, WANTED, FAULT = "address", "wanted", "fault"


@dataclass(frozen=True)
class Show:
    run: str
    #: The id of the run's process.
    trainer: int
    env: Any
    #: The env's options, by stage.
    stages: list[dict[str, Any]]
    #: Each opponent, with its weight.
    opponents: list[tuple[Any, float]]


@dataclass(frozen=True)
class Offer:
    """The policy as it stands. The run leaves its folder alone until another is wanted."""

    export: Path
    steps: int
    stage: int
