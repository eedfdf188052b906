"""The settings that shape a network. This module loads no torch."""

from dataclasses import dataclass

#: What an env without networks of its own takes. `auto` convolves grids, and `mlp` flattens them.
#: `columns` is for a board whose actions are its columns.
ARCHITECTURES = ("auto", "mlp", "columns")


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
