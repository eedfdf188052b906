"""Picks the network for an env."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import torch
from gymnasium import spaces
from torch import Tensor

from envs.errors import SparringError
from envs.spec import OBSERVATION, Spec
from envs.translation import Translation
from training.networks.base import Network, SparseNetwork, example_observations
from training.networks.columns import ColumnsNetwork
from training.networks.custom import PROBE_ROWS, Custom, wrap_custom
from training.networks.default import DefaultNetwork
from training.networks.extended import ExtendedDense, ExtendedSparse
from training.networks.gaussian import Gaussian
from training.networks.grid import GridNetwork
from training.networks.memory import Memory, stacked_box
from training.networks.normalizer import Normalizer, needs_scaling
from training.networks.planes import PlanesNetwork, has_mask_planes
from training.networks.recall import recalling
from training.networks.settings import NetworkSettings, remembers


def general_network(spec: Spec, settings: NetworkSettings) -> Network:
    """The network that follows from a Spec alone."""
    if settings.architecture == "columns":
        return ColumnsNetwork(spec, settings)
    is_auto = settings.architecture == "auto" and not spec.reals
    if spec.grid is not None and is_auto:
        return GridNetwork(spec, spec.grid, settings)
    if has_mask_planes(spec) and is_auto:
        return PlanesNetwork(spec, settings)
    return DefaultNetwork(spec, settings)


def build_network(
    spec: Spec,
    network_settings: NetworkSettings,
    build: Callable[[Spec, NetworkSettings], Network] = general_network,
    custom: Custom | None = None,
    *,
    seed: int = 0,
) -> Network:
    """The user's own module, or else what `build` makes, on the CPU, extended as is asked.

    The weights made here follow from `seed` alone, and torch's global generator is left as it was.
    """
    settings = network_settings
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if custom is not None:
            network = wrap_custom(custom, _stacked(spec, settings.frame_stack), settings)
        else:
            network = build(spec, settings)
        if isinstance(network, SparseNetwork) and (spec.depends_on or spec.reals):
            fault = "are not all discrete" if spec.reals else "depend on each other"
            raise SparringError(
                f"A SparseNetwork scores independent components, and this env's {fault}. "
                "Subclass DenseNetwork."
            )
        if spec.reals or remembers(settings) or settings.normalize_observations:
            network = _extended(network, spec, settings, custom is not None)
    return network


def _extended(inner: Network, spec: Spec, settings: NetworkSettings, is_custom: bool) -> Network:
    """The default network and a user's own take any numbers. The others read a game's layout."""
    is_default = not is_custom and type(inner) is DefaultNetwork
    takes_any = is_custom or is_default
    scaled = _fields_to_scale(spec, settings, takes_any)
    # What is scaled already needs no squashing, which a box within these bounds does not get.
    small = {name: spaces.Box(-1, 1, spec.fields[name].shape) for name in scaled}
    seen, frames = _with_fields(spec, small), settings.frame_stack if takes_any else 1
    if is_default:
        inner = DefaultNetwork(seen, settings, frames)

    side, features = None, 0
    recalls = settings.memory or settings.frame_stack > frames
    if recalls and not (features := _recalled_width(inner, _stacked(seen, frames))):
        side, features = DefaultNetwork(seen, settings, frames), settings.trunk_channels
    examples = example_observations(spec, 1)
    packed = inner.pack(examples) if side is None else examples
    shapes = {name: tuple(array.shape[1:]) for name, array in packed.items()}
    if (scaled or frames > 1) and shapes != {name: box.shape for name, box in spec.fields.items()}:
        raise SparringError(
            "The network's pack changes the observation's shapes, so its frames cannot be stacked "
            "or scaled. Pack in forward, or set frame_stack=1 and normalize_observations=False."
        )
    roles = enumerate(Translation.of(spec).roles)
    owners = {leaf.field: number for number, role in roles for leaf in role.translation.leaves}
    return (ExtendedSparse if isinstance(inner, SparseNetwork) else ExtendedDense)(
        inner,
        Normalizer({name: shapes[name] for name in scaled}, owners) if scaled else None,
        Memory(settings, shapes, features, takes_any) if remembers(settings) else None,
        side,
        None if spec.continuous is None else Gaussian(spec.continuous),
    )


def _fields_to_scale(spec: Spec, settings: NetworkSettings, takes_any: bool) -> list[str]:
    asked = settings.normalize_observations
    names = [name for name, box in spec.fields.items() if needs_scaling(box) and takes_any]
    if asked and not names:
        cause = (
            "this env shows only flags and pictures"
            if takes_any
            else "this env's network scales them itself"
        )
        raise SparringError(f"normalize_observations would do nothing: {cause}. Leave it out.")
    return [] if asked is False else names


def _stacked(spec: Spec, frames: int) -> Spec:
    boxes = {name: stacked_box(box, frames) for name, box in spec.fields.items() if frames > 1}
    return _with_fields(spec, boxes)


def _with_fields(spec: Spec, boxes: Mapping[str, spaces.Box]) -> Spec:
    if not boxes:
        return spec
    if isinstance(spec.observation_space, spaces.Box):
        return replace(spec, observation_space=boxes[OBSERVATION], grid=None)
    fields: Any = list((spec.fields | dict(boxes)).items())
    return replace(spec, observation_space=spaces.Dict(fields), grid=None)


def _recalled_width(network: Network, spec: Spec) -> int:
    """0 unless it passes one row of features for each observation through `recall`, once."""
    shapes: list[torch.Size] = []

    def note(features: Tensor) -> Tensor:
        shapes.append(features.shape)
        return features

    if next(network.parameters(), torch.empty(0, device="cpu")).is_meta:
        return 0  # It is only being sized up.
    was_training = network.training
    with torch.no_grad(), recalling(note):
        network.eval().values(network.pack(example_observations(spec, PROBE_ROWS)))
    network.train(was_training)
    return shapes[0][1] if [each[:-1] for each in shapes] == [(PROBE_ROWS,)] else 0
