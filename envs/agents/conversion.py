"""Converts a torch module to an ONNX graph without its weights, and checks that against torch."""

from __future__ import annotations

import copy
import io
import itertools
import logging
import os
import re
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from envs.agents.export_files import MODEL_FILE, pack_export
from envs.agents.rewrites import Rewriting, decompositions, own_translations
from envs.agents.runtime import (
    ACTIONS,
    BATCH_AXIS,
    CONTROL_FLOW,
    DEVIATIONS,
    FIELD,
    MEMORY,
    MEMORY_FIELD,
    NEXT_MEMORY,
    OUTPUTS,
    REALS,
    ROWS,
    VALUES,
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
#: What made-up observations are drawn from, and further ranges for when there are no real ones.
RANGES, WIDER_RANGES = ((-3, 4), (1, 4), (0, 0)), ((0, 10), (0, 100))
PAIRS = ROWS, ACTIONS
STDOUT = 1

#: Types that onnxruntime can move around, but has few other operators for.
NARROW = (
    *(TensorProto.INT8, TensorProto.INT16, TensorProto.UINT8, TensorProto.UINT16),
    *(TensorProto.UINT32, TensorProto.UINT64),
)
WIDE = TensorProto.INT32, TensorProto.INT64
#: Types that torch can hardly compute on, and cannot trace. It is given them as int64.
UNTRACED = (np.uint16, np.uint32, np.uint64)
#: Operators that take any type.
MOVING = {
    *("Cast", "Concat", "Expand", "Flatten", "Gather", "GatherElements", "GatherND", "Identity"),
    *("Reshape", "ScatterElements", "ScatterND", "Shape", "Size", "Slice", "Split", "Squeeze"),
    *("Transpose", "Unsqueeze", "Loop", "If", "BitShift", "CastLike"),
}
#: Operators that take booleans.
LOGICAL = {"And", "Or", "Xor", "Not", "Equal", "NonZero", "Compress", "Dropout"}
#: Operators that take no integers, where torch's do.
FRACTIONAL = {"Floor", "Ceil", "Round", "IsNaN", "IsInf", "Conv", "MaxPool", "AveragePool"}
#: Operators that take float64. The rest compute in float32.
DOUBLE = {
    *("Abs", "Add", "Clip", "CumSum", "Div", "Equal", "Exp", "Greater", "GreaterOrEqual", "Less"),
    *("LessOrEqual", "Log", "MatMul", "Max", "Min", "Mod", "Mul", "Neg", "Pad", "Pow", "Range"),
    *("ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum", "Round", "Sign", "Sqrt", "Sub", "Tile"),
    *("TopK", "Trilu", "Where", "Floor", "Ceil", "ArgMax", "ArgMin", "IsInf"),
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
    agree with it on real `positions`, and on made-up ones. A network with a `memory_size` takes
    `MEMORY_FIELD` too, and returns the next memory last. With `Spec.reals`, their means and then
    their log deviations follow the scores.

    The TorchScript exporter takes a fraction of a second, but can silently bake in what it saw. So
    at any sign of that, the dynamo exporter takes over, which is exact and takes several seconds.
    """
    module = _Flat(_copy_to_trace(network), spec).eval()
    later = _with_noise(module)
    names = stored_names(network) if names is None else names
    weights = {names[path]: a.numpy(force=True) for path, a in _tensors_of(later.network).items()}
    renamed = {f"network.{path}": name for path, name in names.items()}
    with _exporting, _quiet(), torch.no_grad(), torch.random.fork_rng(devices=[]):
        real, made_up = _examples(module, spec, sparse, positions)
        any_batch = _batch(next(_made_up_positions(spec)), sparse, TRACED_ROWS, module.memory_size)
        first = (real or made_up or [any_batch])[0]
        traced = dict(zip(first, _tensors(first), strict=True))
        with suppress(Exception):
            graph = _portable(_by_torchscript(module, traced), first, module.outputs, renamed)
            _compare(graph, weights, later, real + made_up or [first])
            return graph
        try:
            graph = _portable(_by_dynamo(module, traced), first, module.outputs, renamed)
            # Made-up numbers may hit a tie or a step, where rounding alone changes the result.
            _compare(
                graph, weights, later, real or made_up, excused=0 if real else len(made_up) // 3
            )
        except Exception as error:
            raise _cannot_export(error) from error
    return graph


class _Flat(nn.Module):
    def __init__(self, network: nn.Module, spec: Spec) -> None:
        super().__init__()
        self.network: Any = network
        self.memory_size: int = getattr(network, "memory_size", 0)
        remembers, self._widths = bool(self.memory_size), [spec.mask_bits, spec.reals, spec.reals]
        self._fields = [*spec.fields, *[MEMORY_FIELD] * remembers]
        self.outputs: tuple[str, ...] = (*OUTPUTS, *[NEXT_MEMORY] * remembers)
        self._bounds: list[Tensor] = []
        if (box := spec.continuous) is not None:
            self._bounds = [torch.tensor(box.low), torch.tensor(box.high)]
            self.outputs += REALS, DEVIATIONS

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        observations = dict(zip(self._fields, inputs, strict=False))
        if hasattr(self.network, "pack"):
            observations = self.network.pack(observations)
        scores, *rest = self.network(observations, *inputs[len(self._fields) :])
        if self._bounds:
            scores, means, log_deviations = scores.split(self._widths, 1)
            rest += means.maximum(self._bounds[0]).minimum(self._bounds[1]), log_deviations.exp()
        return scores.float(), *(each.float() for each in rest)


def _examples(
    module: _Flat, spec: Spec, sparse: bool, positions: Positions | None
) -> tuple[list[Inputs], list[Inputs]]:
    """Real inputs, and the made-up ones that the module takes. Each comes in two batch sizes.

    It may take none: a stored spec has no bounds, and an id that is out of range fails.
    """
    real, made_up, size = [], [], module.memory_size
    if positions is not None:
        positions = {name: positions[0][name] for name in spec.fields}, positions[1]
        counts = TRACED_ROWS, 1, len(positions[1])
        real = [_batch(positions, sparse, count, size) for count in counts]
    for source in _made_up_positions(spec, RANGES if real else RANGES + WIDER_RANGES):
        with suppress(Exception):
            module(*_tensors(batch := _batch(source, sparse, TRACED_ROWS, size)))
            made_up += [batch, _batch(source, sparse, 1, size)]
    return real, made_up


def _batch(source: Positions, sparse: bool, count: int, memory_size: int) -> Inputs:
    rows = np.arange(count) % len(source[1])
    inputs = {FIELD + name: array[rows] for name, array in source[0].items()}
    if memory_size:
        inputs[MEMORY] = np.random.default_rng(0).random((count, memory_size), np.float32)
    if sparse:
        inputs[ROWS], inputs[ACTIONS] = legal_pairs(source[1][rows])
    return inputs


def _tensors(inputs: Inputs) -> list[Tensor]:
    return [torch.tensor(a.astype(np.int64) if a.dtype in UNTRACED else a) for a in inputs.values()]


def _made_up_positions(
    spec: Spec, ranges: Sequence[tuple[int, int]] = RANGES
) -> Iterator[Positions]:
    """Random observations, with some actions legal and then with none."""
    rng = np.random.default_rng(0)
    some = np.zeros((TRACED_ROWS, spec.mask_bits), np.bool_)
    if spec.mask_bits:
        np.put_along_axis(some, rng.integers(spec.mask_bits, size=(TRACED_ROWS, 4)), True, axis=1)
    for masks in (pack_masks(some), pack_masks(some & False)):
        for least, most in ranges:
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


def _by_torchscript(module: _Flat, inputs: dict[str, Tensor]) -> onnx.ModelProto:
    file = io.BytesIO()
    axes = {name: {0: _axis(name)} for name in inputs}
    with own_translations(OPSET), warnings.catch_warnings(record=True) as caught, Rewriting():
        warnings.filterwarnings("always", "Converting a tensor|Using len", torch.jit.TracerWarning)
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(module.outputs),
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
    if any(node.op_type.encode() in CONTROL_FLOW for node in model.graph.node):
        raise ValueError("the graph has control flow, which would keep it from being optimised")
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
    with Rewriting():
        traced = torch.export.export(
            module, tuple(inputs.values()), dynamic_shapes=lengths, strict=False
        )
    # The sizes of inputs are s0, s1 and so on.
    for size, allowed in traced.range_constraints.items():
        if str(size).startswith("s") and allowed.upper < MIN_ROW_LIMIT:
            raise ValueError(f"it changes at a batch of {allowed.upper + 1}")
    # The exporter knows torch's core operations best. Optimising would merge weights.
    program = torch.onnx.export(
        traced.run_decompositions(decompositions()),
        input_names=list(inputs),
        output_names=list(module.outputs),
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


def _portable(
    model: onnx.ModelProto, inputs: Inputs, outputs: tuple[str, ...], renamed: dict[str, str]
) -> bytes:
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
    for name in outputs:
        axes = [None] * (1 if name == VALUES or (name in OUTPUTS and ROWS in inputs) else 2)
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
    return pruned(kept.SerializeToString(), outputs)


def _computing_type(node: onnx.NodeProto, place: int, kind: int | None) -> int | None:
    """The type that a node's input is cast to, if onnxruntime lacks the operator for its own."""
    operator = node.op_type
    reduces = any(each.name == "reduction" and each.s != b"none" for each in node.attribute)
    if reduces and kind in (TensorProto.BOOL, TensorProto.FLOAT16):
        return TensorProto.FLOAT
    if operator in MOVING or (operator, place) == ("Where", 0):
        return None
    if operator in FRACTIONAL and kind in (*NARROW, *WIDE, TensorProto.BOOL):
        return TensorProto.DOUBLE if operator in DOUBLE else TensorProto.FLOAT
    if kind in NARROW or (kind == TensorProto.BOOL and operator not in LOGICAL):
        return TensorProto.INT64
    return TensorProto.FLOAT if kind == TensorProto.DOUBLE and operator not in DOUBLE else None


def _widen(graph: onnx.GraphProto, typed: onnx.GraphProto) -> None:
    """Has each operator compute in a type that onnxruntime has it for, and cast its result back."""
    values = (*typed.input, *typed.value_info, *typed.output)
    types = {each.name: each.type.tensor_type.elem_type for each in values}
    types |= {each.name: each.data_type for each in typed.initializer}
    nodes = []
    for at, node in enumerate(graph.node):
        before, after, kinds = [], [], set()
        for place, name in enumerate(node.input):
            if kind := _computing_type(node, place, types.get(name)):
                node.input[place] = f"wide_{at}_{place}"
                before.append(helper.make_node("Cast", [name], [node.input[place]], to=kind))
                kinds.add(types[name])
        if types.get(name := node.output[0]) in kinds:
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


def _compare(
    graph: bytes, weights: Inputs, module: _Flat, examples: Sequence[Inputs], excused: int = 0
) -> None:
    """Raises if the graph and the module differ on more than `excused` of the examples."""
    model = Model(pack_export({}, graph, weights)[MODEL_FILE])
    for inputs in examples:
        fields = {
            name.removeprefix(FIELD): inputs[name] for name in inputs if name.startswith(FIELD)
        }
        others = {name: inputs[name] for name in (*PAIRS, MEMORY) if name in inputs}
        found = model.run(module.outputs, fields, **others)
        wanted = module(*_tensors(inputs))
        compared = zip(module.outputs, found, wanted, strict=True)
        wrong = [role for role, ours, theirs in compared if not _agree(ours, theirs.numpy())]
        excused -= bool(wrong)
        if excused < 0:
            raise ValueError(f"its {wrong[0]} in onnxruntime differ from torch's")


def _agree(ours: np.ndarray, theirs: np.ndarray) -> bool:
    return ours.shape == theirs.shape and np.allclose(ours, theirs, TOLERANCE, TOLERANCE, True)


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
