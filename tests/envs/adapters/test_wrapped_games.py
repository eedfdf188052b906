"""One of our own envs, under a user's wrappers, is reported as it is without them."""

import json

import gymnasium as gym
import numpy as np
import pytest
from pettingzoo.utils import BaseParallelWrapper

import envs
from envs.agents.loading import pretrained_folder
from envs.errors import SparringError
from envs.registry import GAME_IDS, GAMES
from envs.sources import open_batch
from evaluation.arena import as_agent, play, play_games

SLAY = "slay/Combat-v2"


def first_legal(observation, mask):
    return int(np.argmax(mask))


class WithoutInfo(gym.Wrapper):
    def reset(self, *, seed=None, options=None):
        assert seed is None or seed < 2**31
        return super().reset(seed=seed, options=options)

    def step(self, action):
        return *super().step(action)[:4], {}


class Holder(gym.Env):
    def __init__(self, env):
        self.held, self.action_masks = env, lambda: self.held.action_masks()
        self.observation_space, self.action_space = env.observation_space, env.action_space

    def reset(self, **keywords):
        return self.held.reset(**keywords)

    def step(self, action):
        return self.held.step(action)


@pytest.mark.parametrize(("wrapper", "workers"), [(gym.Wrapper, 1), (WithoutInfo, 0), (Holder, 0)])
def test_wrapped_slay_counts_runs_with_their_stats_and_score(wrapper, workers):
    wrapped = play(first_legal, lambda: wrapper(gym.make(f"envs:{SLAY}")), 4, workers=workers)
    plain = play(first_legal, SLAY, 4)
    assert plain.stat("fights_won").min() > 0 and plain.win_rate < 0.5
    assert wrapped.summary() == plain.summary() and wrapped.score_name == "score"


def test_a_time_limit_ends_the_run_and_not_just_the_fight():
    summary = play(first_legal, lambda: gym.wrappers.TimeLimit(gym.make(SLAY), 2), 3).summary()
    assert summary["truncated"] == 3 and summary["wins"] == 0


def test_a_wrapper_that_restarts_the_run_at_every_reset_has_games_of_one_fight():
    class Restarting(gym.Wrapper):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=seed, options={"ascension": 1})

    results = play(first_legal, lambda: Restarting(gym.make(SLAY)), 3)
    assert results.stat("floor").tolist() == results.stat("fights_won").tolist() == [1] * 3


def test_an_env_that_makes_a_new_one_at_every_reset_has_games_of_one_fight():
    class Remaking(Holder):
        def reset(self, **keywords):
            self.held = gym.make(SLAY)
            return super().reset(**keywords)

    results = play(first_legal, lambda: Remaking(gym.make(SLAY)), 3)
    assert results.stat("floor").tolist() == [1] * 3


def test_a_wrapped_duel_names_the_opponent_inside_it():
    with open_batch(lambda: gym.Wrapper(gym.make("tank/Duel-v0", opponent="walls")), 1) as batch:
        assert batch.spec.opponent == "walls"


def test_a_wrapped_pettingzoo_env_keeps_its_outcomes_and_stats():
    def hold(observation, mask):
        return np.zeros(envs.orbit.schema.PLANETS, int)

    # Rewards that favour the loser show that the outcome is not worked out from them.
    options = {"max_turns": 5, "reward": {"win": -1}}
    build = lambda: BaseParallelWrapper(envs.orbit.parallel_env(**options))  # noqa: E731
    wrapped = play("random", build, 4, opponent=hold)
    plain = play("random", "orbit/Duel-v0", 4, opponent=hold, options=options)
    assert wrapped.spec.score_name == "outcome" and wrapped.spec.stats == plain.spec.stats
    assert wrapped.stat("turns").tolist() == [5] * 4
    assert wrapped.outcomes.any() and (wrapped.outcomes * wrapped.returns <= 0).all()


def pretrained_ids():
    """For each game, the first id that has a policy of its own layout."""
    folders = {env: folder for env in GAME_IDS if (folder := pretrained_folder(env))}
    own = [
        e for e in folders if json.loads((folders[e] / "policy.json").read_bytes())["env_id"] == e
    ]
    return sorted({GAMES[env].name: env for env in reversed(own)}.values())


def play_pretrained(env, options=None):
    with open_batch(env, 2, options=options) as batch:
        return play_games(batch, as_agent("pretrained", batch, env, True), np.array([4, 7]))


class OwnMask(gym.Wrapper):
    def action_masks(self):
        return self.env.unwrapped.action_masks()


@pytest.mark.parametrize("env", pretrained_ids())
def test_pretrained_plays_the_same_games_under_any_wrappers(env):
    options = {"max_decisions": 40}
    plain = play_pretrained(env, options)
    for build in (
        lambda: gym.Wrapper(gym.make(env, **options)),
        lambda: OwnMask(gym.make(env, **options)),
        lambda: gym.vector.VectorWrapper(gym.make_vec(env, 2, **options)),
    ):
        wrapped = play_pretrained(build)
        assert wrapped.spec.wraps.env_id == env
        assert wrapped.returns == pytest.approx(plain.returns)
        assert (wrapped.stats == plain.stats).all()


def test_other_spaces_make_it_an_env_like_any_other():
    build = lambda: gym.wrappers.DtypeObservation(gym.make(SLAY), np.float32)  # noqa: E731
    with pytest.raises(SparringError, match="no pretrained policy"):
        play("pretrained", build, 1)


def test_a_wrapper_can_narrow_a_mask_whose_parts_depend_on_each_other():
    class NoFirstOrder(gym.Wrapper):
        def action_masks(self):
            mask = self.env.unwrapped.action_masks()
            pieces = self.action_space.nvec[0]
            mask[pieces + 1] = False
            return mask

        def step(self, action):
            *result, info = super().step(action)
            assert action[1] != 1 and not info["illegal_action"]
            return *result, info

    results = play("random", lambda: NoFirstOrder(gym.make("civ/Duel-v0", max_decisions=150)), 1)
    assert results.moves[0] > 30
