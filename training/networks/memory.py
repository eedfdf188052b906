"""What a policy carries from one decision to its next: an LSTM's or a GRU's state, and frames.

It is one row of floats, which is zeros when an episode starts. A network takes it as one more
field of the observation, so whatever stores or moves observations does the same with it.
"""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn
from torch.nn.functional import pad

from envs.agents.runtime import MEMORY_FIELD
from envs.grid import GRID_AXES
from training.networks.base import Observations
from training.networks.default import channels_last, linear
from training.networks.kernels import remembered
from training.networks.operators import Layer, Mlp
from training.networks.recurrence import Cell, recur
from training.networks.settings import LSTM, NetworkSettings

#: float32 [N, size]: the memory that each decision starts from.
MEMORY = MEMORY_FIELD
#: In training, bool: whether a row is the next decision of the row before it. A minibatch has it
#: as `recur` takes it, and its gradient then flows back through those rows.
FOLLOWS = ".follows"
#: At first, the units hold a value for from 1 to this many steps (Tallec and Ollivier, 2018).
MAX_FIRST_SPAN = 64


def as_sequences(follows: Tensor, length: int) -> Tensor:
    """Flags [N] as [sequence, step], padded."""
    return pad(follows, (0, -len(follows) % length)).view(-1, length)


class Recurrent(nn.Module):
    """An LSTM or a GRU that reads features, and adds to them."""

    def __init__(self, kind: str, features: int, hidden: int) -> None:
        super().__init__()
        self.is_lstm, self.hidden = kind == LSTM, hidden
        self.size, gates = (2 * hidden, 4) if self.is_lstm else (hidden, 3)
        self.gates, self.out = nn.Linear(features, gates * hidden), linear(hidden, features, 1)
        self.weight = nn.Parameter(torch.empty(gates * hidden, hidden))
        with torch.no_grad():
            for part in (*self.gates.weight.split(hidden), *self.weight.split(hidden)):
                nn.init.orthogonal_(part)
            first, kept, *_ = self.gates.bias.zero_().split(hidden)
            kept.copy_(torch.linspace(0, math.log(MAX_FIRST_SPAN), hidden))
            if self.is_lstm:
                first.copy_(-kept)

    @remembered
    def operands(self) -> tuple[Mlp, Cell, Mlp]:
        cell = Cell(self.is_lstm, self.hidden, self.weight)
        return Mlp([Layer(self.gates)]), cell, Mlp([Layer(self.out)])

    def forward(
        self, features: Tensor, states: Tensor, follows: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The new features, and the states after them."""
        gates, cell, out = self.operands()
        states = recur(cell, gates(features)[0], states, follows)
        return out(states[:, : self.hidden], features)[0], states


class EarlierFrames(nn.Module):
    """Adds earlier frames to the features of a network that takes only one."""

    def __init__(self, numbers: int, features: int) -> None:
        super().__init__()
        self.frames, self.now = linear(numbers, features), linear(features, features)
        self.out = linear(features, features, 1)

    def forward(self, features: Tensor, frames: Tensor) -> Tensor:
        squashed = frames.sign() * frames.abs().log1p()
        return features + self.out((self.frames(squashed) + self.now(features)).relu())


def frame_axis(shape: tuple[int, ...]) -> int:
    """Frames lie side by side along a picture's channels, or else along the last axis."""
    return 0 if len(shape) == GRID_AXES and not channels_last(shape) else max(len(shape) - 1, 0)


def stacked_box(box: spaces.Box, frames: int) -> spaces.Box:
    """The frames before an episode's first are zeros."""
    bounds = np.atleast_1d(np.minimum(box.low, 0), np.maximum(box.high, 0))
    low, high = (np.concatenate([each] * frames, frame_axis(box.shape)) for each in bounds)
    return spaces.Box(low.astype(np.float32), high.astype(np.float32))


class Memory(nn.Module):
    """Its row holds the recurrent state, and then the earlier frames, the oldest first.

    Args:
        shapes: Of one frame's fields.
        features: The width of the network's `recall`.
        stacks: Whether the network takes all the frames as its observation.
    """

    def __init__(
        self,
        settings: NetworkSettings,
        shapes: Mapping[str, tuple[int, ...]],
        features: int,
        stacks: bool,
    ) -> None:
        super().__init__()
        self.shapes, self.stacks, self.earlier = dict(shapes), stacks, settings.frame_stack - 1
        self.sizes = [math.prod(shape) for shape in shapes.values()]
        numbers, kind = self.earlier * sum(self.sizes), settings.memory
        self.recurrent = Recurrent(kind, features, settings.memory_hidden) if kind else None
        self.frames = EarlierFrames(numbers, features) if numbers and not stacks else None
        self.state_size = self.recurrent.size if self.recurrent else 0
        self.size = self.state_size + numbers
        self.recalls = self.recurrent is not None or self.frames is not None


class Pass:
    """The memory in one pass of a network."""

    def __init__(
        self, memory: Memory, observations: Observations, before: Tensor, follows: Tensor | None
    ) -> None:
        self._memory, self._before, self._follows = memory, before, follows
        #: What the network takes.
        self.observations = observations
        self._parts: list[Tensor] = []
        if memory.earlier:
            self._take_frames(observations)

    def recall(self, features: Tensor) -> Tensor:
        memory = self._memory
        if memory.frames is not None:
            features = memory.frames(features, torch.cat(self._earlier, 1))
        if memory.recurrent is not None:
            before = self._before[:, : memory.state_size]
            features, states = memory.recurrent.forward(features, before, self._follows)
            self._parts = [states, *self._parts]
        return features

    def after(self) -> Tensor:
        """The memory for each row's next decision."""
        return torch.cat(self._parts, 1) if len(self._parts) > 1 else self._parts[0]

    def _take_frames(self, observations: Observations) -> None:
        memory, follows = self._memory, self._follows
        fields = zip(memory.shapes, memory.sizes, strict=True)
        now = torch.cat([observations[name].float().reshape(-1, size) for name, size in fields], 1)
        frames = [*self._before[:, memory.state_size :].split(sum(memory.sizes), 1), now]
        if follows is not None:
            moved = pad(follows[:, 1:], (1, 0)).flatten()[: now.shape[0], None]
            for age in reversed(range(memory.earlier)):
                frames[age] = frames[age + 1].roll(1, 0).where(moved, frames[age])
        self._earlier, self._parts = frames[:-1], frames[1:]
        if memory.stacks:
            by_field = zip(*(frame.split(memory.sizes, 1) for frame in frames), strict=True)
            self.observations = {
                name: torch.cat(
                    [each.reshape(-1, *shape or (1,)) for each in parts], 1 + frame_axis(shape)
                )
                for (name, shape), parts in zip(memory.shapes.items(), by_field, strict=True)
            }
