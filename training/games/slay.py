"""Slay the Spire's combat network and tuned settings. This module loads no torch."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from envs.errors import unknown

if TYPE_CHECKING:
    from envs.spec import Spec
    from training.networks.base import Network
    from training.networks.settings import NetworkSettings

ARCHITECTURES = ("fast", "strong")

PRESETS: dict[str, dict[str, Any]] = {
    "fast": {},
    "strong": {},
}

CURRICULA: dict[str, dict[str, Any]] = {}


def build_network(spec: Spec, settings: NetworkSettings) -> Network:
    from training.games.slay_network import CombatNetwork

    if settings.architecture not in ("auto", *ARCHITECTURES):
        raise unknown("architecture", settings.architecture, ARCHITECTURES)
    return CombatNetwork(settings)
