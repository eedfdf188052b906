"""slay/Combat-v2 as a user meets it: runs, rewards, options and fights on demand."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest

import envs  # noqa: F401
from envs.errors import SparringError
from envs.slay import decode_action, decode_observation
from envs.slay.fights import read_fight

ENV = "slay/Combat-v2"
END_TURN = 80


def heuristic(env):
    return int(env.batch.agent_actions("heuristic")[0, 0, 0])


def finish(env, choose=heuristic):
    """The last step of the fight, and the sum of each reward term."""
    totals = {}
    while True:
        step = env.step(choose(env))
        for term, value in step[4]["reward_terms"].items():
            totals[term] = totals.get(term, 0) + value
        if step[2] or step[3]:
            return step, totals


def start(seed=0, **fight):
    env = gym.make(ENV)
    observation, _ = env.reset(seed=seed, options={"encounter": "Cultist", **fight})
    return env, observation


def named_actions(env, observation):
    return {decode_action(a, observation): a for a in np.flatnonzero(env.action_masks())}


def test_the_packed_form_has_the_promised_sizes():
    batch = gym.make(ENV).batch
    assert batch.spec.action_space.n == 81 + 64 + 1024
    assert batch.spec.action_dtype == np.uint16
    assert batch.buffers.masks.shape[-1] == 147
    assert batch.spec.observation_space.shape == (1864,)
    assert batch.spec.observation_space.dtype == np.int16


def test_a_win_moves_the_same_run_on_and_a_death_starts_another():
    env = gym.make(ENV)
    env.reset(seed=4)
    (_, _, terminated, _, won), _ = finish(env)
    assert terminated and (won["outcome"], won["game_over"], won["floor"]) == (1, False, 1)
    _, second = env.reset()
    assert second["floor"] > 1 and second["fights_won"] == 1

    (_, _, terminated, _, lost), _ = finish(env, lambda env: np.flatnonzero(env.action_masks())[-1])
    assert terminated and (lost["outcome"], lost["game_over"], lost["hp"]) == (-1, True, 0)
    assert lost["encounter"] == second["encounter"]
    _, fresh = env.reset()
    assert (fresh["floor"], fresh["fights_won"]) == (1, 0)


def test_a_run_is_won_at_its_final_acts_boss_and_scores_one_floor_more():
    env = gym.make(ENV, final_act=1)
    endings = []
    for seed in range(5):
        env.reset(seed=seed)
        while not (info := finish(env)[0][4])["game_over"]:
            env.reset()
        endings.append((info["outcome"], info["floor"], info["score"]))
    assert (1, 16, 17) in endings
    assert all(score == floor for outcome, floor, score in endings if outcome < 0)


def test_each_run_draws_its_ascension_from_a_list():
    _, info = gym.make_vec(ENV, 64, ascension=[0, 7, 20]).reset(seed=0)
    assert set(info["ascension"]) == {0, 7, 20}


def test_a_game_seed_is_read_in_any_case_and_outranks_the_resets():
    # In base 35, ZA is 34 * 35 + 10.
    plain, _ = gym.make(ENV).reset(seed=1200)
    assert np.array_equal(gym.make(ENV, game_seed="za").reset(seed=5)[0], plain)
    assert np.array_equal(gym.make(ENV).reset(options={"game_seed": "ZA"})[0], plain)


def test_the_terms_add_up_to_what_the_fight_cost():
    env, observation = start(deck={"Strike": 2}, hp=50, potions=["Fire Potion", "Block Potion"])
    _, reward, _, _, info = env.step(named_actions(env, observation)["discard Block Potion"])
    assert info["reward_terms"]["potions"] == -1 and reward < 0
    (_, _, _, _, info), totals = finish(env, lambda env: np.flatnonzero(env.action_masks())[0])
    assert (totals["win"], totals["death"], totals["damage"]) == (1, 0, pytest.approx(1))
    assert totals["hp"] == info["hp"] - 50 < 0


def test_the_reward_takes_weights_or_a_function():
    def total(reward):
        env = gym.make(ENV, reward=reward, fight={"encounter": "Cultist", "hp": 10})
        env.reset(seed=0)
        return sum(env.step(END_TURN)[1] for _ in range(3))

    # A Cultist chants, then hits for 6 and for 9.
    assert total({"hp": 2, "death": -100}) == pytest.approx(-120)
    assert total(lambda terms: -7 if terms["death"] else 1) == -5


def test_an_endless_combo_ends_in_truncation():
    fight = {"encounter": "Cultist", "deck": {"Finesse": 2}}
    env = gym.make(ENV, fight=fight)
    env.reset(seed=0)
    endings = [env.step(0)[2:4] for _ in range(1000)]
    assert endings == [(False, False)] * 999 + [(False, True)]
    assert env.action_masks().any()


def test_a_fight_won_by_a_relic_alone_still_takes_one_step():
    env, _ = start(relics={"Neow's Lament": 3, "Mercury Hourglass": 0})
    assert np.flatnonzero(env.action_masks()).tolist() == [END_TURN]
    _, _, terminated, _, info = env.step(END_TURN)
    assert terminated and info["outcome"] == info["reward_terms"]["win"] == 1


def test_a_fight_on_demand_takes_the_names_that_players_use():
    _, observation = start(
        encounter="gremlin nob",
        deck=["Bash+", "bash+1", "Strike_R", "searing blow+3", "ascenders bane"],
        relics={"pen nib": 7, "Paper Phrog": None},
        potions=["gamblers brew"],
        hp=33,
    )
    seen = decode_observation(observation)
    hand = sorted((card["card"], card["upgrades"]) for card in seen["hand"])
    assert hand == [
        ("Ascender's Bane", 0),
        ("Bash", 1),
        ("Bash", 1),
        ("Searing Blow", 3),
        ("Strike", 0),
    ]
    assert seen["relics"] == {"Pen Nib": 7, "Paper Phrog": 0}
    assert seen["potions"] == ["Gambler's Brew", None, None]
    assert (seen["hp"], seen["max_hp"], seen["encounter"]) == (33, 80, "Gremlin Nob")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encounter": "Gremlin Knob"}, "Did you mean 'Gremlin Nob'"),
        ({"encounter": "Cultist", "deck": ["Bsh+"]}, "Did you mean 'Bash'"),
        ({"encounter": "Cultist", "deck": ["Bash+2"]}, "from 0 to 1"),
        ({"encounter": "Cultist", "deck": 5}, "a list of names"),
        ({"encounter": "Cultist", "deck": {"Bash": 150, "Strike": 150}}, "at most 192"),
        ({"encounter": "Cultist", "relics": ["Pen Nip"]}, "Did you mean 'Pen Nib'"),
        ({"encounter": "Cultist", "potions": [3]}, "Unknown potion 3"),
        ({"encounter": "Cultist", "hp": 90, "max_hp": 80}, "hp is 90"),
        ({"deck": ["Bash"]}, "no encounter"),
        ({"encountre": "Cultist"}, "Did you mean 'encounter'"),
        ({"ascension": 21}, "from 0 to 20"),
        ({"ascension": [0, -1]}, "from 0 to 20"),
        ({"ascension": []}, "list of ascensions"),
        ({"ascension": True}, "from 0 to 20"),
        ({"final_act": 5}, "from 1 to 4"),
        ({"game_seed": "no spaces!"}, "not a seed"),
    ],
)
def test_a_bad_option_is_named_and_changes_nothing(options, message):
    env = gym.make(ENV)
    env.reset(seed=1)
    before = env.render()
    with pytest.raises(SparringError, match=message):
        env.reset(options=options)
    assert env.render() == before


@pytest.mark.parametrize(
    ("reward", "message"),
    [({"hpp": 1}, "Did you mean 'hp'"), ({"hp": float("nan")}, "finite"), (3, "weights by term")],
)
def test_a_bad_reward_is_refused(reward, message):
    with pytest.raises(SparringError, match=message):
        gym.make(ENV, reward=reward)


def test_the_text_shows_the_fight_and_then_its_end():
    env, _ = start(deck=["Bash+"], potions=["Fire Potion"])
    assert all(part in env.render() for part in ("Cultist", "80/80 HP", "Bash+ (2)", "Fire Potion"))
    finish(env, lambda env: END_TURN)
    assert "You died." in env.render()


def test_a_game_that_resets_options_started_says_why_it_cannot_be_pickled():
    venv = gym.make_vec(ENV, 2)
    venv.reset(options={"encounter": "Cultist"})
    with pytest.raises(SparringError, match="give those options when the env is made"):
        pickle.dumps(venv)
    venv.reset(seed=0)
    assert copy.deepcopy(venv).render() == venv.render()


@pytest.mark.parametrize("card", ["Bash\N{FULLWIDTH PLUS SIGN}", "Bash (+)", "+Bash", "bash + 1 "])
def test_an_upgrade_is_kept_however_it_is_typed(card):
    (held,) = decode_observation(start(deck=[card])[1])["hand"]
    assert (held["card"], held["upgrades"]) == ("Bash", 1)


@pytest.mark.parametrize("card", ["Bash++", "+Bash+", "Ba+sh", "Bash*", "Bash\N{HEAVY PLUS SIGN}"])
def test_a_mark_that_cannot_be_read_is_not_dropped(card):
    with pytest.raises(SparringError, match="Bash"):
        start(deck=[card])


def test_part_of_a_name_gets_the_whole_name():
    assert read_fight({"encounter": "Nob"})[0]["encounter"] == "Gremlin Nob"


def test_a_fights_table_takes_what_a_fight_file_does():
    fight = {"encounter": "Gremlin Nob", "ascension": 18, "game_seed": "1E5"}
    as_option, info = gym.make(ENV, fight=fight).reset(seed=0)
    assert info["ascension"] == 18
    for options in (fight, {"fight": fight}):
        assert np.array_equal(gym.make(ENV).reset(seed=1, options=options)[0], as_option)


@pytest.mark.parametrize(("encounter", "heart_wins"), [("The Heart", 1), ("Cultist", 0)])
def test_only_killing_the_heart_is_a_heart_win(encounter, heart_wins):
    env, _ = start(encounter=encounter, deck={"Bludgeon": 5}, hp=30_000)
    (*_, info), _ = finish(env, lambda env: np.flatnonzero(env.action_masks())[0])
    assert (info["outcome"], info["heart_wins"]) == (1, heart_wins)
