"""What a seat carries through an episode, whoever seats its agent."""

import numpy as np
import pytest

from envs.agents.bots import RandomBot
from envs.agents.mix import Mix
from envs.masks import sample_actions
from envs.sources import open_batch
from evaluation.arena import Arena, play
from tests.envs.toys import Corridor, Nim, Pennies, seeds_from

FOUR = "connect_four/Duel-v0"


class Counter:
    """Remembers how often it has been asked, and plays by that count alone."""

    def __init__(self, size=1, sees_forced_moves=False):
        self.size, self.sees_forced_moves, self.counts = size, sees_forced_moves, []

    def choose(self, decisions):
        memory = decisions.recall(self.size)
        assert (decisions.starts == (memory[:, -1] == 0)).all()
        self.counts += memory[:, -1].tolist()
        decisions.remember(memory + 1)
        return sample_actions(decisions.batch.spec, decisions.masks, memory[:, :1] * 0.37 % 1)


class Stepper(Counter):
    def choose(self, decisions):
        return np.ones_like(super().choose(decisions))


@pytest.mark.parametrize(("sees", "asked"), [(False, 4), (True, 6)])
def test_memory_starts_afresh_and_takes_in_forced_moves_only_if_asked(sees, asked):
    agent = Stepper(sees_forced_moves=sees)
    with open_batch(Corridor, 1) as batch:
        for _ in Arena(batch, [agent]).play(range(2)):
            pass
    assert agent.counts == [*range(asked)] * 2


def test_each_seat_has_its_own_memory_though_one_agent_plays_both():
    agent = Counter()
    play(agent, Pennies, 2, opponent=agent)
    assert sorted(agent.counts) == [0] * 4 + [1] * 4 + [2] * 4


def test_a_mix_shows_forced_moves_only_to_the_members_that_see_them():
    blind, seeing = Counter(2), Counter(3, sees_forced_moves=True)
    with open_batch(Nim, 32, opponent=Mix([blind, seeing], [1, 1]), options={"sticks": 1}) as batch:
        batch.reset(seeds=seeds_from(0, 32))
        moved_first = batch.seats[:, 0] == 1
        assert len(seeing.counts) == np.count_nonzero(moved_first & (batch.opponent.drawn == 1)) > 0
        assert not blind.counts


def boards_after(batch, steps):
    boards = []
    for _ in range(steps):
        batch.step(batch.agent_actions("random"))
        boards.append(batch.buffers.observations["observation"].tobytes())
        batch.reset(batch.buffers.ended)
    return boards


def test_an_opponents_memory_is_saved_and_copied_with_the_games():
    class Quiet(Counter):
        def choose(self, decisions):
            decisions.remember(memory := decisions.recall(2) + 1)
            return sample_actions(decisions.batch.spec, decisions.masks, memory[:, :1] * 0.37 % 1)

    def opened():
        return open_batch(FOUR, 4, opponent=Mix([Quiet(), RandomBot()], [3, 1]))

    with opened() as batch, opened() as restored:
        batch.reset(seeds=seeds_from(0, 4))
        boards_after(batch, 3)
        restored.set_state(batch.get_state())
        copy = batch.copy()
        assert boards_after(batch, 12) == boards_after(restored, 12) == boards_after(copy, 12)
