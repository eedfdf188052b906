"""Lets Kaggle's agent files play in our env, and finds the actions nearest to their moves."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent import futures
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from envs.agents.programs import GameProgram
from envs.agents.protocol import Decisions
from envs.agents.streams import FLOAT_BITS, RowRandom
from envs.batch import Batch
from envs.errors import SparringError
from envs.orbit.kaggle import games_of, has_own_actions, require_engine, unwrapped
from harnesses.kaggle.programs import Host, check_file
from harnesses.kaggle.turns import TURN_SECONDS
from harnesses.programs import Patience


class ProgramBot(GameProgram[Host]):
    """Someone's `main.py` or archive, on Kaggle's clock. `timeout` is its bank for slow turns."""

    def __init__(self, path: Path, env_id: str, timeout: float | None = None) -> None:
        check_file(path)
        require_engine()
        super().__init__(path, env_id, timeout)

    def start(self, patience: Patience) -> Host:
        return Host(self.path, patience)

    def check(self, batch: Batch) -> None:
        games_of(batch, self.name)
        super().check(batch)

    def to_kaggle_agent(self, seed: int | None = None) -> NoReturn:
        raise SparringError(f"{self.name} is a Kaggle agent already. Give Kaggle its path.")

    def play(self, decisions: Decisions, actions: np.ndarray) -> None:
        games, own_seats = unwrapped(decisions.batch, decisions.slots, decisions.seats)
        streams, hosts, observations = decisions.rng.streams, [], []
        places = [*zip(decisions.slots.tolist(), decisions.seats.tolist(), strict=True)]
        for (slot, seat), player in zip(places, own_seats.tolist(), strict=True):
            host, is_new = self.lineup(streams).seat(slot, seat)
            observations.append(seen := games.game(slot).observation() | {"player": player})
            # A bot that is called on a user's env is not told of a reset.
            if is_new or seen["step"] < host.competitor.turn:
                (uniform,) = RowRandom(streams, np.array([slot]), np.array([seat])).random(1)
                host.new_game(int(uniform * 2**FLOAT_BITS), self.timeout)
            hosts.append(host)
        express = has_own_actions(decisions.batch)
        for row, moves in enumerate(_take_turns(hosts, observations)):
            (slot, seat), reason = places[row], hosts[row].competitor.forfeit
            try:
                action = games.give(slot, observations[row]["player"], moves, express)
                actions[row] = np.resize(action, actions.shape[1])
            except SparringError as error:
                reason = f"on turn {observations[row]['step']}, passed our env's limits: {error}"
            if reason:
                self.forfeit(streams, slot, seat, reason)


def _take_turns(hosts: Sequence[Host], observations: Sequence[dict[str, Any]]) -> list[Any]:
    """Agents think side by side, but on a core each, since their clocks run.

    One that is past its turn's own time holds up no other, or each that hangs would add its wait.
    """
    if len(hosts) == 1:
        return [hosts[0].competitor.take_turn(observations[0])]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool, turns = futures.ThreadPoolExecutor(len(hosts)), []
    thinking: set[futures.Future[Any]] = set()
    try:
        for host, observation in zip(hosts, observations, strict=True):
            if len(thinking) >= (cores or 1):
                done, thinking = futures.wait(thinking, TURN_SECONDS, futures.FIRST_COMPLETED)
                thinking = thinking if done else set()
            turns.append(pool.submit(host.competitor.take_turn, observation))
            thinking.add(turns[-1])
        return [turn.result() for turn in turns]
    except BaseException:
        for host in hosts:
            host.close()
        raise
    finally:
        pool.shutdown()


def nearest_actions(
    batch: Batch, slots: np.ndarray, seats: np.ndarray, hand_overs: np.ndarray
) -> Callable[[], tuple[np.ndarray, np.ndarray]]:
    """As `Programs.nearest_actions`. Among a processor's actions none is near, so they stay raw."""
    actions, fits = hand_overs.copy(), np.zeros(len(slots), np.int64)
    games, seats = unwrapped(batch, slots, seats)
    rows = zip(slots.tolist(), seats.tolist(), hand_overs[:, 0].tolist(), strict=True)
    for row, asked in enumerate(rows if has_own_actions(batch) else ()):
        actions[row], is_alike, is_exact = games.nearest_action(*asked)
        fits[row] = is_alike + is_exact
    return lambda: (actions, fits)
