"""Writes a network as policy.json and policy.npz."""

from __future__ import annotations

import copy
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from envs.agents.exported import (
    ACTIONS,
    FIELD,
    ROWS,
    SCORES,
    VALUES,
    ExportedPolicy,
    describe_spaces,
    pack_export,
)
from envs.agents.interpreter import Graph
from envs.errors import SparringError, one_line
from envs.masks import legal_pairs
from envs.registry import code_options
from envs.secret_options import SECRET_OPTIONS, without_secrets
from envs.spec import Spec, pack_masks
from training.export.replay import read_weights
from training.export.tracing import cannot_export, trace
from training.networks.base import Network, SparseNetwork, example_observations
from training.ppo.interface import Positions
from training.ppo.returns import ReturnScale

#: An odd size, which no layer's own is likely to equal.
TRACED_ROWS = 7
#: How many positions are enough to check an export on.
CHECKED_POSITIONS = 32
TOLERANCE = 1e-3


class Exporter:
    """Traces `network` once, and from then on saves the weights that it has at the time.

    Making one raises a SparringError that names what the NumPy runtime cannot carry. `env_id` is
    None for a user's own env. An option that is not JSON, such as a reward function, is left out.
    The runtime is checked against torch on `positions`, or else on blank observations. `shape`,
    the network's settings, and `scale`, that of the critic's returns, let a run start from it.
    """

    def __init__(
        self,
        network: Network,
        spec: Spec,
        env_id: str | None = None,
        options: Mapping[str, Any] | None = None,
        positions: Positions | None = None,
        *,
        shape: Mapping[str, Any] | None = None,
        scale: ReturnScale | None = None,
    ) -> None:
        self._live, self._scale = _Traced(network, spec), scale
        self._meta: dict[str, Any] = {
            "env_id": env_id,
            "spaces": describe_spaces(spec),
            "translation": spec.translation,
            **({"waits_above": spec.waits_above} if spec.waits_above else {}),
            **({"network": dict(shape)} if shape else {}),
        }
        self.set_options(options or {})
        frozen = _Traced(copy.deepcopy(network), spec).cpu().eval()
        blank = {name: a.numpy() for name, a in example_observations(spec, TRACED_ROWS).items()}
        # Tracing computes nothing, but a real call must score only actions that are legal.
        everything = pack_masks(np.ones((TRACED_ROWS, spec.mask_bits), np.bool_))
        self._trace = trace(frozen, frozen.inputs(blank, everything), (SCORES, VALUES))
        seen, masks = positions or (blank, np.zeros_like(everything))
        for rows in (1, len(masks)):
            self._check(frozen, frozen.inputs({n: a[:rows] for n, a in seen.items()}, masks[:rows]))

    def set_options(self, options: Mapping[str, Any]) -> None:
        """The env's options from now on, which a curriculum changes."""
        # A secret's names stay only where they are never taken for its value.
        left_out = set(SECRET_OPTIONS) - set(code_options(self._meta["env_id"]))
        self._meta["options"] = {
            name: value
            for name, value in without_secrets(options).items()
            if name not in left_out and _is_json(value)
        }

    def files(self) -> dict[str, bytes]:
        """The export's contents by file name, which `ExportedPolicy(files, origin)` also takes."""
        meta, scale = dict(self._meta), self._scale
        if scale is not None:
            meta["returns"] = {"mean": float(scale.mean), "deviation": float(scale.deviation)}
        return pack_export(meta, self._trace.graph, self._weights())

    def load(self, policy: ExportedPolicy, name: str) -> None:
        """The way back: gives the network the weights of an export of the same architecture."""
        theirs, ours = read_weights(policy), self._weights()
        for key in sorted(ours.keys() | theirs.keys()):
            was, now = (list(each[key].shape) if key in each else None for each in (theirs, ours))
            if was != now:
                raise SparringError(
                    f"{name} was trained with another architecture: its {key} has shape {was}, and "
                    f"this network's has {now}. Give the settings of the network that it has."
                )
        paths = self._trace.parameters
        self._live.load_state_dict(
            {paths[key]: torch.from_numpy(theirs[key]) for key in paths}, strict=False
        )
        if self._scale is not None and (returns := policy.meta.get("returns")) is not None:
            self._scale.settle(returns["mean"], returns["deviation"])

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Not atomic: write to a new folder, and rename that."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, contents in self.files().items():
            (Path(folder) / name).write_bytes(contents)

    def _weights(self) -> dict[str, np.ndarray]:
        held = dict(self._live.named_buffers(remove_duplicate=False))
        held |= self._live.named_parameters(remove_duplicate=False)
        tensors = {name: held[path] for name, path in self._trace.parameters.items()}
        return {name: a.numpy(force=True) for name, a in (tensors | self._trace.constants).items()}

    def _check(self, frozen: _Traced, inputs: dict[str, Tensor]) -> None:
        with torch.no_grad():
            expected = frozen(tuple(inputs.values()))
        graph = Graph(self._trace.graph, self._weights())
        for role, wanted in zip((SCORES, VALUES), expected, strict=True):
            try:
                found = graph.run({name: array.numpy() for name, array in inputs.items()}, role)
            except Exception as error:
                raise cannot_export(f"the NumPy runtime fails on it ({one_line(error)})") from error
            same_shape = found.shape == wanted.shape
            if not (same_shape and np.allclose(found, wanted.numpy(), TOLERANCE, TOLERANCE, True)):
                raise cannot_export(f"the NumPy runtime's {role} differ from torch's")


class _Traced(nn.Module):
    """The network over the env's own observations, with flat inputs."""

    def __init__(self, network: Network, spec: Spec) -> None:
        super().__init__()
        self.network, self._names = network, list(spec.fields)

    def inputs(self, observations: dict[str, np.ndarray], masks: np.ndarray) -> dict[str, Tensor]:
        arrays = {FIELD + name: observations[name] for name in self._names}
        if isinstance(self.network, SparseNetwork):
            arrays[ROWS], arrays[ACTIONS] = legal_pairs(masks)
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def forward(self, inputs: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
        observations = dict(zip(self._names, inputs, strict=False))
        return self.network(self.network.pack(observations), *inputs[len(self._names) :])


def _is_json(value: object) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True
