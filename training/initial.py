"""Where a new run's first weights come from: `init_from`. This module loads no torch."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from envs.agents.export_files import DOCUMENT_FILE
from envs.agents.exported import ExportedPolicy, describe_spaces
from envs.agents.loading import PRETRAINED, earlier_folder, is_name, pretrained_folder, variant_in
from envs.agents.places import locate_checked
from envs.errors import SparringError
from envs.options import is_withheld, show
from envs.registry import DEFAULT_ENV, check_version, is_native
from envs.spec import Spec
from training.networks.settings import NetworkSettings
from training.runs.checkpoints import MANIFEST, ModelRecord, Spaces
from training.runs.folder import Checkpoint, find_saved
from training.settings.layers import env_name
from training.settings.own_env import look_at
from training.settings.schema import read_settings
from training.settings.stored import to_json

NETWORK_SETTINGS = tuple(each.name for each in fields(NetworkSettings))


@dataclass(frozen=True)
class Initial:
    #: What the user called it.
    name: str
    path: Path
    weights: Checkpoint | ExportedPolicy

    @property
    def origin(self) -> str:
        """Its name, or for another run's `start/`, the name of what that is a copy of."""
        copied = isinstance(self.weights, Checkpoint) and self.weights.record.get("init_from")
        return str(copied or self.name)

    @property
    def shape(self) -> dict[str, Any]:
        """Those of its network's settings that it has stored."""
        if isinstance(self.weights, Checkpoint):
            stored = self.weights.record["settings"]
        else:  # An export need not say, and then its weights must fit the run's network.
            stored = self.weights.meta.get("network")
        stored = stored if isinstance(stored, Mapping) else {}
        return {name: stored[name] for name in NETWORK_SETTINGS if name in stored}

    def with_its_network(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """A run that starts from another's weights takes its network's shape. It may add memory."""
        shape = {"frame_stack": 1} | self.shape
        if adds_memory := given.get("memory") and not shape.get("memory"):
            shape = {name: shape[name] for name in shape if name not in ("memory", "memory_hidden")}
        if adds_memory or given.get("normalize_observations") is not None:
            shape["normalize_observations"] = self._scales_observations()
        for name, theirs in shape.items():
            ours = to_json(given.get(name, theirs))
            if is_withheld(theirs) and name not in given:
                raise SparringError(
                    f"{self.name} was trained with {name}={show(theirs)}. Pass {name} again."
                )
            if ours != theirs and not (is_withheld(ours) and is_withheld(theirs)):
                raise SparringError(
                    f"{self.name} was trained with {name}={show(theirs)}, but this run asks for "
                    f"{show(ours)}. Use {show(theirs)}, or leave out init_from."
                )
        taken = {name: value for name, value in shape.items() if name not in given}
        if isinstance(self.weights, Checkpoint):
            trained = self.weights.record["settings"]
            if not (trained.get("wraps") or is_native(trained.get("env"))):
                taken["wraps"] = None  # It has the general network, whatever its env wrapped.
        return read_settings(taken, self.path) | dict(given)

    def _scales_observations(self) -> bool:
        weights = self.weights
        names = weights.read_tensors() if isinstance(weights, Checkpoint) else weights.weights()
        return any(re.match(r"(b_)?network.normalizer", name) for name in names)

    def check_spaces(self, spec: Spec) -> None:
        weights, whose = self.weights, f"{self.name} was trained with"
        if isinstance(weights, Checkpoint):
            return check_same_spaces(weights.record["spaces"], spec, whose)
        spec.check_variant(self.name, weights.spec)
        if describe_spaces(weights.spec) != describe_spaces(spec):
            raise SparringError(
                f"{whose} {weights.spec.describe()}, but this env has {spec.describe()}. Use its "
                f"own env, {weights.meta['env_id'] or 'which has no id'}."
            )


def find_initial(given: Mapping[str, Any], warn: Callable[[str], None]) -> Initial:
    """`given["init_from"]` is a run, a clone, a checkpoint, an export or `pretrained`."""
    name, env = given["init_from"], given.get("env", DEFAULT_ENV)
    variant = variant_in(env, given.get("env_args"))
    if is_name(name) and (wraps := look_at(env, given.get("env_args", {})).wraps):
        env, variant = wraps
    path: Path | None = earlier_folder(name, env) or locate_checked(name)
    if name == PRETRAINED:
        path = pretrained_folder(env, variant) if isinstance(env, str) else None
    if path is None:
        whose = f" for {variant}" if variant else ""
        raise SparringError(
            f"{env_name(env)} has no pretrained policy{whose}. Give init_from a path."
        )
    if (path / DOCUMENT_FILE).exists() and not (path / MANIFEST).exists():
        export = ExportedPolicy.load(path)
        check_version(name, export.meta["env_id"], env)
        return Initial(name, path, export)
    saved = find_saved(name, warn)
    check_version(name, saved.as_record(ModelRecord).settings.get("env"), env)
    return Initial(name, saved.path, saved)


def spaces_as_text(spec: Spec) -> Spaces:
    boxes = (
        f"{name} {box.dtype}{list(box.shape)} from {float(box.low.min()):g} to "
        f"{float(box.high.max()):g}"
        for name, box in spec.fields.items()
    )
    actions = f"{type(spec.action_space).__name__}({', '.join(map(str, spec.components))})"
    if (box := spec.continuous) is not None:
        bounds = f"Box from {box.low.tolist()} to {box.high.tolist()}"
        actions = f"{actions} with a {bounds}" if spec.components else bounds
    return {"observation_space": ", ".join(boxes), "action_space": actions}


def check_same_spaces(wanted: Mapping[str, Any], spec: Spec, whose: str) -> None:
    spec.check_variant(f"{whose} an observation that", wanted["observation_space"])
    for name, space in spaces_as_text(spec).items():
        if wanted[name] != space:
            raise SparringError(
                f"{whose} {name}=({wanted[name]}), but this env has ({space}). One network cannot "
                "play both: keep the spaces the same, or start a new run."
            )
