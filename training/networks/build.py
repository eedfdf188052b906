"""Picks the network for an env."""

from __future__ import annotations

import importlib

import torch

from envs.errors import SparringError, unknown
from envs.spec import Spec
from training.networks.base import Network, SparseNetwork
from training.networks.custom import Custom, wrap_custom
from training.networks.default import DefaultNetwork
from training.networks.grid import GridNetwork
from training.networks.planes import PlanesNetwork, has_mask_planes
from training.networks.settings import ARCHITECTURES, NetworkSettings


def general_network(spec: Spec, settings: NetworkSettings) -> Network:
    """The network that follows from a Spec alone."""
    if spec.grid is not None and settings.architecture == "auto":
        return GridNetwork(spec, spec.grid, settings)
    if has_mask_planes(spec) and settings.architecture == "auto":
        return PlanesNetwork(spec, settings)
    return DefaultNetwork(spec, settings)


def _game_network(spec: Spec, settings: NetworkSettings, game: str | None) -> Network:
    """A module of `training.games` may have a `build_network`, and `ARCHITECTURES` of its own."""
    module = None if game is None else importlib.import_module(f"training.games.{game}")
    known = getattr(module, "ARCHITECTURES", ARCHITECTURES)
    if settings.architecture not in ("auto", *known):
        raise unknown("architecture", settings.architecture, known)
    return getattr(module, "build_network", general_network)(spec, settings)


def build_network(
    spec: Spec,
    network_settings: NetworkSettings,
    game: str | None = None,
    custom: Custom | None = None,
    *,
    seed: int = 0,
) -> Network:
    """The user's own module, or else the game's network, or else a default one, on the CPU.

    The weights made here follow from `seed` alone, and torch's global generator is left as it was.
    """
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if custom is not None:
            network = wrap_custom(custom, spec, network_settings)
        else:
            network = _game_network(spec, network_settings, game)
    if isinstance(network, SparseNetwork) and spec.depends_on:
        raise SparringError(
            "A SparseNetwork scores independent components, and this env's depend on each other. "
            "Subclass DenseNetwork."
        )
    return network
