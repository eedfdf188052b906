"""The tree search of a game in Python, through `Batch.simulator`."""

import numpy as np
import pytest
from gymnasium import spaces

from envs.batch import Batch
from envs.buffers import Buffers
from envs.errors import SparringError
from envs.search import Search, Settings
from envs.spec import OBSERVATION, Spec

START, BLIND, LOOKED, OVER = range(4)


class Peek:
    """A coin is hidden. Take 0.4, or guess it blind for 1 or -1, or pay 0.3 to look at it first."""

    def __init__(self, table, coin):
        self.table, self.coin, self.stage, self.sent_at = table, coin, START, None

    @property
    def acting(self):
        return [self.stage != OVER]

    def key(self, seat):
        return bytes([self.stage, self.stage == LOOKED and self.coin])

    def observe(self, seat):
        return {OBSERVATION: list(self.key(seat))}, np.uint8([7 if self.stage == START else 3])

    def play(self, actions):
        if self.table.is_remote and self.sent_at in (None, self.table.messages):
            self.sent_at = self.table.messages
            return None
        ((move,),), stage, self.sent_at = actions, self.stage, None
        self.stage = move if stage == START and move else OVER
        return [(0.4, 0, -0.3)[move] if stage == START else 1 if move == self.coin else -1]


class Table(Batch):
    spec = Spec(spaces.Box(0, 3, (2,), np.uint8), spaces.Discrete(3))
    slots, max_walks, episode, is_deterministic = 1, 8, 0, False
    reset = step = None

    def __init__(self, is_remote=False, kind=Peek):
        self.buffers = Buffers.allocate(self.spec, 1)
        self.is_remote, self.kind, self.messages = is_remote, kind, 0

    def check_resampling(self):
        pass

    def simulator(self, slot):
        return self

    def sample(self, seat, seed, spare):
        return self.kind(self, seed % 2)

    def settle(self):
        self.messages += 1


def no_opinion(observations, masks):
    return np.zeros((len(masks), 3)), np.zeros(len(masks))


@pytest.mark.parametrize("is_remote", [False, True])
@pytest.mark.parametrize("evaluate", [no_opinion, None])
def test_it_pays_to_look_since_it_cannot_see(evaluate, is_remote):
    table = Table(is_remote)
    found = Search(table, Settings(simulations=900, spread=2, walks=8)).run([0], [0], evaluate)
    assert found.actions.tolist() == [[2]] and table.messages < 450
    assert found.move_values[0] == pytest.approx([0.4, 0, 0.7], abs=0.2)


@pytest.mark.parametrize(
    ("method", "answer", "message"),
    [
        ("play", [float("nan")], "a finite number for each seat"),
        ("play", [0, 0], "a finite number for each seat"),
        ("observe", ({OBSERVATION: 0}, np.uint8([1, 1])), "A copy's mask"),
        ("observe", ({OBSERVATION: 0}, np.uint8([0])), "no legal action"),
        ("key", "text", "as bytes"),
    ],
)
def test_a_copy_that_breaks_the_protocol_is_named(method, answer, message):
    broken = type("Broken", (Peek,), {method: lambda *_: answer})
    with pytest.raises(SparringError, match=message):
        Search(Table(kind=broken)).run([0], [0], no_opinion)


def test_a_batch_that_cannot_be_copied_is_refused_with_the_way_out():
    plain = type("Plain", (Table,), {"check_resampling": Batch.check_resampling})
    with pytest.raises(SparringError, match=r"cannot be searched.*`simulator`"):
        Search(plain())
