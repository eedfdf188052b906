"""Writes a network as policy.json and policy.onnx."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from envs.agents.conversion import Positions, convert, tensors_of, weights_of
from envs.agents.export_files import MODEL_FILE, pack_export
from envs.agents.exported import ExportedPolicy, describe_policy
from envs.agents.weights import WEIGHT, read_weights
from envs.errors import SparringError
from envs.options import encode_options
from envs.spec import Spec
from training.networks.base import Network, SparseNetwork
from training.ppo.returns import ReturnScale

#: How many positions are enough to check an export on.
CHECKED_POSITIONS = 32
#: What a version 1 export holds besides its parameters.
CONSTANT = re.escape(WEIGHT) + "[bc]_"


class Exporter:
    """Converts `network` once, and from then on saves the weights that it has at the time.

    Making one raises a SparringError that names what ONNX cannot carry. `env_id` is None for a
    user's own env. The graph is checked against torch on `positions`. `shape`, the network's
    settings, and `scale` let a run start from the export.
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
        self._network, self._scale = network, scale
        self._meta = describe_policy(spec, env_id) | ({"network": dict(shape)} if shape else {})
        self.set_options(options or {})
        self._graph = convert(network, spec, isinstance(network, SparseNetwork), positions)

    def set_options(self, options: Mapping[str, Any]) -> None:
        """The env's options from now on, which a curriculum changes."""
        self._meta["options"] = encode_options(options)

    def set_opponent(self, name: str | None) -> None:
        """Whom the run is evaluated against."""
        self._meta["eval_opponent"] = name

    def files(self) -> dict[str, bytes]:
        """The export's contents by file name, which `ExportedPolicy(files, origin)` also takes."""
        meta, scale = dict(self._meta), self._scale
        if scale is not None:
            meta["returns"] = {"mean": float(scale.mean), "deviation": float(scale.deviation)}
        return pack_export(meta, self._graph, weights_of(self._network))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Not atomic: write to a new folder, and rename that."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, contents in self.files().items():
            (Path(folder) / name).write_bytes(contents)

    def load(self, policy: ExportedPolicy, name: str) -> None:
        """Gives the network the weights of an export of the same architecture."""
        tensors, used = tensors_of(self._network), read_weights(self.files()[MODEL_FILE])
        theirs = _by_our_names(policy.weights(), tensors)
        # A shared weight may have been stored under any of its names.
        by_tensor = {id(tensors[key]): theirs[key] for key in theirs if key in tensors}
        ours = {key: tensors[key] for key in tensors if key in used or key in theirs}
        for key in sorted(ours.keys() | (theirs.keys() - used.keys())):
            found = by_tensor.get(id(ours[key])) if key in ours else theirs[key]
            was, now = (None if a is None else list(a.shape) for a in (found, ours.get(key)))
            if was != now and (was is not None or isinstance(ours[key], nn.Parameter)):
                raise SparringError(
                    f"{name} was trained with another architecture: its {key} has shape {was}, and "
                    f"this network's has {now}. Give the settings of the network that it has."
                )
        state = {key.removeprefix(WEIGHT): torch.from_numpy(theirs[key]) for key in theirs}
        self._network.load_state_dict(state, strict=False)
        if self._scale is not None and (returns := policy.meta.get("returns")) is not None:
            self._scale.settle(returns["mean"], returns["deviation"])


def _by_our_names(weights: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> dict[str, Any]:
    """Version 1 named `network.trunk.0.weight` as `p_network_trunk_0_weight`.

    It began a buffer with `b_` and a constant with `c_`, and numbered names that came out alike.
    """
    names: dict[str, str] = {}
    for key, tensor in tensors.items():
        kind = "p_" if isinstance(tensor, nn.Parameter) else "b_"
        first = flat = WEIGHT + kind + re.sub("[^a-zA-Z0-9]", "_", key).lower()
        for number in range(1, len(tensors)):
            if flat not in names:
                break
            flat = f"{first}_{number}"
        names[flat] = key
    named = {names.get(key, key): array for key, array in weights.items() if key.startswith(WEIGHT)}
    return {key: a for key, a in named.items() if key in tensors or not re.match(CONSTANT, key)}
