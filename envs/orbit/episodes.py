"""Kaggle's episode files, as games that our env plays again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from envs.agents.protocol import Decisions
from envs.conformance import replaying
from envs.episodes import Episode
from envs.errors import SparringError
from envs.orbit.batch import TURNS
from envs.orbit.conformance import check_replay, read_setup
from envs.orbit.deployed.observations import read_settings
from envs.orbit.kaggle import games_of, has_own_actions
from envs.records import read_records

#: In an id, by the number of players.
KINDS = {2: "Duel", 4: "FourPlayer"}


class RecordedMoves:
    """`turns[turn][seat]` is an action as Kaggle recorded it."""

    follows_mask = sees_forced_moves = True

    def __init__(self, turns: Sequence[Sequence[Any]]) -> None:
        self._turns = turns

    def choose(self, decisions: Decisions) -> np.ndarray:
        turns = decisions.recall(1)
        decisions.remember(turns + 1)
        batch, actions = decisions.batch, []
        games, express = games_of(batch, "An episode"), has_own_actions(batch)
        for (turn,), slot, seat in zip(turns, decisions.slots, decisions.seats, strict=True):
            action = games.give(int(slot), int(seat), self._turns[int(turn)][seat], express)
            actions.append(np.resize(action, batch.spec.action_width))
        return np.array(actions)


def read_episodes(path: Path, env_id: str) -> Iterator[Episode]:
    for number, replay in enumerate(read_records(path), 1):
        with replaying(path, number, "docs/orbit.md"):
            episode = _episode(replay, env_id)
        yield episode


def _episode(replay: dict[str, Any], env_id: str) -> Episode:
    if difference := check_replay(replay).difference:
        raise SparringError(
            f"its {difference.field} is not what today's rules give on turn {difference.decision}, "
            "as happens with kaggle-environments before 1.29.1"
        )
    (seed, configuration), steps = read_setup(replay), replay["steps"]
    length = configuration.get("episodeSteps", TURNS + 1)
    if (
        read_settings(configuration) != read_settings({"episodeSteps": length})
        or length > TURNS + 1
    ):
        raise SparringError("its speeds or its length are not the competition's")
    if len(steps) < 2:
        raise SparringError("nobody has moved in it")
    seats = range(len(steps[0]))
    names = (replay.get("info") or {}).get("TeamNames") or [f"player {seat}" for seat in seats]
    rewards = [steps[-1][seat]["reward"] or 0 for seat in seats]
    for kind in KINDS.values():
        env_id = env_id.replace(kind, KINDS[len(seats)])
    return Episode(
        env_id,
        seed,
        {"max_turns": length - 1, "max_decisions": len(steps) - 1},
        [str(names[seat]) for seat in seats],
        [reward > 0 for reward in rewards],
        # A step holds the actions that led to it.
        RecordedMoves([[seat.get("action") for seat in step] for step in steps[1:]]),
    )
