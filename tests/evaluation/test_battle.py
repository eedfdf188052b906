import shutil

import gymnasium as gym
import numpy as np
import pytest

import envs
from envs.agents.loading import pretrained_folder
from envs.errors import SparringError
from evaluation import load_agent, load_replay, play_back, play_battle
from tests.envs.toys import Corridor, Pennies, perfect_nim
from tests.evaluation.replays.toys import DrawnNim, take_one

TANK, SHORT = "tank/Duel-v0", {"max_decisions": 30}


@pytest.mark.parametrize(
    ("sticks", "winner", "outcomes"), [(7, "blue", (1, -1)), (6, "red", (-1, 1))]
)
def test_perfect_nim_is_won_by_the_side_that_theory_says(sticks, winner, outcomes):
    battle = play_battle(DrawnNim, perfect_nim, perfect_nim, options={"sticks": sticks})
    assert (battle.winner, battle.outcomes, battle.returns) == (winner, outcomes, outcomes)


def test_a_battle_reads_as_a_sentence_and_shows_its_last_picture():
    battle = play_battle(lambda: DrawnNim(6, "rgb_array"), take_one, perfect_nim, seed=4)
    assert str(battle) == "perfect_nim (Seat 1) beat take_one (Seat 0) in 4 steps of nim, seed 4."
    assert battle.replay is None and battle.picture.pixels()[0, 0].tolist() == [0, 0, 200]
    assert "data:image/png" in battle._repr_html_()


def test_a_users_own_env_is_played_itself_and_left_open():
    env = DrawnNim()
    assert play_battle(env, perfect_nim).winner == "blue"
    assert env.sticks == 0 and not env.closed


def test_seats_that_move_at_once_are_each_asked():
    battle = play_battle(Pennies(), lambda seen, mask: 1, lambda seen: int(seen[0] == 0))
    assert (battle.returns, battle.steps) == ((1, 2), 3)


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make(TANK, opponent="walls", **SHORT),
        lambda: gym.wrappers.RecordEpisodeStatistics(gym.make(TANK, **SHORT)),
        lambda: envs.tank.parallel_env(**SHORT),
        lambda: lambda: envs.tank.parallel_env(**SHORT),
    ],
    ids=["gym.make", "wrapped", "PettingZoo", "builder"],
)
def test_each_form_of_our_env_plays_the_ids_battle_and_saves_one_that_plays_back(make, tmp_path):
    battle = play_battle(make(), blue="pretrained", red="random", save_to=tmp_path / "battle")
    assert battle == play_battle(TANK, "pretrained", options=SHORT)
    assert battle.truncated and play_back(battle.path).steps == 30 and play_back(battle.path)


def test_the_users_env_of_ours_carries_on_where_it_was():
    env = envs.civ.env(max_turns=2)
    env.reset(seed=1)
    before = env.last()[0]["observation"]
    play_battle(env, "heuristic", seed=2)
    assert (env.last()[0]["observation"] == before).all()


def test_a_name_a_path_and_a_loaded_policy_play_alike(tmp_path):
    folder = shutil.copytree(pretrained_folder(TANK), tmp_path / "a" / "b" / "c")
    players = "pretrained", folder, load_agent(folder), load_agent("pretrained")
    battles = [play_battle(TANK, each, options=SHORT, record=True) for each in players]
    assert len({tuple(battle.replay.lines[1:-1]) for battle in battles}) == 1
    assert [battle.blue for battle in battles] == ["pretrained", "a/b/c", "a/b/c", "pretrained"]


def test_a_function_gets_the_observation_of_the_env_that_was_passed():
    def first_legal(observation):
        return np.array([mask.argmax() for mask in observation["action_mask"]])

    def on_arrays(observation, mask):
        assert isinstance(observation, np.ndarray) and mask.ndim == 1
        return [0, 0, 0]

    assert play_battle(TANK, first_legal, on_arrays, options=SHORT).steps == 30
    table = envs.tank.parallel_env(**SHORT)
    assert play_battle(table, lambda observation, mask: first_legal(observation)).steps == 30


def test_a_seed_gives_one_battle_to_the_byte(tmp_path):
    files = [tmp_path / name for name in "abc"]
    for file, seed in zip(files, (1, 1, 2), strict=True):
        play_battle(TANK, "pretrained", seed=seed, save_to=file, options=SHORT, greedy=False)
    assert files[0].read_bytes() == files[1].read_bytes()
    assert load_replay(files[0]).lines[1:] != load_replay(files[2]).lines[1:]


@pytest.mark.parametrize(
    ("env", "keywords", "message"),
    [
        ("tank/Melee-v0", {}, "has 4. Use evaluation.record_game"),
        (Corridor(), {}, "Corridor has 1"),
        ("tank/Dual-v0", {}, "Did you mean 'tank/Duel-v0'"),
        (7, {}, "The env is a int"),
        (lambda: 7, {}, "builder returned a int"),
        (TANK, {"red": "wals"}, "Did you mean 'walls'"),
        (TANK, {"red": "self"}, "Name the same agent twice"),
        (TANK, {"red": None}, "None is not an agent"),
        (TANK, {"seed": -1}, "seed is -1"),
        (TANK, {"options": {"widht": 1}}, "Did you mean 'width'"),
        (TANK, {"save_to": "."}, "Cannot write save_to"),
        (TANK, {"save_to": "battle.mp4"}, r"Use \.replay, \.html or \.gif"),
        (
            TANK,
            {"red": lambda seen, mask: [0, 0, 1]},
            "step 0, <lambda> in seat 1 chose the illegal",
        ),
        (DrawnNim(), {"options": {"sticks": 1}}, "already made"),
    ],
)
def test_bad_input_is_named(env, keywords, message):
    with pytest.raises(SparringError, match=message):
        play_battle(env, "random", **keywords)
