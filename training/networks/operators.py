"""The few large operations that networks are made of.

Each is defined by its plain torch form, which has fixed shapes and never waits for a device. On
the CPU, a native kernel of the same meaning takes its place: see `runs_natively`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from _sparring_native import kernels as native
from _sparring_native import mlp as native_mlp
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from training.networks.addends import Addend, Lookup, Projection, add_up
from training.networks.kernels import (
    GRADIENT_SUMS,
    Gradients,
    as_array,
    optional_array,
    runs_natively,
)
from training.networks.recall import is_recalling, recall

#: The multiply-adds from which a library's product wins, if it has more threads or wider vectors.
LARGE_PRODUCT = 1 << 24
#: The types of record that the kernels read.
WHOLE_TYPES = (torch.int16, torch.uint8, torch.int8, torch.bool)
RECORD_TYPES = (*WHOLE_TYPES, torch.float32)


class Term(NamedTuple):
    """A vector that each token adds, by its `entry`:

    - An int: `table[record[entry]]`, an embedding of the id in that column.
    - A slice: the sum of those, for the ids in several columns.
    - None: `table[row]`.
    - int64 [K]: `table[entry]`, or `table[row, entry]` for a table of three axes. -1 adds nothing.
    """

    table: Tensor
    entry: int | slice | Tensor | None = None


class Skip(IntEnum):
    NONE = 0
    #: The layer's input is added after its ReLU.
    AFTER = 1
    #: The previous layer's input is added before the ReLU.
    BLOCK = 2


class Layer(NamedTuple):
    #: Only its weight and its bias are used.
    linear: nn.Module | Projection
    relu: bool = False
    skip: Skip = Skip.NONE
    #: What its weight is multiplied by.
    gain: float = 1.0


class Residual(nn.Module):
    def __init__(self, inner: nn.Module, outer: nn.Module) -> None:
        super().__init__()
        self.inner, self.outer = inner, outer

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(features + self.outer(torch.relu(self.inner(features))))


def layers_of(*modules: nn.Module) -> list[Layer]:
    """For linear layers, ReLUs after them, and Sequentials and Residuals of those."""
    layers: list[Layer] = []
    for module in modules:
        for part in module if isinstance(module, nn.Sequential) else (module,):
            if isinstance(part, nn.Linear):
                layers.append(Layer(part))
            elif isinstance(part, nn.ReLU) and layers:
                layers[-1] = Layer(layers[-1].linear, True, layers[-1].skip)
            elif isinstance(part, Residual):
                layers += Layer(part.inner, True), Layer(part.outer, True, Skip.BLOCK)
            elif isinstance(part, nn.Sequential):
                layers += layers_of(part)
            elif not isinstance(part, nn.Identity):
                raise TypeError(f"An MLP cannot hold a {type(part).__name__} there.")
    return layers


def mlp(features: Tensor, layers: Sequence[Layer], add: Tensor | None = None) -> Tensor:
    """[..., inputs] to [..., outputs]. `add` joins the first layer's output, before its ReLU."""
    return mlp_with_heads(features, layers, add=add)[0] if layers else features


def mlp_with_heads(
    features: Tensor, trunk: Sequence[Layer], *heads: Sequence[Layer], add: Tensor | None = None
) -> tuple[Tensor, ...]:
    """The trunk's output, and what each head makes of that."""
    if not trunk:
        return features, *(mlp(features, head) for head in heads)
    return Mlp(trunk, *heads)(features, add)


class _HeldMlp(NamedTuple):
    """An `Mlp`'s native form, which holds until a weight moves or the sums are others."""

    addresses: list[int]
    sums: object
    native: Any
    #: The places, among the weights, of those whose gradients go to torch.
    tracked: list[int]


class Mlp:
    """`mlp_with_heads`, for a network to keep from call to call: see `remembered`.

    A `critic` is a last head with one output, whose axis is dropped. With one, the trunk's output
    passes through `recall` on its way to the heads.
    """

    def __init__(self, *chains: Sequence[Any], critic: Sequence[Any] = ()) -> None:
        self.chains, self.has_critic = (*chains, critic) if critic else chains, bool(critic)
        #: Each layer's weight, and its bias or None.
        self.weights = [
            each
            for chain in self.chains
            for linear, *_ in chain
            for each in (linear.weight, linear.bias)
        ]
        self._held: _HeldMlp | None = None

    def __call__(self, features: Tensor, add: Tensor | None = None) -> tuple[Tensor, ...]:
        if self.has_critic and is_recalling():
            trunk, *heads = self._apart
            features = recall(trunk(features, add)[0])
            *outputs, values = (head(features)[0] for head in heads)
            return features, *outputs, values.squeeze(-1)
        if not runs_natively(features, self.weights[0]) or _suits_torch(features, self.weights):
            features = _plain_mlp(features, self.chains[0], add)
            found = features, *(_plain_mlp(features, head) for head in self.chains[1:])
            return (*found[:-1], found[-1].squeeze(-1)) if self.has_critic else found
        held = self._hold(GRADIENT_SUMS.get())
        if torch.is_grad_enabled():
            return _Mlp.apply(self, held, features, add, *[self.weights[at] for at in held.tracked])
        return self.run_natively(held, features, add)[0]

    @cached_property
    def _apart(self) -> list[Mlp]:
        return [Mlp(chain) for chain in self.chains]

    def run_natively(self, held: _HeldMlp, features: Tensor, add: Tensor | None) -> tuple[Any, Any]:
        """The outputs, and what can pass their gradients back."""
        found = held.native.forward(_as_matrix(features), None if add is None else _as_matrix(add))
        outputs, leading = found.outputs(), features.shape[:-1]
        if len(leading) != 1:
            outputs = [each.reshape(*leading, each.shape[1]) for each in outputs]
        if self.has_critic:
            outputs[-1] = outputs[-1].squeeze(-1)
        return tuple(map(torch.from_numpy, outputs)), found

    def _hold(self, sums: Any) -> _HeldMlp:
        weights, held = self.weights, self._held
        addresses = [each.data_ptr() for each in weights if each is not None]
        if held and held.sums is sums and held.addresses == addresses:
            return held
        arrays = map(optional_array, weights)
        layers: Any = [
            [(next(arrays), next(arrays), relu, int(skip), gain) for _, relu, skip, gain in chain]
            for chain in self.chains
        ]
        own: Any = [sums.get(id(each)) for each in weights] if sums else [None] * len(weights)
        tracked = [at for at, each in enumerate(weights) if each is not None and own[at] is None]
        # Torch runs a backward pass only if it leads to something that needs a gradient.
        tracked += [at for at, each in enumerate(own) if each is not None][:1]
        held = _HeldMlp(addresses, sums, native_mlp.Mlp(layers, own), tracked)
        are_views = all(each is None or each.stride(-1) == 1 for each in weights)
        self._held = held if are_views else None
        return held


def _plain_mlp(features: Tensor, layers: Sequence[Any], add: Tensor | None = None) -> Tensor:
    previous = features
    for at, (linear, relu, skip, gain) in enumerate(layers):
        weight = linear.weight if gain == 1 else gain * linear.weight
        found = nn.functional.linear(features, weight, linear.bias)
        found = found + add if at == 0 and add is not None else found
        found = found + previous if skip == Skip.BLOCK else found
        found = found.relu() if relu else found
        previous, features = features, found + features if skip == Skip.AFTER else found
    return features


def _suits_torch(features: Tensor, weights: list[Tensor]) -> bool:
    if torch.get_num_threads() <= 2 and native.level():
        return False
    rows = math.prod(features.shape[:-1])
    return rows * max(weight.numel() for weight in weights[::2]) >= LARGE_PRODUCT


def _as_matrix(tensor: Tensor) -> np.ndarray:
    array = as_array(tensor)
    return array if array.ndim == 2 else array.reshape(math.prod(array.shape[:-1]), array.shape[-1])


def _as_tensor(matrix: np.ndarray, leading: tuple[int, ...]) -> Tensor:
    return torch.from_numpy(
        matrix if len(leading) == 1 else matrix.reshape(*leading, matrix.shape[1])
    )


class _Mlp(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, mlp: Mlp, held: _HeldMlp, features: Tensor, add: Tensor | None, *weights: Tensor
    ) -> tuple[Tensor, ...]:
        outputs, ctx.found = mlp.run_natively(held, features, add)
        ctx.tracked, ctx.has_critic = held.tracked, mlp.has_critic
        ctx.set_materialize_grads(False)
        # Saved so that torch notices a change in place to what the backward pass reads.
        read = [each for each, chain in zip(outputs, mlp.chains, strict=True) if chain[-1].relu]
        ctx.save_for_backward(features, *weights, *read, *outputs[: len(outputs) > 1])
        return outputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *gradients: Tensor | None) -> Any:
        leading = ctx.saved_tensors[0].shape[:-1]
        given = [None if each is None else _as_matrix(each) for each in gradients]
        if ctx.has_critic and given[-1] is not None:
            given[-1] = given[-1].reshape(-1, 1)
        found = ctx.found.backward(given, *ctx.needs_input_grad[2:4])
        of_inputs = [None if each is None else _as_tensor(each, leading) for each in found[:2]]
        of_weights = [found[2 + at] for at in ctx.tracked]
        return (
            None,
            None,
            *of_inputs,
            *[None if each is None else torch.from_numpy(each) for each in of_weights],
        )


def encode(
    records: Tensor, projection: Projection, terms: Sequence[Term] = (), relu: bool = False
) -> Tensor:
    """A vector for each record of [N, values] or [N, slots, values], which have no gradient."""
    if _encodes_natively(records, projection.weight):
        return _encode(_Encoding(records, None, None, projection, terms, None, relu))[0]
    vectors = add_up([_addend(records, projection, terms, None)])
    return vectors.relu() if relu else vectors


def encode_slots(
    records: Tensor, projection: Projection, terms: Sequence[Term] = ()
) -> tuple[Tensor, Tensor]:
    """`encode` with a ReLU for [N, slots, values], and each row's sum.

    A slot whose first value is not above 0 is empty, and its vector is zero.
    """
    if _encodes_natively(records, projection.weight):
        return _encode(_Encoding(records, None, None, projection, terms, None, True, True))
    records = records.float()
    occupied = (records[:, :, :1] > 0).float()
    vectors = add_up([_addend(records * occupied, projection, terms, occupied)]).relu()
    return vectors, vectors.sum(1)


def encode_at(
    records: Tensor,
    rows: Tensor,
    starts: Tensor | None,
    projection: Projection | None,
    terms: Sequence[Term] = (),
    add: Tensor | None = None,
    relu: bool = False,
) -> Tensor:
    """[K, width], for the records that begin at `records[rows, starts]` of [N, values].

    A start of -1, or none at all, is no record: it has no projection and no embeddings.
    """
    if _encodes_natively(records, projection.weight if projection else terms[0].table):
        return _encode(_Encoding(records, rows, starts, projection, terms, add, relu))[0]
    addends = []
    embeddings = [
        (table, column)
        for table, index in terms
        if isinstance(index, (int, slice))
        for column in _columns(index)
    ]
    if starts is not None and (projection is not None or embeddings):
        exists, starts = (starts >= 0).unsqueeze(1), starts.clamp(min=0)
        numbers = []
        if projection is not None:
            found = _plain_pick(records, rows, starts, projection.weight.shape[1])
            numbers.append((found, projection))
        lookups = [
            Lookup(table, _plain_pick(records, rows, starts + column).long() * exists[:, 0])
            for table, column in embeddings
        ]
        addends.append(Addend(exists.float(), numbers, lookups))
    for table, index in terms:
        if index is None:
            addends.append(Addend(None, vectors=[table.index_select(0, rows)]))
        elif isinstance(index, Tensor):
            present = (index >= 0).unsqueeze(1).float()
            addends.append(entry_of(table, rows, index.clamp(min=0), present))
    if add is not None:
        addends.append(Addend(None, vectors=[add]))
    vectors = add_up(addends)
    return vectors.relu() if relu else vectors


def entry_of(table: Tensor, rows: Tensor, entries: Tensor, present: Tensor) -> Addend:
    """`table[entries]`, or `table[rows, entries]` for a table of three axes."""
    if table.dim() == 2:
        return Addend(present, lookups=[Lookup(table, entries)])
    found = table.flatten(0, 1).index_select(0, rows * table.shape[1] + entries)
    return Addend(present, vectors=[found])


def _addend(
    records: Tensor, projection: Projection, terms: Sequence[Term], present: Tensor | None
) -> Addend:
    lookups, vectors = [], []
    for table, index in terms:
        if index is None:
            vectors.append(table.unsqueeze(1) if records.dim() == 3 else table)
        else:
            lookups.append(Lookup(table, records[..., index], isinstance(index, slice)))
    return Addend(present, [(records, projection)], lookups, vectors)


def _columns(index: int | slice) -> range:
    return range(index, index + 1) if isinstance(index, int) else range(index.start, index.stop)


def _index_array(index: int | slice | Tensor | None) -> Any:
    if isinstance(index, int | slice):
        columns = _columns(index)
        return columns.start, len(columns)
    return optional_array(index)


def _encodes_natively(records: Tensor, weight: Tensor) -> bool:
    return runs_natively(weight) and records.dtype in RECORD_TYPES and not records.requires_grad


class _Encoding(NamedTuple):
    records: Tensor
    rows: Tensor | None
    starts: Tensor | None
    projection: Projection | None
    terms: Sequence[Term]
    add: Tensor | None
    relu: bool
    only_occupied: bool = False

    def arrays(self) -> Any:
        *weights, limit = self.projection or (None, None, None, math.inf)
        terms = [(as_array(table), _index_array(index)) for table, index in self.terms]
        tensors = map(optional_array, (self.rows, self.starts, *weights))
        add = optional_array(self.add)
        return self.records.numpy(), *tensors, limit, terms, add, self.relu, self.only_occupied

    def results(self, arrays: list[np.ndarray]) -> Any:
        leading = self.records.shape[:-1] if self.rows is None else self.rows.shape
        return _as_tensor(arrays[0], leading), *map(torch.from_numpy, arrays[1:])


def _encode(encoding: _Encoding) -> Any:
    if not torch.is_grad_enabled():
        return encoding.results(native.encode(encoding.arrays()))
    weight, bias = encoding.projection[:2] if encoding.projection else (None, None)
    tables = [table for table, _ in encoding.terms]
    added = [] if encoding.add is None else [encoding.add]
    gradients = Gradients([weight, bias, *tables, *added])
    return _Encode.apply(encoding, gradients, *gradients.tracked)


class _Encode(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, encoding: _Encoding, gradients: Gradients, *_: Tensor) -> Any:
        ctx.arrays, ctx.gradients = encoding.arrays(), gradients
        results = encoding.results(native.encode(ctx.arrays))
        indices = [index for _, index in encoding.terms if isinstance(index, Tensor)]
        ctx.save_for_backward(results[0] if encoding.relu else None, *encoding[:3], *indices)
        return results

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, of_vectors: Tensor, of_pooled: Tensor | None = None) -> Any:
        vectors = ctx.saved_tensors[0]
        found = native.encode_backward(
            ctx.arrays,
            None if vectors is None else _as_matrix(vectors),
            _as_matrix(of_vectors),
            optional_array(of_pooled),
        )
        return None, None, *ctx.gradients.hand_over(found)


def pick(records: Tensor, rows: Tensor, columns: Tensor, length: int | None = None) -> Tensor:
    """`records[rows, columns]` as int64 [K], or the `length` values from there as [K, length]."""
    if runs_natively() and type(rows) is Tensor and rows.is_cpu and records.dtype in WHOLE_TYPES:
        indices = as_array(rows), as_array(columns)
        found: Any = native.pick(records.numpy(), *indices, 1 if length is None else length)
        return torch.from_numpy(found[:, 0] if length is None else found)
    return _plain_pick(records, rows, columns, length).long()


def _plain_pick(records: Tensor, rows: Tensor, columns: Tensor, length: Any = None) -> Tensor:
    places = rows * records.shape[1] + columns
    if length is not None:
        places = places.unsqueeze(1) + torch.arange(length, device=places.device)
    return records.flatten()[places]


def match(vectors: Tensor, queries: Tensor, rows: Tensor | None = None) -> Tensor:
    """[K]: each vector's dot product with `queries[rows]`, or with its own query."""
    if runs_natively(vectors, queries):
        return _Match.apply(vectors, queries, rows)
    return (vectors * (queries if rows is None else queries.index_select(0, rows))).sum(1)


class _Match(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, vectors: Tensor, queries: Tensor, rows: Tensor | None) -> Tensor:
        ctx.save_for_backward(vectors, queries, rows)
        scores = native.dots(as_array(vectors), as_array(queries), optional_array(rows))
        return torch.from_numpy(scores)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Any:
        vectors, queries, rows = map(optional_array, ctx.saved_tensors)
        assert vectors is not None and queries is not None
        scales = as_array(gradient)
        of_vectors = native.add_rows(queries, rows, None, scales, len(vectors))
        of_queries = native.add_rows(vectors, None, rows, scales, len(queries))
        return torch.from_numpy(of_vectors), torch.from_numpy(of_queries), None


def take(table: Tensor, index: Tensor) -> Tensor:
    """`table[index]`, for [R, width] and int64 [K]."""
    if runs_natively(table):
        return _AddRows.apply(table, index, None, len(index))
    return table.index_select(0, index)


def pool(vectors: Tensor, index: Tensor, count: int) -> Tensor:
    """[count, width]: the sums of the vectors that have each index."""
    if runs_natively(vectors):
        return _AddRows.apply(vectors, None, index, count)
    return vectors.new_zeros(count, vectors.shape[1]).index_add(0, index, vectors)


class _AddRows(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, vectors: Tensor, sources: Tensor | None, targets: Tensor | None, count: int
    ) -> Tensor:
        ctx.save_for_backward(sources, targets)
        ctx.count = len(vectors)
        indices = optional_array(sources), optional_array(targets)
        return torch.from_numpy(native.add_rows(as_array(vectors), *indices, None, count))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        sources, targets = ctx.saved_tensors
        return _AddRows.apply(gradient, targets, sources, ctx.count), None, None, None
