"""`search+policy=PATH+budget=N` as an agent."""

import pickle

import gymnasium as gym
import numpy as np
import pytest

from envs.agents.loading import load_agent
from envs.errors import SparringError
from envs.options import encode
from envs.registry import make_batch
from envs.sources import open_batch
from evaluation.arena import play
from evaluation.report import evaluate
from tests.envs.exports import linear_export, write_export
from tests.envs.toys import assert_same_play

ENV = "connect_four/Duel-v0"


@pytest.fixture
def export(tmp_path):
    """Writes a policy that is sure of the leftmost open column, and whose critic gives 0."""

    def write(**meta):
        files = linear_export(make_batch(ENV, 1).spec, 0, -20 * np.arange(7), env_id=ENV, **meta)
        return write_export(tmp_path / "policy", files)

    return write


def opening(agent, **options):
    batch = make_batch(ENV, 1, **options)
    batch.reset()
    return load_agent(agent, env=ENV).search(batch, [0], [0])


def test_search_makes_a_bad_policy_good_and_a_budget_of_one_leaves_it_alone(export):
    folder = export()
    alone, least, searching = (
        play(agent, ENV, 60, opponent="random")
        for agent in (folder, *(f"search+policy={folder}+budget={each}" for each in (1, 400)))
    )
    assert least.moves.tolist() == alone.moves.tolist()
    assert searching.outcomes.mean() > 0.9 > alone.outcomes.mean()


def test_values_are_in_the_units_that_the_critic_was_trained_in(export):
    returns = {"mean": 7, "deviation": 2, "discount": 0.5}
    folder = export(returns=returns, options={"reward": {"win": 100}})
    assert opening(f"search+policy={folder}+budget=1").values == pytest.approx([7])
    # With two in a row to win, the first seat wins with its second move.
    agent = f"search+policy={folder}+budget=2000"
    assert opening(agent, line=2, reward={"win": 3}).values == pytest.approx([50], rel=0.05)


def test_a_policy_that_was_trained_with_a_reward_function_is_searched_with_it(export):
    def reward(terms):
        return 100 * terms["win"]

    returns = {"mean": 0, "deviation": 50, "discount": 0.5}
    folder = export(returns=returns, options={"reward": encode(reward, "reward")})
    agent = f"search+policy={folder}+budget=2000"
    assert opening(agent, line=2, reward=reward).values == pytest.approx([50], rel=0.15)
    assert evaluate(agent, episodes=1, options={"line": 2, "reward": reward})["wins"] == 1
    with pytest.raises(SparringError, match="Give that function as the env's option reward"):
        opening(agent)


def test_a_command_takes_the_env_and_its_options_from_the_policy(export):
    report = evaluate(f"search+policy={export(options={'line': 2})}", episodes=4)
    assert report["env"] == ENV and report["mean_discs"] <= 4


def test_it_plays_a_gymnasium_env_from_either_seat_and_can_be_pickled(export):
    env = gym.make(ENV, opponent="random")
    bot = load_agent(f"search+policy={export()}", env=env)
    for seed in (0, 1):
        observation, over = env.reset(seed=seed)[0], False
        while not over:
            observation, reward, over, *_ = env.step(bot(observation))
        assert reward == 1
    bot.env = None
    assert pickle.loads(pickle.dumps(bot)).name == bot.name


def test_a_saved_env_carries_on_exactly_against_it(export):
    first, second = (open_batch(ENV, 8, opponent=f"search+policy={export()}") for _ in range(2))
    first.reset(None, np.arange(8))
    for _ in range(2):
        first.step(first.agent_actions("heuristic"))
    second.set_state(first.get_state())
    assert_same_play(first, second, 8)


def test_noise_makes_its_games_differ(export):
    agent = f"search+policy={export()}+budget=2"
    lengths = (play(each, ENV, 20).moves for each in (agent, f"{agent}+noise=3"))
    plain, noisy = (len(set(each.tolist())) for each in lengths)
    assert plain <= 2 < noisy


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ("search+policy=heuristic", "heuristic has none"),
        ("search+policy=no/such", "no model at"),
        ("search+policy=main.py+budget=2", "is a program"),
        ("search+budget=2000000", "from 1 to 1000000"),
        ("search+walk=2", "'walks'"),
        ("search+rivals=heuristics", "'heuristic'"),
    ],
)
def test_a_bad_option_is_named(agent, message):
    with pytest.raises(SparringError, match=message):
        play(agent, ENV, 1)


def test_another_games_policy_is_refused(export):
    with pytest.raises(SparringError, match="was trained on connect_four"):
        play(f"search+policy={export()}", "tank/Duel-v0", 1)
