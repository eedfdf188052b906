import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs.agents.bots import FunctionBot
from envs.agents.mix import Mix, read_mix
from envs.agents.names import split_name
from envs.errors import SparringError
from envs.sources import open_batch
from evaluation.arena import play, play_games
from tests.envs.toys import Nim, perfect_nim, seeds_from


def blunder(observation, mask):
    """Leaves a multiple of three only when it must."""
    return 2 if observation["observation"] % 3 == 1 and mask[1] else 1


@pytest.mark.parametrize(
    ("text", "members"),
    [
        ("starter:1,random:0.5,self:1.5", [("starter", 1), ("random", 0.5), ("self", 1.5)]),
        (" starter , random : 2 ", [("starter", 1), ("random", 2)]),
        ("a:1,b:0,a:2", [("a", 3)]),
        (
            "my.bots:play:2,a:b,c:d+timeout=3",
            [("my.bots:play", 2), ("a:b", 1), ("c:d+timeout=3", 1)],
        ),
        (r"C:\runs\a:2,D:/b", [(r"C:\runs\a", 2), ("D:/b", 1)]),
        ("search+budget=9:3,noop", [("search+budget=9", 3), ("noop", 1)]),
    ],
)
def test_a_mix_is_read_as_people_write_it(text, members):
    assert read_mix(text) == members


def test_a_folder_with_a_comma_is_one_agent(tmp_path):
    (folder := tmp_path / "a,b").mkdir()
    assert read_mix(str(folder)) == [(str(folder), 1)]


@pytest.mark.parametrize("text", ["a:1x", "a:-1", "a:nan", "a:inf", "a:0", "a,,b", ":2", "a:"])
def test_a_bad_mix_gets_an_example(text):
    with pytest.raises(SparringError, match=r"starter:1,random:0\.5"):
        read_mix(text)


def test_self_is_refused_outside_training():
    with pytest.raises(SparringError, match="Only training"):
        open_batch(Nim, 1, opponent="random:1,self:1")


def test_options_follow_a_name_and_a_path_keeps_its_plus():
    assert split_name("search+budget=20+think-time=0.5+policy=runs/c++/a") == (
        "search",
        {"budget": 20, "think_time": 0.5, "policy": "runs/c++/a"},
    )


def test_games_are_shared_by_weight_and_credited_to_who_played_them():
    mix = Mix([perfect_nim, blunder], [1, 3])
    with open_batch(Nim, 16, opponent=mix) as batch:
        play_games(batch, FunctionBot(perfect_nim), seeds_from(0, 400))
    (won, drawn, lost), against_blunders = mix.take_results()
    assert 70 < won + lost < 130 and not drawn
    assert 0.3 < won / (won + lost) < 0.7  # Between perfect players, the first seat wins.
    assert against_blunders.tolist() == [400 - won - lost, 0, 0]
    assert not mix.take_results().any()


def test_a_games_opponent_follows_from_its_seed_alone():
    def outcomes(games):
        return play(perfect_nim, Nim, games, opponent=Mix([perfect_nim, blunder], [1, 1])).outcomes

    assert outcomes(7).tolist() == outcomes(60)[:7].tolist()


@given(st.lists(st.sampled_from([0, 0.1, 1, 7]), min_size=1).filter(any), st.floats(0, 1 - 2**-53))
def test_a_member_without_weight_is_never_drawn(weights, uniform):
    mix = Mix(weights, weights)
    mix.seat(1, lambda member: member)
    mix.draw(np.array([0]), np.array([uniform]))
    assert weights[mix.drawn[0]] > 0
