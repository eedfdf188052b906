"""An export as ONNX, and that file as a policy which onnxruntime runs."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping

import numpy as np
import torch
from torch.export import Dim

from envs.agents.exported import ACTIONS, FIELD, ROWS, SCORES, VALUES, ExportedPolicy
from envs.errors import SparringError, one_line
from envs.extras import require_extra
from training.export.exporter import TRACED_ROWS
from training.export.replay import Replay
from training.export.tracing import quiet

ONNX_FILE = "policy.onnx"
OPSET = 18
#: The key of policy.json's description among the model's metadata.
METADATA = "sparring"
#: Another odd size, so that the tracer does not take the pairs for the rows.
TRACED_PAIRS = 11
FATAL_ONLY = 4


def to_onnx(policy: ExportedPolicy) -> dict[str, bytes]:
    """Converts the graph and not the network, so a user's own module needs no code here."""
    for package in ("onnx", "onnxscript", "onnxruntime"):
        require_extra(package, "onnx", "ONNX")
    module = Replay(policy, widen=True).eval()
    blanks = {
        FIELD + name: np.zeros((TRACED_ROWS, *box.shape), box.dtype)
        for name, box in policy.spec.fields.items()
    } | {name: np.zeros(TRACED_PAIRS, np.int64) for name in (ROWS, ACTIONS)}
    inputs = tuple(torch.from_numpy(blanks[name]) for name in module.inputs)
    try:
        with quiet(), torch.no_grad():
            program = torch.onnx.export(
                module,
                inputs,
                input_names=module.inputs,
                output_names=[SCORES, VALUES],
                opset_version=OPSET,
                dynamo=True,
                dynamic_shapes=(tuple({0: Dim.DYNAMIC} for _ in inputs),),
                verbose=False,
            )
    except Exception as error:
        raise _cannot_convert(error) from error
    assert program is not None
    model = program.model
    # The tracer's notes hold this machine's paths.
    for node in model.graph.all_nodes():
        node.metadata_props.clear()
    model.graph.metadata_props.clear()
    described = {key: value for key, value in policy.meta.items() if key != "sha256"}
    model.metadata_props[METADATA] = json.dumps(described)
    return {ONNX_FILE: program.model_proto.SerializeToString()}


def in_onnxruntime(policy: ExportedPolicy, files: Mapping[str, bytes]) -> ExportedPolicy:
    """`policy`, with its scores and values from the ONNX file."""
    return policy.with_graph(_Session(files[ONNX_FILE]))


class _Session:
    def __init__(self, model: bytes) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = FATAL_ONLY, 1
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise _cannot_convert(error) from error
        self.inputs = [each.name for each in self._session.get_inputs()]

    def run(self, inputs: Mapping[str, np.ndarray], output: str) -> np.ndarray:
        return self._session.run([output], {name: inputs[name] for name in self.inputs})[0]


def _cannot_convert(error: BaseException) -> SparringError:
    """The innermost cause is the one that names the operation."""
    while error.__cause__ is not None and not re.search(
        r"No ONNX function", str(error.args[:1])[:80]
    ):
        error = error.__cause__
    return SparringError(
        f"ONNX cannot carry this network ({one_line(error)}). Replace that operation, or leave out "
        "--format."
    )
