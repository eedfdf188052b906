"""Picks the network for an env."""

from __future__ import annotations

from collections.abc import Callable

import torch

from envs.errors import SparringError
from envs.spec import Spec
from training.networks.base import Network, SparseNetwork
from training.networks.columns import ColumnsNetwork
from training.networks.custom import Custom, wrap_custom
from training.networks.default import DefaultNetwork
from training.networks.grid import GridNetwork
from training.networks.planes import PlanesNetwork, has_mask_planes
from training.networks.settings import NetworkSettings


def general_network(spec: Spec, settings: NetworkSettings) -> Network:
    """The network that follows from a Spec alone."""
    if settings.architecture == "columns":
        return ColumnsNetwork(spec, settings)
    if spec.grid is not None and settings.architecture == "auto":
        return GridNetwork(spec, spec.grid, settings)
    if has_mask_planes(spec) and settings.architecture == "auto":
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
    """The user's own module, or else what `build` makes, on the CPU.

    The weights made here follow from `seed` alone, and torch's global generator is left as it was.
    """
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if custom is not None:
            network = wrap_custom(custom, spec, network_settings)
        else:
            network = build(spec, network_settings)
    if isinstance(network, SparseNetwork) and spec.depends_on:
        raise SparringError(
            "A SparseNetwork scores independent components, and this env's depend on each other. "
            "Subclass DenseNetwork."
        )
    return network
