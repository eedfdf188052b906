"""Writes a network as an export: policy.json, policy.onnx and policy.npz."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch

from envs.agents.conversion import Positions, convert, stored_names, tensors_of, weights_of
from envs.agents.export_files import WEIGHTS_FILE, pack_export
from envs.agents.exported import ExportedPolicy, describe_policy
from envs.arrays import read_arrays
from envs.errors import SparringError
from envs.options import encode_options
from envs.spec import Spec
from training.networks.base import Network, SparseNetwork
from training.networks.extended import normalizer_of
from training.ppo.returns import ReturnScale


class Exporter:
    """Converts `network` once, and from then on saves the weights that it has at the time.

    Making one raises a SparringError that names what ONNX cannot carry. `env_id` is None for a
    user's own env. The graph is checked against torch on `positions`. `shape`, the network's
    settings, and `scale` let a run start from the export. A search needs the critic's `discount`.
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
        discount: Callable[[], float | None] = lambda: None,
    ) -> None:
        self._network, self._scale, self._discount = network, scale, discount
        self._meta = describe_policy(spec, env_id) | ({"network": dict(shape)} if shape else {})
        self._meta |= {"memory_size": network.memory_size} if network.memory_size else {}
        self.set_options(options or {})
        self._graph = convert(network, spec, isinstance(network, SparseNetwork), positions)

    def set_options(self, options: Mapping[str, Any]) -> None:
        """The env's options from now on, which a curriculum changes."""
        self._meta["options"] = encode_options(options)

    def set_opponent(self, name: str | None) -> None:
        """Whom the run is evaluated against."""
        self._meta["eval_opponent"] = name

    def sample_by_default(self) -> None:
        self._meta["samples"] = True

    def files(self) -> dict[str, bytes]:
        """The export's contents by file name, which `ExportedPolicy(files, origin)` also takes."""
        meta, scale = dict(self._meta), self._scale
        if scale is not None:
            meta["returns"] = {"mean": float(scale.mean), "deviation": float(scale.deviation)}
            if (discount := self._discount()) is not None:
                meta["returns"]["discount"] = discount
        return pack_export(meta, self._graph, weights_of(self._network))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Not atomic: write to a new folder, and rename that."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, contents in self.files().items():
            (Path(folder) / name).write_bytes(contents)

    def load(self, policy: ExportedPolicy, name: str) -> None:
        """Gives the network the weights of an export of the same architecture."""
        tensors, theirs = tensors_of(self._network), policy.weights()
        used = read_arrays(self.files()[WEIGHTS_FILE])
        # A shared weight may have been stored under any of its names.
        found = {id(tensors[key]): theirs[key] for key in theirs if key in tensors}
        for key in sorted(used.keys() | theirs.keys()):
            ours = tensors.get(key)
            stored = theirs.get(key) if ours is None else found.get(id(ours))
            was, now = (None if each is None else list(each.shape) for each in (stored, ours))
            # One exporter may keep a buffer that another has no need of.
            if was != now and (key.startswith("p_") or None not in (was, now)):
                raise SparringError(
                    f"{name} was trained with another architecture: its {key} has shape {was}, and "
                    f"this network's has {now}. Give the settings of the network that it has."
                )
        paths = {key: path for path, key in stored_names(self._network).items()}
        state = {paths[key]: torch.from_numpy(theirs[key]) for key in theirs if key in paths}
        self._network.load_state_dict(state, strict=False)
        if normalizer := normalizer_of(self._network):
            normalizer.settle()
        if self._scale is not None and (returns := policy.meta.get("returns")) is not None:
            self._scale.settle(returns["mean"], returns["deviation"])
