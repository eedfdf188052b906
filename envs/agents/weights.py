"""Puts weights into an ONNX graph, and reads them back, by name. This module loads no torch."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from envs.agents.runtime import METADATA

#: A weight's name in a graph is this prefix, and its name in the torch module.
WEIGHT = "network."


def with_weights(graph: bytes, weights: Mapping[str, np.ndarray], meta: Mapping[str, Any]) -> bytes:
    """A whole model, in which each input of the graph that `weights` names is an initializer."""
    model = onnx.load_from_string(graph)
    for value in [each for each in model.graph.input if each.name in weights]:
        model.graph.input.remove(value)
        model.graph.initializer.append(numpy_helper.from_array(weights[value.name], value.name))
    model.metadata_props.add(key=METADATA, value=json.dumps(meta))
    return model.SerializeToString()


def read_weights(model: bytes) -> dict[str, np.ndarray]:
    """For a model that `runtime.Model` has accepted, and so names no outside file."""
    tensors = onnx.load_from_string(model).graph.initializer
    return {each.name: numpy_helper.to_array(each).copy() for each in tensors}
