"""Scripted players that between them reach every rule. They aim to cover, not to win."""

from __future__ import annotations

import math
from collections.abc import Callable
from random import Random
from typing import Any

from envs.orbit.deployed.observations import GARRISON, ID, OWNER, X, Y

#: (observation, seat, generator) -> action.
Script = Callable[[dict[str, Any], int, Random], Any]


def noop(observation: dict[str, Any], seat: int, rng: Random) -> Any:
    return []


def raider(observation: dict[str, Any], seat: int, rng: Random) -> Any:
    """Throws most of a garrison at a weak neighbour, comets included, and so ends games early."""
    others = [planet for planet in observation["planets"] if planet[OWNER] != seat]
    moves = []
    for source in _own(observation, seat):
        if others and source[GARRISON] > 8 and rng.random() < 0.2:
            target = min(
                rng.sample(others, min(len(others), 6)),
                key=lambda other: other[GARRISON] + math.dist(source[X : Y + 1], other[X : Y + 1]),
            )
            angle = _bearing(source, target) + rng.gauss(0, 0.03)
            moves.append([source[ID], angle, source[GARRISON] - rng.randrange(3)])
    return moves


def swarm(observation: dict[str, Any], seat: int, rng: Random) -> Any:
    """Sends like fleets at one planet on a beat. Two swarms arrive together, and often tie."""
    planets, step = observation["planets"], observation["step"]
    if step % 17:
        return []
    target = planets[step // 70 % len(planets)]
    return [
        [source[ID], _bearing(source, target), ships]
        for source in _own(observation, seat)
        for ships in (3, 1 + step % 5)
    ]


def hoarder(observation: dict[str, Any], seat: int, rng: Random) -> Any:
    """Raids early, then saves up for fleets past the size at which speed stops growing."""
    if observation["step"] < 150:
        return raider(observation, seat, rng)
    return [
        [source[ID], rng.uniform(-50, 50), source[GARRISON]]
        for source in _own(observation, seat)
        if source[GARRISON] > 1000
    ]


def sloppy(observation: dict[str, Any], seat: int, rng: Random) -> Any:
    """A raider whose actions are often malformed, in the ways that the engine puts up with."""
    moves = raider(observation, seat, rng)
    if rng.random() < 0.05:
        return rng.choice([None, tuple(moves), "abc", 7, {"moves": moves}, 0.5, True])
    if rng.random() < 0.3:
        planet = rng.choice(_own(observation, seat) or observation["planets"])
        source, held, angle = planet[ID], planet[GARRISON], rng.uniform(-7, 7)
        odd_moves = [
            [],
            [source, angle],
            [source, angle, 1, 1],
            (source, angle, 1),
            "123",
            [source, angle, 0],
            [source, angle, -3],
            [source, angle, held],
            [source, angle, held + 1],
            [source, angle, 10**30],
            [source, angle, 2.9],
            [source, angle, 0.9],
            [source, angle, "2"],
            [source, angle, True],
            [source, math.nan, 2],
            [source, 1e300, 1],
            [source, rng.randrange(-3, 4), 1],
            [source, "north", held + 1],
            [source, math.inf, 0],
            [float(source), angle, 1],
            [source + 0.5, angle, 1],
            [str(source), angle, 1],
            [None, angle, 1],
            [-1, angle, 1],
            [99, None, 1],
            [rng.choice(observation["planets"])[ID], angle, 1],
        ]
        moves.insert(rng.randint(0, len(moves)), rng.choice(odd_moves))
    return moves


def reckless(observation: dict[str, Any], seat: int, rng: Random) -> Any:
    """An action that may crash the engine."""
    source = rng.choice(_own(observation, seat) or observation["planets"])[ID]
    return rng.choice(
        [
            [source, 1.0, 1],
            [None],
            [[source, math.inf, 1]],
            [[source, "north", 1]],
            [[source, None, 1]],
            [[source, 1.0, math.nan]],
            [[source, 1.0, math.inf]],
            [[source, 1.0, "many"]],
            [[99, 1.0, None]],
        ]
    )


def _own(observation: dict[str, Any], seat: int) -> list[list[Any]]:
    return [planet for planet in observation["planets"] if planet[OWNER] == seat]


def _bearing(source: list[Any], target: list[Any]) -> float:
    return math.atan2(target[Y] - source[Y], target[X] - source[X])


SCRIPTS: dict[str, Script] = {
    script.__name__: script for script in (noop, raider, swarm, hoarder, sloppy)
}
