import copy

import gymnasium as gym
import numpy as np
import pytest

import envs.orbit
from envs.errors import SparringError
from envs.masks import is_hand_over
from envs.orbit import ENV_IDS, decode_observation, order
from envs.orbit.benchmark import WORKLOADS
from envs.orbit.game import Game
from envs.orbit.schema import PLANETS
from envs.registry import make_batch
from envs.seeds import SeedRange, draw_seeds
from envs.sources import open_batch
from evaluation import load_agent
from evaluation.arena import play, play_games

DUEL = ENV_IDS[2]


def test_a_seed_is_kaggles_and_an_order_sends_the_ships_that_it_names():
    env = gym.make(DUEL, opponent="noop", strict=True)
    seen = decode_observation(env.reset(seed=42)[0])
    assert env.batch.inner.game(0).observation() == Game.start(42).observation()
    while not seen["choices"]["order"].any():
        seen = decode_observation(env.step(np.zeros(PLANETS, int))[0])
    choice, action = seen["choices"][0], np.zeros(PLANETS, int)
    action[choice["source"]] = order(choice["target"], "all")
    env.step(action)
    (fleet,) = env.batch.inner.game(0).observation()["fleets"]
    assert fleet[-2:] == [choice["source"], seen["planets"]["garrison"][choice["source"]]]
    assert "Turn" in env.render() and f"A{choice['source']}" in env.render()


def test_of_two_takes_of_one_planet_only_the_first_to_land_is_sent():
    batch = make_batch(DUEL, 1)
    batch.reset(seeds=np.array([3], np.uint64))
    while True:
        choices = decode_observation(batch.buffers.observations["observation"][0, 0])["choices"]
        takes = choices[choices["take"] > 0]
        rivals = takes[takes["target"] == np.bincount(takes["target"], minlength=1).argmax()]
        if len(set(rivals["arrival"])) > 1:
            break
        batch.step(batch.agent_actions("heuristic"))
    before, actions = batch.game(0).observation()["next_fleet_id"], np.zeros((1, 2, PLANETS), int)
    actions[0, 0, rivals["source"]] = rivals["order"]
    batch.step(actions)
    after = batch.game(0).observation()
    assert after["next_fleet_id"] == before + 1
    sent = [fleet[-2] for fleet in after["fleets"] if fleet[0] == before]
    assert set(sent) <= set(rivals["source"][rivals["arrival"] == rivals["arrival"].min()])


def test_a_tie_is_a_draw_though_kaggle_pays_for_it():
    env = gym.make(DUEL, opponent="noop", max_turns=20)
    env.reset(seed=0)
    done = False
    while not done:
        _, reward, done, _, info = env.step(np.zeros(PLANETS, int))
    assert (reward, info["outcome"], info["turns"]) == (0, 0, 20)
    assert env.batch.inner.game(0).rewards() == [1, 1]
    assert "drawn" in env.render()


@pytest.mark.parametrize(
    ("players", "agent", "opponent"),
    [(2, "starter", "random"), (2, "heuristic", "greedy"), (4, "greedy", "random")],
)
def test_the_arenas_short_cut_plays_the_games_that_the_batch_does(players, agent, opponent):
    quick = play(agent, ENV_IDS[players], 4, opponent=opponent, threads=2)
    with open_batch(ENV_IDS[players], 4, opponent=opponent) as batch:
        assert batch.inner.plays_out
        stepped = play_games(batch, load_agent(agent, env=DUEL), quick.seeds)
    for name in ("outcomes", "returns", "moves", "stats"):
        assert np.array_equal(getattr(quick, name), getattr(stepped, name)), name


def test_raw_launches_replay_from_a_saved_state_and_most_of_starters_are_ordinary_actions():
    batch, handed_over, launches = make_batch(DUEL, 4), 0, 0
    batch.reset(seeds=np.arange(4, dtype=np.uint64))
    for _ in range(120):
        actions = batch.agent_actions("starter")
        handed_over += is_hand_over(batch.spec, actions[:, 0]).sum()
        launches += actions[:, 0].any(axis=1).sum()
        actions[:, 1] = batch.agent_actions("random")[:, 1]
        batch.step(actions, ~batch.buffers.ended)
    assert handed_over < launches / 2
    restored = copy.deepcopy(batch)
    for slot in range(4):
        assert restored.game(slot).observation() == batch.game(slot).observation()


def test_each_script_beats_the_one_below_it():
    for agent, opponent in (("greedy", "starter"), ("heuristic", "greedy")):
        assert play(agent, DUEL, 30, opponent=opponent).win_rate >= 0.85


@pytest.mark.parametrize("seed_range", list(SeedRange))
def test_a_knockout_shortens_training_games_alone(seed_range):
    def turns(**options):
        batch = open_batch(DUEL, 6, opponent="starter", options=options)
        results = play_games(batch, load_agent("heuristic"), draw_seeds(seed_range, 0, 6))
        assert results.win_rate == 1
        return results.moves.sum()

    assert (turns(knockout=2) < turns()) == (seed_range == SeedRange.TRAINING)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: envs.orbit.parallel_env(players=3), "2 or 4"),
        (lambda: envs.orbit.parallel_env(players=[2]), "2 or 4"),
        (lambda: envs.orbit.parallel_env(knockouts=2), "Did you mean 'knockout'"),
        (lambda: gym.make(DUEL, max_turns=500), "499"),
        (lambda: gym.make(DUEL, knockout=1), "above 1"),
        (lambda: gym.make(DUEL, knockout=float("nan")), "above 1"),
        (lambda: gym.make(DUEL, knockout="2"), "above 1"),
        (lambda: make_batch(DUEL, 1).game(0), "Reset"),
        (lambda: make_batch(DUEL, 1).game(-1), "slot is -1.*from 0 to 0"),
        (lambda: make_batch(DUEL, 1).play_out(0, ["starter"]), "2 seats"),
        (lambda: make_batch(DUEL, 1).play_out(0, ["starter", "stater"]), "'starter'"),
        (lambda: make_batch(DUEL, 1).play_out(-1, ["noop"] * 2), "seed"),
        (lambda: decode_observation(np.zeros(5, np.int16)), "int16"),
        (lambda: order(44), "0 to 43"),
        (lambda: order(1, "al"), "'all'"),
    ],
)
def test_bad_input_names_its_fix(call, message):
    with pytest.raises(SparringError, match=message):
        call()


def test_a_benchmark_workload_stops_at_the_first_game_that_reaches_its_turns():
    assert 600 <= WORKLOADS["engine_steps_per_s"][1](600, 0) < 600 + 499
