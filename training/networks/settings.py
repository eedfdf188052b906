"""The settings that shape a network. This module loads no torch."""

from dataclasses import dataclass
from typing import Any

#: What an env without networks of its own takes. `auto` convolves grids, and `mlp` flattens them.
#: `columns` is for a board whose actions are its columns.
ARCHITECTURES = ("auto", "mlp", "columns")
LSTM, GRU = "lstm", "gru"


@dataclass(frozen=True)
class NetworkSettings:
    #: One of `ARCHITECTURES`, or of the game's own.
    architecture: str = "auto"
    #: The width of the trunk, which the policy and the critic share.
    trunk_channels: int = 64
    #: The trunk's residual blocks.
    trunk_blocks: int = 1
    #: The width of the critic's own hidden layer.
    critic_hidden: int = 64
    #: `LSTM`, `GRU` or None, and its width.
    memory: str | None = None
    memory_hidden: int = 64
    #: How many of an episode's latest observations a decision sees.
    frame_stack: int = 1
    #: None means where the actions have continuous parts, or the network remembers.
    normalize_observations: bool | None = None


def remembers(settings: Any) -> bool:
    """Whether a run's or a network's settings carry anything from one decision to the next."""
    return bool(settings.memory) or settings.frame_stack > 1
