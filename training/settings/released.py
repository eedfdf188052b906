"""What the released presets chose of the settings that make an experiment.

A run does not store which of its settings came from a preset. So this is how a command with no
`save_dir` still finds the run that it began before its preset was tuned again.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from training.settings.layers import merge
from training.settings.schema import Settings

_ORBIT = {
    "fast": {"env_args": {"knockout": 2}, "opponent": "heuristic"},
    "strong": {"env_args": {"knockout": 2}, "opponent": "heuristic:1,greedy:0.5,self:4"},
}
_TANK = {"samples": {"opponent": "walls:2,spin:1,crazy:1,corners:1,ramfire:1,trackfire:1"}}
#: By env and preset, the default first. Any other had no preset, or chose nothing.
PRESETS: dict[str, Mapping[str, Mapping[str, Any]]] = {
    "slay/Combat-v2": {"fast": {}},
    "slay/Run-v4": {"whole_return": {}},
    "orbit/Duel-v0": _ORBIT,
    "orbit/FourPlayer-v0": _ORBIT,
    "civ/Duel-v0": {"fast": {}},
    "civ/FivePlayer-v0": {"fast": {}},
    "tank/Duel-v0": _TANK,
    "tank/Melee-v0": _TANK,
    "royale/Battle-v0": {"fast": {"opponent": "heuristic:6,random:1"}},
    "connect_four/Duel-v0": {"fast": {}},
}


def as_released(settings: Settings, given: Mapping[str, Any]) -> Settings:
    """`settings`, which `given` resolves to, as the experiment that the release took them for."""
    presets = PRESETS.get(settings.env, {}) if isinstance(settings.env, str) else {}
    preset = given.get("preset") or next(iter(presets), None)
    then = merge(presets.get(str(preset), {}), given)
    return replace(
        settings,
        wraps=None,
        preset=preset,
        opponent=then.get("opponent"),
        env_args=then["env_args"],
    )
