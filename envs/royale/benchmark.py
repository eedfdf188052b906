"""What `evaluation.benchmark` times of the engine alone."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np
from _sparring_native import royale as native

from envs.registry import make_batch
from envs.royale import ENV_ID, engine
from envs.royale.decks import deck_sources
from envs.royale.schema import COLUMNS, ROWS, decode_action
from envs.workloads import KeptPlayers

RECORDED_BATTLES = 16
TICKS_PER_STEP = 10
SHUFFLE_EACH_DECK = 1
#: A battle grows dearer as it fills, so the env is timed with its slots this many steps apart.
STAGGER_STEPS = 360

Command = tuple[int, int, int, int]


class Recording(NamedTuple):
    seed: int
    steps: list[list[Command]]


def command(seat: int, action: int) -> Command | None:
    """An action as the engine takes it."""
    if (parts := decode_action(action)) is None:
        return None
    hand_slot, row, column = parts
    if seat:
        row, column = ROWS - 1 - row, COLUMNS - 1 - column
    side = native.tile_side
    return seat, hand_slot, column * side + side // 2, row * side + side // 2


@cache
def _recordings() -> list[Recording]:
    """Battles of the random play that the env is timed on."""
    recordings = []
    with make_batch(ENV_ID, 1) as batch:
        for seed in range(RECORDED_BATTLES):
            batch.reset(seeds=np.array([seed]))
            steps = []
            while not batch.buffers.ended[0]:
                actions = batch.agent_actions("random")
                plays = map(command, range(batch.spec.seats), actions.ravel().tolist())
                steps.append([play for play in plays if play])
                batch.step(actions)
            recordings.append(Recording(seed, steps))
    return recordings


def _replay(battle: Any) -> Iterator[None]:
    decks = [source[0] for source in deck_sources(None, None, None)]
    for seed, steps in cycle(_recordings()):
        battle.reset(seed, decks, SHUFFLE_EACH_DECK, 0, None, None, [])
        for commands in steps:
            battle.step(commands, TICKS_PER_STEP)
            yield


def _bare_steps(replay: Iterator[None], count: int, seed: int) -> int:
    """Only resets and steps the engine: it reads no state and finds no mask."""
    return sum(1 for _ in islice(replay, count))


#: By key in the result: what it is, and a function (count, seed) -> how many were done.
WORKLOADS = {
    "engine_steps_per_s": (
        "Engine alone: steps of 500 ms, random play",
        KeptPlayers(lambda: _replay(engine.battle_maker()()), _bare_steps),
    )
}
