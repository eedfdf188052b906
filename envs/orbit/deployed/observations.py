"""Kaggle's observation as the flat numbers that native/orbit/rules/observation.cpp reads."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

#: Kaggle's names for the settings that change the rules, with the competition's values.
SETTINGS = {"episodeSteps": 500, "shipSpeed": 6.0, "cometSpeed": 4.0}
#: The columns of a row of `planets` or `fleets`.
ID, OWNER, X, Y = range(4)
RADIUS, GARRISON, PRODUCTION = range(4, 7)
ANGLE, SOURCE, SHIPS = range(4, 7)
NEUTRAL = -1


def read_settings(configuration: Mapping[str, Any] | None) -> list[Any]:
    return [(configuration or {}).get(name, default) for name, default in SETTINGS.items()]


def count_players(observation: Mapping[str, Any]) -> int:
    """A guess, since an observation does not say. With seats 2 and 3 both out, it gives 2."""
    owners = (row[OWNER] for rows in ("planets", "fleets") for row in observation[rows])
    return 4 if max([observation.get("player", 0), *owners]) >= 2 else 2


def flatten(
    observation: Mapping[str, Any], players: int, configuration: Mapping[str, Any] | None = None
) -> list[float]:
    numbers = [*read_settings(configuration), players]
    numbers += [observation[key] for key in ("step", "angular_velocity", "next_fleet_id")]
    comets = observation["comets"]
    path, index = (comets[0]["paths"][0], comets[0]["path_index"]) if comets else ([], 0)
    numbers += [len(path), index]
    for stop in path:
        numbers += stop
    planets, fleets = observation["planets"], observation["fleets"]
    numbers.append(len(planets))
    for planet, initial in zip(planets, observation["initial_planets"], strict=True):
        numbers += [*planet, initial[X], initial[Y], initial[GARRISON]]
    numbers.append(len(fleets))
    for fleet in fleets:
        numbers += fleet
    return numbers
