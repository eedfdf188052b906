"""Exports with a known choice, made without training."""

from pathlib import Path

import numpy as np

from envs.agents.exported import FIELD, SCORES, describe_spaces, pack_export
from envs.spec import OBSERVATION


def export_favouring(folder, spec, action, margin=9, env_id=None, options=None):
    """Writes a policy that scores `action` higher than the others by `margin`, whatever it sees."""
    seen = FIELD + OBSERVATION
    weights = {
        "weight": np.zeros((spec.mask_bits, *spec.observation_space.shape), np.float32),
        "bias": margin * np.eye(spec.mask_bits, dtype=np.float32)[action],
    }
    arguments = [{"ref": name} for name in (seen, *weights)]
    node = {"name": "y", "op": "linear", "args": arguments, "kwargs": {}, "dtype": "float32"}
    graph = {"inputs": [seen], "weights": list(weights), "outputs": {SCORES: "y"}, "nodes": [node]}
    meta = {
        "env_id": env_id,
        "options": options or {},
        "spaces": describe_spaces(spec),
        "translation": spec.translation,
    }
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, contents in pack_export(meta, graph, weights).items():
        (Path(folder) / name).write_bytes(contents)
