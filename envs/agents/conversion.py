"""Converts a torch module to an ONNX graph without its weights, and checks that against torch."""

from __future__ import annotations

import copy
import io
import itertools
import logging
import math
import os
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from envs.agents.export_files import MODEL_FILE, pack_export
from envs.agents.runtime import (
    ACTIONS,
    BATCH_AXIS,
    FIELD,
    OUTPUTS,
    ROWS,
    Model,
    pruned,
)
from envs.errors import SparringError, one_line
from envs.masks import legal_pairs
from envs.spec import Spec, pack_masks

#: The newest that onnxruntime 1.14 reads, which is the last for Python 3.7.
OPSET, IR_VERSION = 18, 8
#: Odd sizes, which no layer's own is likely to equal.
TRACED_ROWS, TRACED_PAIRS = 7, 11
#: A trace that holds only for smaller batches has branched on their size.
MIN_ROW_LIMIT = 65_535
TOLERANCE = 1e-3
PAIRS = ROWS, ACTIONS
STDOUT = 1

#: Types that onnxruntime can move around, but has few other operators for.
NARROW = (
    *(TensorProto.INT8, TensorProto.INT16, TensorProto.UINT8, TensorProto.UINT16),
    *(TensorProto.UINT32, TensorProto.UINT64),
)
#: Types that torch can hardly compute on, and cannot trace. It is given them as int64.
UNTRACED = (np.uint16, np.uint32, np.uint64)
#: Operators that take any type.
MOVING = {
    *("Cast", "Concat", "Expand", "Flatten", "Gather", "GatherElements", "GatherND", "Identity"),
    *("Reshape", "ScatterElements", "ScatterND", "Shape", "Size", "Slice", "Split", "Squeeze"),
    *("Transpose", "Unsqueeze", "Loop", "If", "BitShift"),
}

#: Observations [N, ...] by field, and packed masks.
Positions = tuple[Mapping[str, np.ndarray], np.ndarray]
#: By the graph's input names, in order.
Inputs = Mapping[str, np.ndarray]
#: Both exporters keep global state.
_exporting = threading.Lock()


def convert(
    network: nn.Module,
    spec: Spec,
    sparse: bool,
    positions: Positions | None = None,
    names: Mapping[str, str] | None = None,
) -> bytes:
    """A graph for `pack_export`, whose weights are inputs, by their `stored_names` or `names`.

    `network(observations)`, or `network(observations, rows, actions)` if it is sparse, returns
    scores and values. Observations first pass through its `pack`, if it has one. The graph must
    agree with it on real `positions`, and on made-up ones.

    The TorchScript exporter takes a fraction of a second, but can silently bake in what it saw. So
    at any sign of that, the dynamo exporter takes over, which is exact and takes several seconds.
    """
    module = _Flat(_copy_to_trace(network), list(spec.fields)).eval()
    later = _with_noise(module)
    names = stored_names(network) if names is None else names
    weights = {names[path]: a.numpy(force=True) for path, a in _tensors_of(later.network).items()}
    renamed = {f"network.{path}": name for path, name in names.items()}
    with _exporting, _quiet(), torch.no_grad(), torch.random.fork_rng(devices=[]):
        real, made_up = _examples(module, spec, sparse, positions)
        first = (real or made_up)[0]
        traced = dict(zip(first, _tensors(first), strict=True))
        with suppress(Exception):
            graph = _portable(_by_torchscript(module, traced), first, renamed)
            _compare(graph, weights, later, real + made_up)
            return graph
        try:
            graph = _portable(_by_dynamo(module, traced), first, renamed)
            # Random numbers may hit a tie or a step, where rounding alone changes the result.
            _compare(graph, weights, later, real or made_up[-2:])
        except Exception as error:
            raise _cannot_export(error) from error
    return graph


class _Flat(nn.Module):
    def __init__(self, network: nn.Module, fields: list[str]) -> None:
        super().__init__()
        self.network: Any = network
        self._fields = fields

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        observations = dict(zip(self._fields, inputs, strict=False))
        if hasattr(self.network, "pack"):
            observations = self.network.pack(observations)
        scores, values = self.network(observations, *inputs[len(self._fields) :])
        return scores.float(), values.float()


def _examples(
    module: nn.Module, spec: Spec, sparse: bool, positions: Positions | None
) -> tuple[list[Inputs], list[Inputs]]:
    """Real inputs, and the made-up ones that the module takes. Each comes in two batch sizes."""

    def batch(source: Positions, count: int) -> Inputs:
        rows = np.arange(count) % len(source[1])
        inputs = {FIELD + name: source[0][name][rows] for name in spec.fields}
        if sparse:
            inputs[ROWS], inputs[ACTIONS] = legal_pairs(source[1][rows])
        return inputs

    real, made_up, failure = [], [], None
    if positions is not None:
        real = [batch(positions, count) for count in (TRACED_ROWS, 1, len(positions[1]))]
    for source in _made_up_positions(spec):
        try:
            module(*_tensors(batch(source, TRACED_ROWS)))
            made_up += [batch(source, TRACED_ROWS), batch(source, 1)]
        except Exception as error:
            failure = error
    if failure is not None and not (real or made_up):
        raise _cannot_export(failure) from failure
    return real, made_up


def _tensors(inputs: Inputs) -> list[Tensor]:
    return [torch.tensor(a.astype(np.int64) if a.dtype in UNTRACED else a) for a in inputs.values()]


def _made_up_positions(spec: Spec) -> Iterator[Positions]:
    """Random observations and then blank ones, with some actions legal and then with none."""
    rng = np.random.default_rng(0)
    some = np.zeros((TRACED_ROWS, spec.mask_bits), np.bool_)
    np.put_along_axis(some, rng.integers(spec.mask_bits, size=(TRACED_ROWS, 4)), True, axis=1)
    for masks in (pack_masks(some), pack_masks(some & False)):
        for least, most in ((-3, 4), (1, 4), (0, 0)):
            seen = {
                name: rng.uniform(least, most, (TRACED_ROWS, *box.shape))
                .clip(box.low, box.high)
                .astype(box.dtype)
                for name, box in spec.fields.items()
            }
            yield seen, masks


def stored_names(network: nn.Module) -> dict[str, str]:
    """By each tensor's path: `trunk.0.weight` is `p_network_trunk_0_weight`.

    A buffer's begins with `b_`, and names that come out alike are numbered.
    """
    names: dict[str, str] = {}
    for path, tensor in _tensors_of(network).items():
        kind = "p" if isinstance(tensor, nn.Parameter) else "b"
        name = f"{kind}_network_{re.sub('[^a-zA-Z0-9]', '_', path).lower()}"
        choices = (f"{name}_{number}" if number else name for number in itertools.count())
        names[next(each for each in choices if each not in names)] = path
    return {path: name for name, path in names.items()}


def tensors_of(network: nn.Module) -> dict[str, Tensor]:
    """Parameters and buffers, by their stored names. A shared one has several."""
    return dict(zip(stored_names(network).values(), _tensors_of(network).values(), strict=True))


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.numpy(force=True) for name, tensor in tensors_of(network).items()}


def _tensors_of(module: nn.Module) -> dict[str, Tensor]:
    buffers = module.named_buffers(remove_duplicate=False)
    return dict([*module.named_parameters(remove_duplicate=False), *buffers])


def _copy_to_trace(network: nn.Module) -> nn.Module:
    network = copy.deepcopy(network).cpu()
    # The tracer would make a constant of a buffer that is not persistent.
    for layer in network.modules():
        for name, buffer in list(layer.named_buffers(recurse=False)):
            layer.register_buffer(name, buffer)
    return network


def _with_noise(module: _Flat) -> _Flat:
    """A copy to check against: the graph must follow new weights, and zeros would hide a fault."""
    module, generator = copy.deepcopy(module), torch.Generator().manual_seed(0)
    for tensor in (*module.parameters(), *module.buffers()):
        if tensor.is_floating_point() and tensor.numel():
            spread = 0.1 / (tensor[0].numel() if tensor.dim() else 1) ** 0.5
            noise = spread * torch.randn(tensor.shape, generator=generator)
            # A buffer may be a variance.
            tensor.data += noise if isinstance(tensor, nn.Parameter) else noise.abs()
    return module


def _axis(name: str) -> str:
    return "pairs" if name in PAIRS else BATCH_AXIS


def _by_torchscript(module: nn.Module, inputs: dict[str, Tensor]) -> onnx.ModelProto:
    file = io.BytesIO()
    axes = {name: {0: _axis(name)} for name in inputs}
    torch.onnx.register_custom_op_symbolic("aten::index_add", _index_add, OPSET)
    with ExitStack() as stack, warnings.catch_warnings(record=True) as caught, _Rewriting():
        stack.callback(torch.onnx.unregister_custom_op_symbolic, "aten::index_add", OPSET)
        warnings.filterwarnings("always", "Converting a tensor|Using len", torch.jit.TracerWarning)
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(OUTPUTS),
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
            export_params=False,
            keep_initializers_as_inputs=True,  # Or it merges weights that are equal for now.
            do_constant_folding=False,
        )
    if any(not each.filename.startswith(torch.__path__[0]) for each in caught):
        raise ValueError("the trace holds a constant where the module has a variable")
    model = onnx.load_from_string(file.getvalue())
    _allow_empty(model.graph)
    return model


def _by_dynamo(module: _Flat, inputs: dict[str, Tensor]) -> onnx.ModelProto:
    from onnx import inliner

    # It computes nothing, but would take a length of 0 or 1 for a constant.
    if ROWS in inputs:
        inputs = inputs | {name: torch.zeros(TRACED_PAIRS).long() for name in PAIRS}
    lengths: Any = torch.export.ShapesCollection()
    for tensor in inputs.values():
        lengths[tensor] = {0: torch.export.Dim.DYNAMIC}
    with _Rewriting():
        traced = torch.export.export(
            module, tuple(inputs.values()), dynamic_shapes=lengths, strict=False
        )
    # The sizes of inputs are s0, s1 and so on.
    for size, allowed in traced.range_constraints.items():
        if str(size).startswith("s") and allowed.upper < MIN_ROW_LIMIT:
            raise ValueError(f"it changes at a batch of {allowed.upper + 1}")
    # The exporter knows torch's core operations best. Optimising would merge weights.
    program = torch.onnx.export(
        traced.run_decompositions(),
        input_names=list(inputs),
        output_names=list(OUTPUTS),
        opset_version=OPSET,
        dynamo=True,
        optimize=False,
        verbose=False,
    )
    assert program is not None
    model = inliner.inline_local_functions(program.model_proto)
    held = _tensors_of(module)
    for tensor in [each for each in model.graph.initializer if each.name in held]:
        model.graph.initializer.remove(tensor)
        model.graph.input.append(
            helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
        )
    return model


def _index_add(graph: Any, x: Any, dim: Any, index: Any, source: Any, alpha: Any) -> Any:
    """The TorchScript exporter's own translation refuses an index that repeats."""
    axis, rank = int(dim.node().t("value")) % x.type().dim(), x.type().dim()
    if alpha.node().t("value") != 1:
        source = graph.op("Mul", source, graph.op("CastLike", alpha, source))
    if rank > 1:
        others = torch.tensor([each for each in range(rank) if each != axis])
        index = graph.op("Unsqueeze", index, graph.op("Constant", value_t=others))
        index = graph.op("Expand", index, graph.op("Shape", source))
    return graph.op("ScatterElements", x, index, source, axis_i=axis, reduction_s="add")


def _flatten(x: Tensor, *axes: int, **named: int) -> Tensor:
    return x.flatten(*axes, **named) if axes or named else x.reshape(-1)


def _scatter_reduce(
    x: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool = True
) -> Tensor:
    if not include_self:
        x = x.scatter(dim, index, src if reduce in ("amax", "amin") else int(reduce == "prod"))
    if reduce != "mean":
        return x.scatter_reduce(dim, index, src, reduce)
    counts = torch.full_like(x, int(include_self)).scatter_add(dim, index, torch.ones_like(src))
    return (x.scatter_add(dim, index, src) / counts.clamp_min(1)).to(x.dtype)


def _searchsorted(
    bounds: Tensor, x: Tensor, out_int32: bool = False, right: bool = False, side: str = ""
) -> Tensor:
    bounds, x = bounds.unsqueeze(-2), x.unsqueeze(-1)
    below = bounds <= x if right or side == "right" else bounds < x
    return below.sum(-1).to(torch.int32 if out_int32 else torch.int64)


def _cumsum(x: Tensor, dim: int, dtype: torch.dtype | None = None) -> Tensor:
    return x.to(dtype or (x.dtype if x.is_floating_point() else torch.int64)).cumsum(dim)


def _unflatten(x: Tensor, dim: int, sizes: Sequence[Any]) -> Tensor:
    """With no -1, which means nothing to a reshape where the tensor is empty."""
    is_free = [isinstance(size, int) and size == -1 for size in sizes]
    given = math.prod(size for size, free in zip(sizes, is_free, strict=True) if not free)
    sizes = [x.shape[dim] // given if free else n for n, free in zip(sizes, is_free, strict=True)]
    return x.reshape([*x.shape[: dim % x.dim()], *sizes, *x.shape[dim % x.dim() + 1 :]])


def _rms_norm(x: Tensor, shape: Sequence[int], weight: Any = None, eps: Any = None) -> Tensor:
    squares = x.square().mean(list(range(-len(shape), 0)), keepdim=True)
    x = x * (squares + (torch.finfo(x.dtype).eps if eps is None else eps)).rsqrt()
    return x if weight is None else x * weight


def _atan2(y: Tensor, x: Tensor) -> Tensor:
    angle = (y / torch.where((x == 0) & (y == 0), 1, x)).atan()
    return angle + (x < 0) * torch.where(y < 0, -math.pi, math.pi)


def _repeat_interleave(*args: Any, output_size: Any = None, **named: Any) -> Tensor:
    if len(args) > 1 or "input" in named:
        return torch.repeat_interleave(*args, **named)
    ends = args[0].cumsum(0)
    return _searchsorted(ends, torch.arange(output_size or ends[-1].item()), right=True)


def _one_hot(x: Tensor, num_classes: int = -1) -> Tensor:
    """OneHot crashes onnxruntime 1.20 on an empty tensor."""
    if num_classes < 0:
        return nn.functional.one_hot(x)
    return (x.unsqueeze(-1) == torch.arange(num_classes)).long()


#: Functions that an exporter lacks or gets wrong, as others that it gets right.
REWRITES: dict[Callable[..., Any], Callable[..., Any]] = {
    Tensor.flatten: _flatten,
    **dict.fromkeys((torch.scatter_reduce, Tensor.scatter_reduce), _scatter_reduce),
    Tensor.scatter_reduce_: lambda x, *args, **named: x.copy_(_scatter_reduce(x, *args, **named)),
    **dict.fromkeys((torch.cumsum, Tensor.cumsum), _cumsum),
    **dict.fromkeys((torch.unflatten, Tensor.unflatten), _unflatten),
    nn.functional.one_hot: _one_hot,
    nn.functional.rms_norm: _rms_norm,
    **dict.fromkeys((torch.atan2, torch.arctan2, Tensor.atan2), _atan2),
    **dict.fromkeys((torch.repeat_interleave, Tensor.repeat_interleave), _repeat_interleave),
    torch.searchsorted: _searchsorted,
    torch.bucketize: lambda x, boundaries, **named: _searchsorted(boundaries, x, **named),
}


class _Rewriting(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        # Torch's own layers branch only on their features' sizes, which never change.
        if func is Tensor.__bool__ and sys._getframe(1).f_globals["__name__"].startswith("torch."):
            with warnings.catch_warnings(action="ignore"):
                return func(*args)
        adds = [*args[3:4], (kwargs or {}).get("accumulate")]
        if "index_put" in getattr(func, "__name__", "") and any(adds):
            # That exporter loses all but one of the terms for an index that repeats.
            warnings.warn("Converting a tensor by index_put", torch.jit.TracerWarning, stacklevel=1)
        return REWRITES.get(func, func)(*args, **kwargs or {})


def _portable(model: onnx.ModelProto, inputs: Inputs, renamed: dict[str, str]) -> bytes:
    """As any onnxruntime from 1.14 on can run it, and with no word of this machine."""
    weights = [each for each in model.graph.input if each.name not in inputs]
    wide = {name: f"wide_{name}" for name in inputs if inputs[name].dtype in UNTRACED}
    renamed = renamed | wide
    for weight in weights:
        weight.name = renamed[weight.name]
    for node in _all_nodes(model.graph):
        node.input[:] = [renamed.get(name, name) for name in node.input]
    for name in wide:
        model.graph.node.insert(
            0, helper.make_node("Cast", [name], [wide[name]], to=TensorProto.INT64)
        )
    # An exporter drops an input that is never read, and callers pass them all.
    del model.graph.input[:]
    for name, array in inputs.items():
        kind, shape = helper.np_dtype_to_tensor_dtype(array.dtype), array.shape[1:]
        model.graph.input.append(helper.make_tensor_value_info(name, kind, [_axis(name), *shape]))
    model.graph.input.extend(weights)
    # The exporters' shapes may be those of the traced batch.
    del model.graph.value_info[:], model.graph.output[:]
    for name, axes in zip(OUTPUTS, ([None] * (1 if ROWS in inputs else 2), [None]), strict=True):
        model.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, axes))
    _widen(model.graph, onnx.shape_inference.infer_shapes(model).graph)
    _fold_sizes(model)
    _strip(model.graph)
    # Some runtimes name a node that they make after another, and refuse two of one name.
    for number, node in enumerate(_all_nodes(model.graph)):
        node.name = f"n{number}"
    kept = helper.make_model(
        model.graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
    )
    return pruned(kept.SerializeToString(), OUTPUTS)


def _widen(graph: onnx.GraphProto, typed: onnx.GraphProto) -> None:
    """Has each operator that computes on narrow integers do so in int64, and narrow its result."""
    values = (*typed.input, *typed.value_info, *typed.output)
    types = {each.name: each.type.tensor_type.elem_type for each in values}
    types |= {each.name: each.data_type for each in typed.initializer}
    nodes = []
    for at, node in enumerate(graph.node):
        before, after = [], []
        # Where lacks booleans too, but for its condition.
        narrow = (*NARROW, TensorProto.BOOL) if node.op_type == "Where" else NARROW
        places = [place for place, name in enumerate(node.input) if types.get(name) in narrow]
        places = [] if node.op_type in MOVING else places[node.op_type == "Where" :]
        for place in places:
            name, node.input[place] = node.input[place], f"wide_{at}_{place}"
            before.append(
                helper.make_node("Cast", [name], [node.input[place]], to=TensorProto.INT64)
            )
        if places and types.get(name := node.output[0]) in narrow:
            node.output[0] = f"wide_{at}"
            after.append(helper.make_node("Cast", node.output[:1], [name], to=types[name]))
        nodes += [*before, copy.deepcopy(node), *after]
    del graph.node[:]
    graph.node.extend(nodes)


def _allow_empty(graph: onnx.GraphProto) -> None:
    """To Reshape, a 0 means the input's own size. In a shape that was computed, it means 0."""
    constants = {node.output[0] for node in graph.node if node.op_type == "Constant"}
    for node in graph.node:
        if node.op_type == "Reshape" and node.input[1] not in constants:
            del node.attribute[:]
            node.attribute.append(helper.make_attribute("allowzero", 1))


def _fold_sizes(model: onnx.ModelProto) -> None:
    """Makes a constant of each size that never varies, which spares a run much arithmetic."""
    typed = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    axes = {
        each.name: each.type.tensor_type.shape.dim for each in (*typed.input, *typed.value_info)
    }
    makers = {node.output[0]: node for node in model.graph.node}
    for node in model.graph.node:
        if node.op_type != "Gather":
            continue
        shape, place = (makers.get(name, onnx.NodeProto()) for name in node.input)
        if shape.op_type == "Shape" and not shape.attribute and place.op_type == "Constant":
            index, known = helper.get_attribute_value(place.attribute[0]), axes.get(shape.input[0])
            if known and isinstance(index, TensorProto):
                sizes = np.array([axis.dim_value for axis in known])[numpy_helper.to_array(index)]
                if sizes.all():
                    value = numpy_helper.from_array(np.asarray(sizes))
                    node.CopyFrom(helper.make_node("Constant", [], node.output, value=value))


def _all_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from _all_nodes(attribute.g)


def _strip(graph: onnx.GraphProto) -> None:
    """The exporters' notes hold source paths, and their guesses at shapes are not needed."""
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("doc_string")
        part.ClearField("metadata_props")
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _strip(attribute.g)


def _compare(graph: bytes, weights: Inputs, module: _Flat, examples: Sequence[Inputs]) -> None:
    model = Model(pack_export({}, graph, weights)[MODEL_FILE])
    for inputs in examples:
        fields = {name.removeprefix(FIELD): inputs[name] for name in inputs if name not in PAIRS}
        found = model.run(OUTPUTS, fields, *(inputs[name] for name in PAIRS if name in inputs))
        wanted = module(*_tensors(inputs))
        for role, ours, theirs in zip(OUTPUTS, found, wanted, strict=True):
            same_shape = ours.shape == theirs.shape
            if not (same_shape and np.allclose(ours, theirs.numpy(), TOLERANCE, TOLERANCE, True)):
                raise ValueError(f"its {role} in onnxruntime differ from torch's")


def root_cause(error: BaseException) -> str:
    """The exporter wraps the error that names the operation in pages of advice."""
    while error.__cause__ is not None and not str(error).startswith("No ONNX function"):
        error = error.__cause__
    return one_line(error)


def _cannot_export(error: BaseException) -> SparringError:
    return SparringError(
        f"The network cannot be exported to ONNX ({root_cause(error)}). Replace that operation, "
        "and let no Python branch on a tensor or on the batch's size."
    )


@contextmanager
def _quiet() -> Iterator[None]:
    """A failed export prints its whole graph, where we give one line."""
    with ExitStack() as stack:
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.ERROR)
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(redirect_stderr(io.StringIO()))
        # The TorchScript exporter prints from C++, to a stdout that may be closed.
        with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
            stack.callback(os.close, kept := os.dup(STDOUT))
            stack.callback(os.dup2, kept, STDOUT)
            os.dup2(nowhere.fileno(), STDOUT)
        yield
