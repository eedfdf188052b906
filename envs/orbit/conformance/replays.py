"""Replays Kaggle's episode JSON, as its site serves it or `env.toJSON()` writes it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from envs.conformance import Difference, Verdict, first_difference, replaying
from envs.errors import SparringError
from envs.orbit.game import Game
from envs.orbit.official import ENV_NAME, SHARED
from envs.records import read_records


def check_file(
    path: str | Path, tiers: tuple[str, ...] = (), first_act: bool = False
) -> Iterator[Verdict]:
    """A verdict for each replay in a file."""
    if tiers or first_act:
        raise SparringError("Orbit Wars has no tiers or acts. Leave out --tier and --first-act.")
    for number, replay in enumerate(read_records(path), 1):
        with replaying(path, number, "docs/orbit-kaggle.md"):
            yield check_replay(replay)


def check_replay(replay: dict[str, Any]) -> Verdict:
    """Plays the recorded actions from the seed, and compares every recorded state."""
    if replay.get("name", ENV_NAME) != ENV_NAME:
        raise SparringError(f"it is a game of {replay['name']!r:.40}, not {ENV_NAME}")
    if not replay.get("steps"):
        raise SparringError("it has no steps")
    configuration = {key: _whole(value) for key, value in replay.get("configuration", {}).items()}
    seed = _whole((replay.get("info") or {}).get("seed", configuration.get("seed")))
    if seed is None:
        raise SparringError("it has no info.seed, which kaggle-environments writes from 1.29")
    game = Game.start(seed, len(replay["steps"][0]), configuration)
    return Verdict(f"seed {seed}", _first_difference(game, replay["steps"]))


def _whole(value: Any) -> Any:
    """Some tools write 500 as 500.0. Past 2**53 that would have changed the number."""
    exact = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if exact else value


def _first_difference(game: Game, steps: list[list[dict[str, Any]]]) -> Difference | None:
    for index, seats in enumerate(steps):
        decision = index - 1 if index else None
        if index:
            if game.over:
                return Difference(decision, "over", False, True)
            # A step holds the actions that led to it.
            game.step([seat.get("action") for seat in seats])
        expected = {key: seats[0]["observation"][key] for key in SHARED}
        found = game.observation()
        # A seat that has failed has no reward, and a game in which all have ends early.
        for seat, recorded in enumerate(seats):
            if recorded["status"] in ("ACTIVE", "DONE"):
                expected[f"seat {seat}"] = {
                    "over": recorded["status"] == "DONE",
                    "reward": recorded["reward"],
                }
                found[f"seat {seat}"] = {"over": game.over, "reward": game.rewards()[seat]}
        if difference := first_difference(expected, found, decision):
            return difference
    return None
