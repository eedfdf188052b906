"""Scores legal actions from what each points at, as one operator. See operators.py."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from itertools import groupby
from typing import Any, NamedTuple

import torch
from _sparring_native import pointer as native
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from training.networks.kernels import Gradients, as_array, optional_array, runs_natively
from training.networks.operators import RECORD_TYPES, Projection, Term, encode_at, match, pick

NONE = -1


class Kind(IntEnum):
    """What a case's number for a part means, and so which vector the part adds."""

    #: `table[number]`
    ENTRY = 0
    #: `table[row, number]`
    SLOT = 1
    #: `table[records[row, number]]`
    ID = 2
    #: The projection of the record that starts there, by the weight `table`.
    NUMBERS = 3


class Part(NamedTuple):
    kind: Kind
    table: Tensor
    scale: Tensor | None = None
    limit: float = 0.0


class Item(NamedTuple):
    """Something that an action does. The observation's value in `column` picks its case."""

    column: int
    #: For each of that column's values: a number for each part, or NONE.
    cases: Sequence[Sequence[int]]


def _parts_used(item: Item) -> list[int]:
    return [at for at, numbers in enumerate(zip(*item.cases, strict=True)) if max(numbers) != NONE]


class ActionPointer(nn.Module):
    """An action scores the sum of its items, each `relu(shift + its parts' vectors) . query`.

    `members` lists each action's items. The shift and the query are the halves of `projected`.
    """

    members: Tensor
    selectors: Tensor
    cases: Tensor

    def __init__(self, items: Sequence[Item], members: Sequence[Sequence[int]]) -> None:
        super().__init__()
        most, selectors, cases = max(map(len, members)), [], list[Sequence[int]]()
        for item in items:
            selectors.append((item.column, len(cases)))
            cases += item.cases
        padded = [[*listed, *[NONE] * (most - len(listed))] for listed in members]
        for name, table in {"members": padded, "selectors": selectors, "cases": cases}.items():
            self.register_buffer(name, torch.tensor(table, dtype=torch.int32), persistent=False)
        #: For each run of items that add the same parts: how many they are, and those parts.
        self.runs = [(len(list(run)), used) for used, run in groupby(items, _parts_used)]

    def forward(
        self,
        records: Tensor,
        projected: Tensor,
        parts: Sequence[Part],
        rows: Tensor,
        actions: Tensor,
    ) -> Tensor:
        """[K], for pairs of a row of `records` [N, values] and an action."""
        if runs_natively(projected) and records.dtype in RECORD_TYPES:
            given = records, rows, actions, self.members, self.selectors, self.cases
            arrays = _arrays(given, parts, projected)
            if not torch.is_grad_enabled():
                return torch.from_numpy(native.point(arrays))
            gradients = Gradients([projected, *[part.table for part in parts]])
            return _Point.apply(arrays, given[:3], gradients, *gradients.tracked)
        members = self.members.index_select(0, actions)
        pairs, places = (members >= 0).nonzero().unbind(1)
        items = pick(members, pairs, places)
        rows = rows.index_select(0, pairs)
        scores = self._score_items(records, projected, dict(enumerate(parts)), rows, items)
        return scores.new_zeros(actions.shape[0]).index_add(0, pairs, scores)

    def every_action(self, records: Tensor, projected: Tensor, parts: Sequence[Part]) -> Tensor:
        """[N, action], with fixed shapes."""
        count, found = 0, []
        for length, used in self.runs:
            every = torch.arange(len(records) * length, device=records.device)
            given = {at: parts[at] for at in used}, every // length, every % length + count
            found.append(self._score_items(records, projected, *given).view(-1, length))
            count += length
        scores = torch.cat(found, 1)
        belongs = (self.members == torch.arange(count, device=records.device)[:, None, None]).sum(2)
        return scores @ belongs.to(scores.dtype)

    def _score_items(
        self,
        records: Tensor,
        projected: Tensor,
        parts: dict[int, Part],
        rows: Tensor,
        items: Tensor,
    ) -> Tensor:
        columns, firsts = self.selectors.index_select(0, items).long().unbind(1)
        cases = self.cases.index_select(0, firsts + pick(records, rows, columns)).long()
        both = projected.index_select(0, rows).unflatten(1, (2, -1))
        vectors, query = both.unbind(1)
        for at, (kind, table, scale, limit) in parts.items():
            if kind == Kind.NUMBERS:
                added = encode_at(
                    records, rows, cases[:, at], Projection(table, None, scale, limit)
                )
            elif kind == Kind.ID:
                added = encode_at(records, rows, cases[:, at], None, [Term(table, 0)])
            else:
                added = encode_at(records, rows, None, None, [Term(table, cases[:, at])])
            vectors = vectors + added
        return match(vectors.relu(), query)


def _arrays(given: Sequence[Tensor], parts: Sequence[Part], projected: Tensor) -> Any:
    described = [
        (kind, as_array(table), optional_array(scale), limit) for kind, table, scale, limit in parts
    ]
    return *map(as_array, given), as_array(projected), described


class _Point(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, arrays: Any, read: Any, gradients: Gradients, *tracked: Tensor) -> Tensor:
        ctx.arrays, ctx.gradients = arrays, gradients
        ctx.save_for_backward(*read, *tracked)
        return torch.from_numpy(native.point(arrays))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Any:
        _ = ctx.saved_tensors  # Raises if one has changed in place.
        found = native.point_backward(ctx.arrays, as_array(gradient))
        return None, None, None, *ctx.gradients.hand_over(found)
