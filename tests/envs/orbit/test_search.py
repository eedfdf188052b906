"""Search on top of a policy."""

import time

import gymnasium as gym
import numpy as np
import pytest

from envs.errors import SparringError
from envs.orbit.deployed.player import Search, SearchPlayer
from envs.orbit.deployed.session import Session
from envs.orbit.game import Game
from evaluation import load_agent

DUEL, FOUR = "orbit/Duel-v1", "orbit/FourPlayer-v1"
ORDERS = 177


class Idler:
    """A policy that would never launch, with a critic that likes whatever it is told to."""

    def __init__(self, value=lambda features: np.zeros(len(features))):
        self.value, self.rows_asked = value, 0

    def returns(self, observations):
        return self.value(observations["observation"])

    def scores(self, observations, rows, legal):
        self.rows_asked += len(observations["observation"])
        return np.where(legal % ORDERS == 0, 0.0, -1.0)


def idler(network=None, **options):
    options = {"value": "heuristic", "trust": 0.002} | options
    return SearchPlayer(Session(), dict.fromkeys((2, 4), network or Idler()), Search(**options))


def seen(game, seat=0):
    return game.observation() | {"player": seat}


def game_at(turn, seed=3, players=2):
    game, agents = Game.start(seed, players), load_agent("heuristic", env=DUEL).to_kaggle_agent()
    for _ in range(turn):
        game.step([agents(seen(game, seat)) for seat in range(players)])
    return game


def planets_after(player, turns=40):
    game = Game.start(3)
    for _ in range(turns):
        game.step([player(seen(game)), []])
    return sum(planet[1] == 0 for planet in game.observation()["planets"])


@pytest.mark.parametrize("lookahead", ["planet", "joint", "both"])
def test_search_makes_an_idle_policy_expand(lookahead):
    options = {"lookahead": lookahead, "own_model": "noop", "opponent_model": "noop", "depth": 1}
    assert planets_after(idler(budget=16, **options)) > 1


def test_search_with_hesitant_models_still_expands():
    assert planets_after(idler(budget=32, depth=2, own_model="noop", hesitation=0.3)) > 1


def test_with_no_budget_or_no_time_it_is_the_policy():
    assert planets_after(idler(budget=0)) == 1
    assert planets_after(idler(seconds=0)) == 1
    assert planets_after(idler(budget=10**6, seconds=1e-9)) == 1
    observation = seen(game_at(30))
    policy = load_agent("pretrained", env=DUEL).to_kaggle_agent()
    assert load_agent("search+budget=0", env=DUEL).to_kaggle_agent()(observation) == policy(
        observation
    )


def test_kaggles_clock_cuts_a_search_short():
    player, observation = idler(budget=10**6, depth=500), seen(game_at(30))
    assert player(observation, {"actTimeout": 1e-9}) == []


def test_the_clock_stops_a_rollout_that_is_under_way():
    class Slow(Idler):
        calls = 0

        def scores(self, *question):
            self.calls += 1
            time.sleep(0.02)
            return super().scores(*question)

    idler(network := Slow(), seconds=0.1, depth=100, opponent_model="policy")(seen(game_at(30)))
    assert network.calls <= 7


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [(6, 0, "produce"), (6, 0.5, "produce"), (5, 1e300, "ships"), (2, np.nan, "position")],
)
def test_a_board_that_no_game_has_is_refused(column, value, cause):
    observation = seen(game_at(30))
    for planet in observation["planets"]:
        planet[column] = value
    with pytest.raises(ValueError, match=cause):
        idler()(observation)


def test_planets_must_come_in_fours():
    observation = seen(game_at(0))
    for rows in ("planets", "initial_planets"):
        observation[rows].pop()
    with pytest.raises(ValueError, match="groups of four"):
        idler()(observation)


def test_a_learned_value_decides_in_place_of_the_heuristic_one():
    indifferent = idler(budget=16, value="learned", depth=1, trust=0.01)
    assert planets_after(indifferent) == 1


def test_the_policy_is_asked_in_rollouts_only_as_a_model():
    observation, asked = seen(game_at(30)), {}
    for model in ("heuristic", "policy"):
        idler(network := Idler(), budget=8, depth=3, own_model="noop", opponent_model=model)(
            observation
        )
        asked[model] = network.rows_asked
    assert asked["heuristic"] == 1 < asked["policy"]


@pytest.mark.parametrize(
    ("value", "error"),
    [(lambda features: 1 / 0, ZeroDivisionError), (lambda f: np.full(len(f), np.nan), ValueError)],
)
def test_a_fault_in_the_network_reaches_the_caller(value, error):
    with pytest.raises(error):
        idler(Idler(value), value="learned")(seen(game_at(30)))


@pytest.mark.parametrize(("env_id", "seat"), [(DUEL, 1), (FOUR, 2)])
def test_in_an_env_it_plays_legally_and_as_it_would_on_kaggle(env_id, seat):
    """Kaggle shows no seed, so this also proves that it cannot foresee turn 50's comets."""
    env = gym.make(env_id, opponent="heuristic", strict=True)
    name = "search+budget=8+depth=4"
    bot, deployed = load_agent(name, env=env), load_agent(name, env=env_id).to_kaggle_agent()
    observation, _ = env.reset(seed=seat)
    batch = env.unwrapped.batch
    for turn in range(52):
        action = bot(observation)
        shown = seen(batch.inner.game(0), int(batch.seats[0, 0]))
        assert deployed(shown) == deployed.session.decode(action), turn
        observation, *_ = env.step(action)


def test_with_time_to_spare_a_timed_search_plays_as_an_untimed_one():
    env = gym.make(DUEL, opponent="heuristic")
    untimed, timed = (load_agent(f"search+depth=3{cap}", env=env) for cap in ("", "+seconds=600"))
    observation, _ = env.reset(seed=1)
    for turn in range(20):
        action = untimed(observation)
        assert np.array_equal(timed(observation), action), turn
        observation, *_ = env.step(action)


def test_in_a_shorter_game_it_knows_when_the_end_comes():
    env = gym.make(DUEL, opponent="starter", max_turns=25)
    bot, policy = (load_agent(name, env=env) for name in ("search+budget=0", "pretrained"))
    observation, _ = env.reset(seed=0)
    for turn in range(25):
        action = policy(observation)
        assert np.array_equal(bot(observation), action), turn
        observation, *_ = env.step(action)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("budgit=3", "Did you mean 'budget'"),
        ("budget=-1", "whole number"),
        ("depth=0", "whole number"),
        ("seconds=soon", "number of 0 or more"),
        ("seconds=", "number of 0 or more"),
        ("hesitation=2", "from 0 to 1"),
        ("trust=nan", "number of 0 or more"),
        ("value=learnt", "Did you mean 'learned'"),
        ("opponent_model=3", "opponent_model"),
        ("policy=heuristic", "holds no export"),
        ("policy=model.zip", "no model at"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(SparringError, match=message):
        load_agent(f"search+{options}", env=DUEL)
