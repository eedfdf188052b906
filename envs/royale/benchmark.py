"""What `evaluation.benchmark` times: the same battles in the engine alone and in the batch."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from _sparring_native import royale as native

from envs.batch import Batch
from envs.game import Workload
from envs.registry import make_batch
from envs.royale import ENV_ID, cards, engine
from envs.royale.cards import find_card
from envs.royale.decks import STARTER
from envs.royale.schema import COLUMNS, ROWS, decode_action
from envs.workloads import KeptPlayers

RECORDED_BATTLES = 16
TICKS_PER_STEP, STEPS_PER_SECOND = 10, 2
SHUFFLE_EACH_DECK = 1
#: A battle slows down as it fills, so the env is timed with its slots this many steps apart.
STAGGER_STEPS = 360

Command = tuple[int, int, int, int]


class Recording(NamedTuple):
    seed: int
    #: [step, seat]
    actions: np.ndarray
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
            played, steps = [], []
            while not batch.buffers.ended[0]:
                actions = batch.agent_actions("random")
                played.append(actions.ravel().tolist())
                plays = map(command, range(batch.spec.seats), played[-1])
                steps.append([play for play in plays if play])
                batch.step(actions)
            recordings.append(Recording(seed, np.array(played), steps))
    return recordings


def in_the_engine(battle: Any) -> Iterator[int]:
    """Replays the recordings without reading a state or a mask. Yields the steps played."""
    decks = [[find_card(name).id for name in STARTER]] * 2
    for seed, _, steps in cycle(_recordings()):
        battle.reset(seed, decks, SHUFFLE_EACH_DECK, 0, None, None, [])
        for commands in steps:
            battle.step(commands, TICKS_PER_STEP)
            yield 1


def in_the_batch(batch: Batch) -> Iterator[int]:
    """Replays a recording in each slot, endlessly. Yields the steps played, with skipped ones."""
    recordings = _recordings()
    seeds = np.array([each.seed for each in recordings])
    actions = np.concatenate([each.actions for each in recordings])
    lengths = np.array([len(each.actions) for each in recordings])
    firsts = np.cumsum(lengths) - lengths
    seconds = batch.buffers.stats[:, batch.spec.stats.index("seconds")]

    def played() -> np.ndarray:
        return np.rint(seconds * STEPS_PER_SECOND).astype(int)

    batch.reset(seeds=seeds)
    head_starts = np.arange(batch.slots) / batch.slots * lengths
    while (behind := (played() < head_starts) & ~batch.buffers.ended).any():
        batch.step(actions.take(firsts + played(), axis=0, mode="clip"), behind)
    while True:
        if (ended := batch.buffers.ended).any():
            batch.reset(ended, seeds)
        batch.step(actions[firsts + played()])
        yield int(batch.buffers.elapsed.sum())


class NotedBattle:
    """An engine that notes its resets and steps, for a second engine to repeat."""

    def __init__(self) -> None:
        self.battle, self.twin = engine.battle_maker()(), engine.battle_maker()()
        self.state_json, self.check_deploy = self.battle.state_json, self.battle.check_deploy
        self._calls: list[tuple[Any, tuple[Any, ...]]] = []

    def reset(self, *arguments: Any) -> Any:
        self._calls.append((self.twin.reset, arguments))
        return self.battle.reset(*arguments)

    def step(self, *arguments: Any) -> Any:
        self._calls.append((self.twin.step, arguments))
        return self.battle.step(*arguments)

    def replay(self) -> None:
        for call, arguments in self._calls:
            call(*arguments)
        self._calls.clear()


@contextmanager
def engine_replay() -> Iterator[Callable[[], None]]:
    """The engine at its best: a battle at a time, and with no state or mask read."""
    battles: list[NotedBattle] = []

    def make_battle() -> NotedBattle:
        battles.append(NotedBattle())
        return battles[-1]

    def replay() -> None:
        for battle in battles:
            battle.replay()

    with cards.hosting(make_battle):
        yield replay


def _steps(replay: Iterator[int], count: int, seed: int) -> int:
    done = 0
    while done < count:
        done += next(replay)
    return done


def workloads(env_id: str) -> dict[str, Workload]:
    return {
        "engine_steps_per_s": (
            "Engine alone: steps of 500 ms, random play",
            KeptPlayers(lambda: in_the_engine(engine.battle_maker()()), _steps),
        ),
        "skipping_steps_per_s": (
            "Env: the same battles, skipping forced waits as training does",
            KeptPlayers(
                lambda: in_the_batch(make_batch(env_id, RECORDED_BATTLES, skip_forced=True)), _steps
            ),
        ),
    }
