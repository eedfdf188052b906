"""Splits a policy of slay/Climb-v0 into each character's policies for the other two envs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from envs.agents.conversion import convert, weights_of
from envs.agents.export_files import EXPORT_FILES, holds_export, load_best, pack_export
from envs.agents.exported import ExportedPolicy, describe_policy
from envs.agents.names import PRETRAINED
from envs.errors import SparringError
from envs.registry import GAMES, make_batch
from envs.slay.batch import COMBAT_ID
from envs.slay.climb_batch import CLIMB_ID
from envs.slay.content import CHARACTERS, IRONCLAD
from envs.spec import Spec
from training.export.exporter import Exporter
from training.games import training_of
from training.games.slay_climb.layers import narrow
from training.games.slay_climb.network import ChoiceNetwork
from training.networks.base import Network
from training.networks.settings import NetworkSettings
from training.runs import atomic

#: By env: the tower that plays it, and what its export says of its values.
PARTS = {
    COMBAT_ID: ("fights", {"critic": "stakes"}),
    "slay/Run-v4": ("choices", {"critic": "chance"}),
}
CHECKED_POSITIONS = 16


def split(run: Path, to: Path, odds: float = 1.0, overwrite: bool = False) -> list[Path]:
    """Writes the nine exports, in folders that are named as those of `pretrained` are."""
    policy = load_best(run, ExportedPolicy.load)
    if policy is None or policy.meta["env_id"] != CLIMB_ID:
        raise SparringError(f"{run} holds no policy of {CLIMB_ID}. Name a run or an export of it.")
    if (policy.meta.get("network") or {}).get("architecture") not in ("auto", "climb"):
        raise SparringError(f"{run} does not have the two towers. Train it without architecture.")
    if not overwrite and (taken := next(filter(holds_export, to.glob(f"{PRETRAINED}*")), None)):
        raise SparringError(f"{taken} holds a policy. Choose another folder, or pass --overwrite.")
    exports = {to / name: files for name, files in _exports(policy, str(run), odds)}
    for folder, files in exports.items():
        with atomic.naming_failures(folder):
            folder.mkdir(parents=True, exist_ok=True)
            for name in EXPORT_FILES:
                with atomic.replacing(folder / name) as draft:
                    draft.write_bytes(files[name])
    return list(exports)


def _exports(
    policy: ExportedPolicy, origin: str, odds: float
) -> Iterator[tuple[str, Mapping[str, bytes]]]:
    shape = {"network": policy.meta["network"] | {"architecture": "climb"}}
    settings = NetworkSettings(**shape["network"])
    shared = training_of(CLIMB_ID).build_network(policy.spec, settings)
    Exporter(shared, policy.spec).load(policy, origin)
    yield GAMES[CLIMB_ID].pretrained, _export(shared, CLIMB_ID, {}, shape)
    for env_id, (tower, notes) in PARTS.items():
        for character in CHARACTERS:
            options = {} if character == IRONCLAD else {"character": character}
            own = training_of(env_id).build_network(_spec(env_id, options), settings)
            narrow(shared.get_submodule(tower), own.get_submodule("tower"))
            if isinstance(own, ChoiceNetwork):
                own.odds.fill_(odds)
            name = "_".join([GAMES[env_id].pretrained, *options.values()])
            yield name, _export(own, env_id, options, shape | notes)


def _spec(env_id: str, options: dict[str, Any]) -> Spec:
    with make_batch(env_id, 1, **options) as batch:
        return batch.spec


def _export(
    network: Network, env_id: str, options: dict[str, Any], notes: dict[str, Any]
) -> dict[str, bytes]:
    with make_batch(env_id, CHECKED_POSITIONS, **options) as batch:
        batch.reset()
        seen = {name: array[:, 0] for name, array in batch.buffers.observations.items()}
        graph = convert(network, batch.spec, False, (seen, batch.buffers.masks[:, 0]))
        meta = describe_policy(batch.spec, env_id) | {"options": options} | notes
    return pack_export(meta, *_halved(graph, weights_of(network)))


def _halved(graph: bytes, weights: dict[str, np.ndarray]) -> tuple[bytes, dict[str, np.ndarray]]:
    """Stores the parameters as float16, which rounds them as a GPU did in training.

    ONNX Runtime widens them once, as it loads.
    """
    model = onnx.load_from_string(graph)
    inputs = [each for each in model.graph.input if each.name in weights]
    wide = {each.name: f"{each.name}.float" for each in inputs if each.name.startswith("p_")}
    for node in model.graph.node:
        node.input[:] = [wide.get(name, name) for name in node.input]
    for name, widened in wide.items():
        cast = onnx.helper.make_node("Cast", [name], [widened], to=onnx.TensorProto.FLOAT)
        model.graph.node.insert(0, cast)
    halves = {name: weights[name].astype(np.float16) for name in wide}
    return model.SerializeToString(), weights | halves
