"""The layers of both towers. Each weight's rows have names, by which `narrow` finds them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, pad, softsign

from envs.slay.schema import Layout, schema_for
from training.networks.recall import recall

#: A weight is used at this share of what is stored. One learning rate then suits both a table,
#: whose rows are seldom used, and a layer whose inputs are always there.
TABLE_GAIN, DENSE_GAIN = 1 / 4, 1 / 16
#: Tensor cores want a matrix's sides to be multiples of this.
ALIGNMENT = 8
#: An input is squashed towards this many times its typical size.
LIMIT = 4.0
FLOORS, ASCENSIONS = 58, 21
#: A token's width, as a share of the trunk's.
TOKEN_SHARE = 3 / 8


def aligned(size: float) -> int:
    return max(-int(-size // ALIGNMENT), 1) * ALIGNMENT


def product(inputs: Tensor, weight: Tensor) -> Tensor:
    if inputs.is_cuda and (extra := -weight.shape[0] % ALIGNMENT):
        inputs, weight = pad(inputs, (0, extra)), pad(weight, (0, 0, 0, extra))
    return inputs @ weight


def in_float32(like: Tensor) -> torch.autocast:
    """For the critics, since a step of BF16 is worth about a point of HP."""
    return torch.autocast(like.device.type, enabled=False)


def one_hot(ids: Tensor, count: int) -> Tensor:
    return (ids.unsqueeze(-1) == torch.arange(count, device=ids.device)).float()


class Weights(nn.Module):
    """[row, width], drawn with the deviation `spread`."""

    gain: float

    def __init__(self, rows: int | Iterable[str], width: int, spread: float) -> None:
        super().__init__()
        seen: Counter[object] = Counter()
        #: A name that comes again is told apart by a count.
        self.rows: list[tuple[Any, int]] = []
        for name in range(rows) if isinstance(rows, int) else rows:
            seen[name] += 1
            self.rows.append((name, seen[name]))
        self.weight = nn.Parameter(spread / self.gain * torch.randn(len(self.rows), width))

    def matrix(self) -> Tensor:
        return self.gain * self.weight


class Table(Weights):
    """An embedding."""

    gain = TABLE_GAIN

    def __init__(self, rows: int | Iterable[str], width: int, spread: float = 0.3) -> None:
        super().__init__(rows, width, spread)

    def forward(self, ids: Tensor) -> Tensor:
        # In a gather's backward pass, a GPU's threads would queue to add to the commonest rows.
        if ids.is_cuda and torch.is_grad_enabled():
            return product(one_hot(ids, len(self.rows)), self.matrix())
        return nn.functional.embedding(ids.long(), self.matrix())

    def match(self, queries: Tensor, ids: Tensor, bias: Tensor | None = None) -> Tensor:
        """[N, slot]: each query [N, width] times the rows `ids`, plus their `bias`.

        It multiplies by every row, which costs less than a vector for each slot.
        """
        table = self.matrix()
        if table.is_cuda:
            table = pad(table, (0, 0, 0, -len(self.rows) % ALIGNMENT))
        scores = (queries @ table.T).float()
        return (scores if bias is None else scores[:, : len(self.rows)] + bias).gather(
            1, ids.long()
        )


class Dense(Weights):
    gain = DENSE_GAIN

    def __init__(self, rows: int | Sequence[str], width: int, spread: float | None = None) -> None:
        count = rows if isinstance(rows, int) else len(rows)
        super().__init__(rows, width, count**-0.5 if spread is None else spread)
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, inputs: Tensor) -> Tensor:
        return product(inputs, self.matrix()) + self.gain * self.bias


class Input(NamedTuple):
    name: str
    #: 0 leaves it out.
    typical: float
    limit: float = LIMIT


def inputs_of(layout: Layout, kind: str, prefix: str = "") -> list[Input]:
    return [Input(prefix + field.name, field.typical) for field in layout.FIELDS[kind]]


class Numbers(Dense):
    """A linear layer over a record's features, each squashed so that a huge one still shows.

    The first `sharp` come a second time, squashed much harder, to tell small amounts apart.
    """

    scale: Tensor
    limits: Tensor

    def __init__(self, inputs: list[Input], width: int, spread: float, sharp: int = 0) -> None:
        inputs = inputs + [Input(name, size / LIMIT, 1) for name, size, _ in inputs[:sharp]]
        super().__init__([each.name for each in inputs], width, spread)
        scale = [1 / (size * limit) if size else 0.0 for _, size, limit in inputs]
        limits = [float(limit) if size else 0.0 for _, size, limit in inputs]
        self.sharp = sharp
        self.register_buffer("scale", torch.tensor(scale), persistent=False)
        self.register_buffer("limits", torch.tensor(limits), persistent=False)

    def squash(self, records: Tensor) -> Tensor:
        """What `forward` takes."""
        records = records.float()
        if self.sharp:
            records = torch.cat([records, records[..., : self.sharp]], -1)
        return softsign(records * self.scale)

    def matrix(self) -> Tensor:
        return super().matrix() * self.limits.unsqueeze(1)


class Cards(nn.Module):
    """Embeds cards, and sums the blocks that count them, whose rows are each character's own."""

    counted: Tensor

    def __init__(self, layout: Layout, characters: Sequence[str], width: int) -> None:
        super().__init__()
        self.characters, self.width = len(characters), width
        self.plain = Table(layout.NAMES["card"], width)
        #: What an upgrade adds.
        self.upgrade = Table(layout.NAMES["card"], width, spread=0.1)
        counted = torch.zeros(len(layout.COUNTED_CARDS), len(characters), dtype=torch.int64)
        for at, character in enumerate(characters):
            own = schema_for(character).COUNTED_CARDS
            counted[: len(own), at] = torch.tensor(own)
        self.register_buffer("counted", counted, persistent=False)

    def forward(self, counts: Tensor, character: Tensor) -> Tensor:
        """[N, block, width], for counts [N, block, 2 * row] of plain and upgraded copies."""
        plain, upgrade = (each.matrix()[self.counted] for each in (self.plain, self.upgrade))
        weight = torch.stack([plain, plain + upgrade], 1).reshape(-1, self.characters * self.width)
        sums = product(counts, weight)
        if self.characters == 1:
            return sums
        own = one_hot(character, self.characters)[:, None, :, None]
        return (sums.unflatten(2, (self.characters, self.width)) * own).sum(2)


class Trunk(nn.Module):
    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        self.width = width
        self.blocks = nn.ModuleList(
            nn.Sequential(Dense(width, width), nn.ReLU(), Dense(width, width))
            for _ in range(blocks)
        )

    def forward(self, sums: Tensor) -> Tensor:
        stream = sums.relu()
        for block in self.blocks:
            stream = stream + block(layer_norm(stream, [self.width]))
        return recall(layer_norm(stream, [self.width]))


class Queries(Dense):
    """Several projections of the trunk in one product. All start at 0, and so do the scores."""

    def __init__(self, trunk: int, *widths: int) -> None:
        self.widths = [*widths, aligned(sum(widths) + 1) - sum(widths)]
        super().__init__(trunk, sum(self.widths), spread=0)

    def split(self, trunk: Tensor) -> tuple[Tensor, ...]:
        return self(trunk).split(self.widths, 1)[:-1]


@torch.no_grad()
def narrow(shared: nn.Module, own: nn.Module) -> None:
    """Gives a tower for one character its part of a tower for all of them."""
    for path, layer in own.named_modules():
        if not isinstance(layer, Weights):
            continue
        theirs = shared.get_submodule(path)
        assert isinstance(theirs, Weights)
        places = {row: at for at, row in enumerate(theirs.rows)}
        layer.weight.copy_(theirs.weight[[places[row] for row in layer.rows]])
        if isinstance(layer, Dense):
            layer.bias.copy_(theirs.get_parameter("bias"))
