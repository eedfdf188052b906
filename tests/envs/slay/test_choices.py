"""The search's look-ahead between fights. test_search.py has its fairness over a run."""

import gymnasium as gym
import numpy as np
import pytest
from _sparring_native import slay

import evaluation
from envs.errors import SparringError
from envs.sources import open_batch
from evaluation.arena import play
from tests.evaluation.live.playing import advance, on_map

RUN, SEARCH = "slay/Run-v4", "search+budget=200"
OPTIONS = {"combat": SEARCH, "ascension": 20, "final_act": 4}


@pytest.fixture(scope="module")
def bot():
    return evaluation.load_agent(SEARCH, env=RUN)


def in_event(event, **hero):
    run = on_map(ascension=20, final_act=4, **hero)
    run.meet_event(event)
    return run


def test_every_choice_has_a_chance_within_its_interval_and_the_best_comes_first(bot):
    run = slay.Run(3, 20, 4)
    choices = bot.choices(run)
    assert sorted(each.action for each in choices) == list(range(len(slay.macro.menu(run))))
    chances = [each.win_chance for each in choices]
    assert chances == sorted(chances, reverse=True) and 0 < chances[-1] < chances[0] < 1
    assert chances[0] == pytest.approx(
        bot.win_chance(np.frombuffer(slay.macro.observation(run), np.int16))
    )
    assert all(each.ci95[0] <= each.win_chance <= each.ci95[1] for each in choices)
    # Neow's last offer is a random boss relic.
    swap = max(choices, key=lambda each: each.action)
    assert swap.worlds > 1 and swap.ci95[0] < swap.ci95[1]


def test_a_choice_that_kills_has_no_chance(bot):
    reach, leave = sorted(bot.choices(in_event("Scrap Ooze", hp=2)), key=lambda each: each.action)
    assert reach.win_chance < 1e-3 < leave.win_chance


def test_a_path_and_a_choice_that_may_start_a_fight_are_left_to_the_policy(bot):
    for run in (on_map(), in_event("Mushrooms")):
        assert {each.worlds for each in bot.choices(run)} == {0}
        assert all(each.ci95[1] > each.ci95[0] + 0.01 for each in bot.choices(run))


def test_in_a_fight_there_are_no_such_choices(bot):
    with pytest.raises(SparringError, match="between its fights"):
        bot.choices(advance(on_map(), lambda run: run.screen == "combat"))


def test_redrawing_the_future_changes_no_chance_in_any_act(bot):
    true, twin = (open_batch(RUN, 1, options={"final_act": 4}) for _ in range(2))
    true.reset(seeds=np.array([2], np.uint64))
    acts, step = set(), 0
    while not true.buffers.ended[0]:
        if (step := step + 1) % 9 == 0:
            twin.copy_slots(true, np.zeros(1, np.int64), 0, np.array([step], np.uint64))
            assert twin.run(0).relic_pools() != true.run(0).relic_pools()
            assert bot.choices(twin.run(0)) == bot.choices(true.run(0))
            acts.add(true.run(0).act)
        true.step(true.agent_actions("heuristic"))
    assert acts >= {1, 2, 3}


def test_called_on_its_envs_observation_it_looks_ahead_and_otherwise_asks_the_policy():
    env, differ = gym.make(RUN, **OPTIONS), 0
    bot, policy = (evaluation.load_agent(name, env=env) for name in (SEARCH, "pretrained"))
    for seed in range(6):
        observation, mask = env.reset(seed=seed)[0], env.action_masks()
        action, chances = bot(observation), {each.action: each for each in bot.choices()}
        differ += action != policy(observation)
        assert chances[action].win_chance > min(each.win_chance for each in chances.values())
        env.reset(seed=99)
        assert bot(observation, mask) == policy(observation, mask)
    assert differ > 0


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_it_wins_more_than_the_policy_beside_the_same_fighter():
    options = OPTIONS | {"character": "defect"}
    alone, looking = (play(name, RUN, 400, options=options) for name in ("pretrained", SEARCH))
    assert looking.stat("heart_wins").sum() > alone.stat("heart_wins").sum()
