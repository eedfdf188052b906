"""Civ through the standard APIs, and through its binding for one game."""

import io
import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from _sparring_native import civ as native
from hypothesis import given
from hypothesis import strategies as st

import envs
from envs.civ import ORDERS, decode_action, decode_observation
from envs.civ.decode import FEATURES, GAMES
from envs.errors import SparringError
from envs.masks import split_mask
from envs.registry import make_batch
from evaluation import play

IDS = envs.civ.IDS
both_maps = pytest.mark.parametrize("players", IDS)
seeds = st.integers(0, 2**64 - 1)


@both_maps
def test_any_choice_from_each_flat_mask_is_legal_through_a_whole_game(players):
    env = gym.make(IDS[players], strict=True, max_turns=200 if players == 2 else 25)
    rng, done = np.random.default_rng(0), False
    env.reset(seed=3)
    while not done:
        masks = split_mask(env.batch.spec, env.action_masks())
        action = [rng.choice(np.flatnonzero(mask)) for mask in masks]
        observation, _, done, truncated, info = env.step(action)
        assert env.observation_space.contains(observation) and not truncated
    assert info["outcome"] in (1, -1)


@given(seeds, st.sampled_from(list(IDS)), st.sampled_from(["random", "heuristic"]))
def test_one_game_and_the_batch_play_alike(seed, players, agent):
    game, batch = GAMES[players](seed, 8), make_batch(IDS[players], 1, max_turns=8)
    batch.reset(seeds=np.array([seed], np.uint64))
    while not game.over:
        seat, actions = game.seat, batch.agent_actions(agent)
        assert batch.buffers.acting[0].tolist() == [each == seat for each in range(players)]
        assert batch.buffers.observations["observation"][0, seat].tobytes() == game.observation(
            seat
        )
        assert actions[0, seat].tolist() == game.agent_action(agent)
        batch.step(actions)
        game.step(actions[0, seat].tolist())
    assert batch.buffers.outcomes[0].tolist() == [game.outcome(seat) for seat in range(players)]
    assert sorted(batch.buffers.outcomes[0]) == [-1] * (players - 1) + [1]


@given(st.lists(st.integers(-(2**63), 2**63 - 1) | st.integers(-1, 90), min_size=3, max_size=3))
def test_one_game_takes_just_the_actions_that_it_lists(action):
    game = native.Duel(1)
    while "warrior" not in game.pieces()[0]:
        game.step(game.agent_action("heuristic"))
    if all(value in legal for value, legal in zip(action, game.legal(), strict=True)):
        game.step(action)
    else:
        with pytest.raises(ValueError, match="illegal"):
            game.step(action)


def test_a_value_that_wraps_round_to_a_legal_one_is_refused():
    game = native.Duel(1)
    piece, order, tile = game.agent_action("heuristic")
    with pytest.raises(ValueError, match="illegal"):
        game.step([piece, order, tile + 2**16])


def test_a_finished_game_and_a_seat_that_is_not_there_are_refused():
    game = native.Duel(1, max_turns=1)
    while not game.over:
        game.step(game.agent_action("mcts"))
    assert game.legal() == [[], [], []] and "has won on score" in game.text(0)
    for call in (lambda: game.step([0, 0, 0]), lambda: game.agent_action("mcts")):
        with pytest.raises(ValueError, match="over"):
            call()
    for method in (game.observation, game.totals, game.outcome, game.text):
        with pytest.raises(ValueError, match="no seat 2"):
            method(2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"players": 3}, "2 and for 5"),
        ({"max_turns": 0}, "from 1 to 200"),
        ({"max_turn": 5}, "Did you mean 'max_turns'"),
        ({"reward": {"wins": 1}}, "Did you mean 'win'"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(SparringError, match=message):
        envs.civ.env(**options)


def test_the_first_observation_shows_the_opening_position():
    observation, _ = gym.make("civ/Duel-v0").reset(seed=0)
    seen = decode_observation(observation)
    planes, piece = seen["planes"], seen["pieces"]
    (capital,), (rival,) = np.argwhere(planes["own_city"]), np.argwhere(planes["foreign_city"])
    assert (capital + rival).tolist() == [8, 8] and planes["own_city"].max() == 2
    assert sorted(planes["own_might"][planes["own_might"] > 0]) == [1, 8]
    assert piece["offered"].tolist() == [1, 0, 0, 0] and seen["realm"]["turn"] == 1
    assert [piece["row"][0], piece["column"][0]] == capital.tolist()
    assert seen["rivals"]["might"].tolist() == [8]
    words = decode_action([0, ORDERS.index("attack"), 13], observation)
    assert words == "{},{}: attack 1,4".format(*capital)
    with pytest.raises(SparringError, match="The tile is 81"):
        decode_action([0, 0, 81], observation)
    with pytest.raises(SparringError, match="shape"):
        decode_observation(observation[1:])


def test_the_manual_names_every_feature_and_order():
    manual = (Path(__file__).parents[3] / "docs/reference/civ.md").read_text()
    quoted = set(re.findall(r"`([a-z_]+)`", manual))
    assert {name for part in FEATURES.values() for name, _, _ in part} <= quoted
    assert not [order for order in ORDERS if order.split()[-1] not in manual.lower()]


@both_maps
def test_a_person_can_play_a_game_to_its_end(players, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("legend\n" + "2\n" * 200))
    play.main(["--env", IDS[players], "--seed", "4", "--env-arg", "max_turns=3"])
    shown = capsys.readouterr().out
    assert "^ mountain" in shown and "Where to settle" in shown and "has won on score" in shown
    assert ("Seat 3, at peace" in shown) == (players == 5)


@pytest.mark.parametrize("env_id", ["civ/Duel-v0", "civ/FivePlayer-v0"])
def test_a_batch_of_observations_is_named_as_each_one_is(env_id):
    batch = make_batch(env_id, 3)
    batch.reset()
    rows = batch.buffers.observations["observation"][batch.buffers.acting]
    named = batch.named(rows)
    assert named["realm"]["cities"].tolist() == [1, 1, 1]
    for part, features in envs.civ.decode_observation(rows[2]).items():
        for name, values in features.items():
            assert np.array_equal(named[part][name][2], values)
