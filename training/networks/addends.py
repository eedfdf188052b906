"""The sum that the operators' torch forms come down to: projections, embeddings and vectors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from training.networks.kernels import in_graph

#: A longer table costs more as a matrix product than as a gather.
MAX_ONE_HOT = 512
#: Tensor cores want a matrix's sides to be multiples of this.
ALIGNMENT = 8


class Projection(NamedTuple):
    """A linear layer over a record's first values, each scaled and then cut off at +-`limit`."""

    #: [width, values]
    weight: Tensor
    bias: Tensor | None = None
    scale: Tensor | None = None
    limit: float = math.inf


class Lookup(NamedTuple):
    table: Tensor
    ids: Tensor
    #: Whether `ids` has one more axis, over which the table's rows are summed.
    is_bag: bool = False


class Addend(NamedTuple):
    """What some tokens add. All its tensors have the tokens' leading axes."""

    #: float [..., 1]: 1 for those tokens and 0 for the rest. None is all of them.
    present: Tensor | None
    #: Records [..., values], and what projects them.
    numbers: Sequence[tuple[Tensor, Projection]] = ()
    lookups: Sequence[Lookup] = ()
    vectors: Sequence[Tensor] = ()


def add_up(addends: Sequence[Addend]) -> Tensor:
    """[..., width]"""
    if in_graph():
        addends = _with_one_product(addends)
    total = None
    for present, numbers, lookups, vectors in addends:
        parts = [
            nn.functional.linear(_scaled(records, projection), projection.weight, projection.bias)
            for records, projection in numbers
        ]
        parts += [_embed(*each) for each in lookups]
        parts += vectors
        if not parts:
            continue
        own = sum(parts[1:], parts[0])
        if total is None:
            total = own if present is None else own * present.to(own.dtype)
        elif present is None:
            total = total + own
        elif in_graph():
            total = torch.addcmul(total, own, present.to(own.dtype))
        else:
            total = total + own * present
    assert total is not None
    return total


def _scaled(records: Tensor, projection: Projection) -> Tensor:
    weight, _, scale, limit = projection
    numbers = records[..., : weight.shape[1]].to(weight.dtype)
    numbers = numbers if scale is None else numbers * scale
    return numbers if limit == math.inf else numbers.clamp(-limit, limit)


def _embed(table: Tensor, ids: Tensor, is_bag: bool) -> Tensor:
    if in_graph():  # An embedding's backward pass sorts its ids, which takes dozens of kernels.
        found = table.index_select(0, ids.long().flatten()).unflatten(0, ids.shape)
    else:
        found = nn.functional.embedding(ids.long(), table)
    return found.sum(-2) if is_bag else found


def _with_one_product(addends: Sequence[Addend]) -> list[Addend]:
    """The same sum, with every projection and short table in one matrix product.

    A GPU does that in one pass each way. Apart, each is several passes over the tokens' vectors,
    and in the backward pass thousands of tokens queue to add to one row of a table.
    """
    numbers: list[Tensor] = []
    lookups: list[tuple[Tensor, Tensor, Tensor | None]] = []
    weights, rest = [], []
    for addend in addends:
        present = addend.present
        for records, projection in addend.numbers:
            scaled = _scaled(records, projection)
            numbers.append(scaled if present is None else scaled * present)
            weights.append(projection.weight.T)
            if projection.bias is not None:
                numbers.append(torch.ones_like(scaled[..., :1]) if present is None else present)
                weights.append(projection.bias.unsqueeze(0))
        long = []
        for table, ids, is_bag in addend.lookups:
            if len(table) > MAX_ONE_HOT:
                long.append(Lookup(table, ids, is_bag))
            else:
                lookups.append((table, ids if is_bag else ids.unsqueeze(-1), present))
        rest.append(Addend(present, (), long, addend.vectors))
    weights += [table for table, _, _ in lookups]
    if not weights:
        return rest

    first, columns = weights[0], sum([each.shape[0] for each in weights])
    weights.append(first.new_zeros(-columns % ALIGNMENT, first.shape[1]))
    weight, kind = torch.cat(weights), first.device.type
    if kind != "meta" and torch.is_autocast_enabled(kind):
        weight = weight.to(torch.get_autocast_dtype(kind))
    leading = (numbers[0] if numbers else lookups[0][1]).shape[:-1]
    inputs, start = weight.new_zeros(*leading, weight.shape[0]), 0
    for each in numbers:
        inputs[..., start : start + each.shape[-1]] = each
        start += each.shape[-1]
    if lookups:
        places, counts, one = [], [], first.new_ones(())
        for table, ids, present in lookups:
            places.append(ids.long() + start)
            counts.append((one if present is None else present).expand(ids.shape))
            start += len(table)
        inputs.scatter_add_(-1, torch.cat(places, -1), torch.cat(counts, -1).to(inputs.dtype))
    return [Addend(None, (), (), [inputs @ weight]), *rest]
