"""What a run and its live page's process send each other. It is apart, to be quick to import."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

#: The page's process sends (kind, text). The run sends a `RunInfo`, `Offer`s, and None to close.
ADDRESS, WANTED, FAULT = "address", "wanted", "fault"


class RunInfo(NamedTuple):
    name: str
    pid: int
    env: Any
    #: The env's options, by stage.
    stages: list[dict[str, Any]]
    #: Each opponent, with its weight.
    opponents: list[tuple[Any, float]]


class Offer(NamedTuple):
    """The policy as it stands. The run leaves its folder alone until another is wanted."""

    export: Path
    steps: int
    stage: int
