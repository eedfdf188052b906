"""Scores legal actions from what each points at, as one operator. See operators.py."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import torch
from _sparring_native import pointer as native
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from training.networks.addends import Addend, Lookup, Projection, add_up
from training.networks.kernels import Gradients, as_array, in_graph, optional_array, runs_natively
from training.networks.operators import RECORD_TYPES, entry_of, match, pick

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

    def costs(self) -> np.ndarray:
        """For `SparseNetwork.pair_costs`: each action's items, and at least 1."""
        return (self.members >= 0).sum(1).clamp(min=1).cpu().numpy()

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
        if in_graph():
            return self._score_in_place_of_pairs(records, projected, parts, rows, actions)
        members = self.members.index_select(0, actions)
        pairs, places = (members >= 0).nonzero().unbind(1)
        items = pick(members, pairs, places)
        scores = self._score_items(records, projected, parts, rows.index_select(0, pairs), items)
        return scores.new_zeros(actions.shape[0]).index_add(0, pairs, scores)

    def _score_in_place_of_pairs(
        self,
        records: Tensor,
        projected: Tensor,
        parts: Sequence[Part],
        rows: Tensor,
        actions: Tensor,
    ) -> Tensor:
        """Scores only as many items as there are pairs. A pair whose items lie beyond gets NaN."""
        room = actions.shape[0]
        counts = (self.members >= 0).sum(1).index_select(0, actions)
        ends, places = counts.cumsum(0), torch.arange(room, device=actions.device)
        pairs = torch.searchsorted(ends, places, right=True).clamp(max=room - 1)
        is_item = places < ends[-1]
        firsts = actions * self.members.shape[1] + counts - ends
        found = (firsts.index_select(0, pairs) + places) * is_item
        items = self.members.flatten().index_select(0, found) * is_item
        scores = self._score_items(records, projected, parts, rows.index_select(0, pairs), items)
        totals = scores.new_zeros(room).index_add(0, pairs, scores * is_item)
        return totals.masked_fill(ends > room, torch.nan)

    def _score_items(
        self, records: Tensor, projected: Tensor, parts: Sequence[Part], rows: Tensor, items: Tensor
    ) -> Tensor:
        columns, firsts = self.selectors.index_select(0, items).long().unbind(1)
        cases = self.cases.index_select(0, firsts + pick(records, rows, columns)).long()
        exists, numbers = cases >= 0, cases.clamp(min=0)
        present, flat = exists.float(), records.flatten()
        starts = numbers + (rows * records.shape[1]).unsqueeze(1)
        shift, query = projected.index_select(0, rows).unflatten(1, (2, -1)).unbind(1)
        addends = [Addend(None, vectors=[shift])]
        for at, (kind, table, scale, limit) in enumerate(parts):
            own = slice(at, at + 1)
            if kind == Kind.NUMBERS:
                found = flat[starts[:, own] + torch.arange(table.shape[1], device=flat.device)]
                projection = Projection(table, None, scale, limit)
                addends.append(Addend(present[:, own], [(found, projection)]))
            elif kind == Kind.ID:
                ids = flat[starts[:, at]].long() * exists[:, at]
                addends.append(Addend(present[:, own], lookups=[Lookup(table, ids)]))
            else:
                addends.append(entry_of(table, rows, numbers[:, at], present[:, own]))
        return match(add_up(addends).relu(), query)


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
