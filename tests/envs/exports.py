"""Exports with a known choice, made without torch or training."""

import math
from pathlib import Path

import numpy as np
from onnx import parser

from envs.agents.export_files import pack_export
from envs.agents.exported import describe_policy
from envs.spec import OBSERVATION


def graph_of(spec, body, weights=""):
    """ONNX text that turns `x`, the observation, into `scores` and `values`, as a model's bytes."""
    box = spec.fields[OBSERVATION]
    kind = {"float32": "float", "float64": "double"}.get(box.dtype.name, box.dtype.name)
    model = parser.parse_model(
        f"""<ir_version: 8, opset_import: ["" : 18]>
        policy ({kind}[N, {", ".join(map(str, box.shape))}] seen {weights})
            => (float[N, bits] scores, float[N] values) {{
            x = Cast <to = 1> (seen)
            {body}
        }}"""
    )
    model.graph.input[0].name = model.graph.node[0].input[0] = "observations.observation"
    return model.SerializeToString()


def linear_export(spec, weight, bias, **meta):
    """The files of a policy. Its scores are `weight @ observation + bias`, and its value is 0."""
    bits, size = spec.mask_bits, math.prod(spec.observation_space.shape)
    body = """flat = Flatten (x)
        scores = Gemm <transB = 1> (flat, weight, bias)
        values = MatMul (flat, critic)"""
    graph = graph_of(
        spec, body, f", float[{bits}, {size}] weight, float[{bits}] bias, float[{size}] critic"
    )
    weights = {
        "weight": np.broadcast_to(np.float32(weight), (bits, size)),
        "bias": np.broadcast_to(np.float32(bias), bits),
        "critic": np.zeros(size, np.float32),
    }
    return pack_export(describe_policy(spec) | meta, graph, weights)


def counting_export(spec, sparse=False, **meta):
    """A policy whose memory counts its calls, and whose scores follow from that count alone."""
    box, bits = spec.fields[OBSERVATION], spec.mask_bits
    kind = {"float32": "float"}.get(box.dtype.name, box.dtype.name)
    pairs, axes = (", int64[P] rows, int64[P] actions", "P") if sparse else ("", "N, bits")
    picked = "row = Gather (every, zero)  scores = Gather (row, actions)"
    model = parser.parse_model(
        f"""<ir_version: 8, opset_import: ["" : 18]>
        policy ({kind}[N, {box.shape[0]}] seen {pairs}, float[N, 1] memory, float[{bits}] rates)
            => (float[{axes}] scores, float[N] values, float[N, 1] next_memory)
            <float one = {{1}}, int64 zero = {{0}}> {{
            next_memory = Add (memory, one)
            angles = Mul (next_memory, rates)
            every = Sin (angles)
            {picked if sparse else "scores = Identity (every)"}
            values = Gather <axis = 1> (memory, zero)
        }}"""
    )
    model.graph.input[0].name = "observations.observation"
    rates = np.random.default_rng(0).uniform(0, 6, bits).astype(np.float32)
    meta = describe_policy(spec) | {"memory_size": 1} | meta
    return pack_export(meta, model.SerializeToString(), {"rates": rates})


def write_export(folder, files):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, contents in files.items():
        (Path(folder) / name).write_bytes(contents)
    return folder


def export_favouring(folder, spec, action, margin=9, env_id=None, options=None):
    """Writes a policy that scores `action` higher than the others by `margin`, whatever it sees."""
    bias = margin * (np.arange(spec.mask_bits) == action)
    write_export(folder, linear_export(spec, 0, bias, env_id=env_id, options=options or {}))
