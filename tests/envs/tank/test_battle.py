import gymnasium as gym
import numpy as np
import pytest
from _sparring_native import tank as native
from hypothesis import given, settings
from hypothesis import strategies as st
from pettingzoo.test import parallel_api_test

import envs.tank
from envs.errors import SparringError
from envs.tank.schema import AIM_COLUMNS, BATTLE_FEATURES, BATTLE_SIZE, MOVE_COLUMNS, SAMPLE_BOTS
from evaluation.arena import play
from evaluation.intervals import grouped_rate_interval, wilson_interval
from harnesses.tank.rows import read_setup
from tests.envs.tank.test_envs import bots_of, seen_by, started

BATTLE = "tank/Duel-v1"
MOVES, STOP = native.duel_moves, native.duel_moves.index("stop")
HEAD_ON, FULL_POWER = native.duel_factors.index(0), native.duel_powers.index(3)


def step(batch, *choose):
    """Each function is given its seat's named observation, if that seat acts."""
    acting = batch.buffers.acting[0]
    batch.step(
        [[own(seen_by(batch, at)) if acting[at] else [0] * 3 for at, own in enumerate(choose)]]
    )


def doing(move, power=0):
    return lambda seen: [0, HEAD_ON, power] if "aims" in seen else [move, 0, 0]


def rounds_won(agent, opponent, battles, rounds):
    return play(agent, BATTLE, battles, opponent=opponent, options={"rounds": rounds}).summary()


@pytest.mark.parametrize("opponent", [*SAMPLE_BOTS, "pretrained_v0"])
def test_expert_wins_every_round_against_a_simple_bot(opponent):
    assert rounds_won("expert", opponent, 4, 3)["rounds_won"] == 12


def test_expert_plays_a_single_round_too_but_no_melee():
    assert play("pretrained", "tank/Duel-v0", 10, opponent="expert").win_rate <= 0.2
    with pytest.raises(SparringError, match="expert"):
        gym.make("tank/Melee-v0", opponent="expert")


def test_a_bot_keeps_what_it_learns_until_the_battle_ends():
    """Spin circles, and fires straight at what it sees."""
    env = gym.make(BATTLE, opponent="spin", rounds=3)
    starts = [envs.tank.decode_observation(env.reset(seed=0)[0])]
    for _ in range(3):
        while not env.step(env.batch.agent_actions("expert")[0, 0])[2]:
            pass
        assert "dead" in env.batch.render(0)
        starts.append(envs.tank.decode_observation(env.reset()[0]))
    first, _, last, fresh = starts
    assert first["battle.experience"] == fresh["battle.experience"] == 0 < last["battle.experience"]
    assert last["own_gun.lead"] > 2 * first["own_gun.lead"]
    assert fresh["own_gun.lead"] == first["own_gun.lead"]


@settings(max_examples=10)
@given(st.integers(0, 2**62), st.sampled_from([0, 450]))
def test_every_shot_is_noticed_with_its_power_and_no_move_hits_a_wall(seed, inactivity_turns):
    batch = started(BATTLE, seed, turns_per_step=1, inactivity_turns=inactivity_turns)
    out, fired = batch.buffers, 0
    for _ in range(250):
        batch.step(batch.agent_actions("random"))
        if out.ended[0]:
            break
        seen, power = seen_by(batch, 0), out.reward_terms[0, 1, -1]
        if out.elapsed[0] and power:
            fired += 1
            assert seen["enemy_gun.silence"] == 0
            assert seen["enemy_gun.power"] == pytest.approx(power / 3, abs=1e-4)
        assert fired or seen["wave1.urgency"] == 0
        assert seen["own.just_crashed"] < 1 or seen["target.distance"] < 0.06
    assert fired


@pytest.mark.parametrize("move", ["left opening for 3/6", "right closing for 5/6", "stop"])
def test_a_move_ends_where_the_table_said(move):
    def distance():
        us, them = bots_of(batch)
        return np.hypot(us["x"] - them["x"], us["y"] - them["y"])

    batch, index = started(BATTLE, 1, turns_per_step=100), MOVES.index(move)
    while not (seen := seen_by(batch, 0))["target.known"] or "moves" not in seen:
        step(batch, doing(STOP), doing(STOP))
    wanted = distance() + 200 * seen["moves"]["retreat"][index]
    step(batch, doing(index), doing(STOP))
    while "moves" not in seen_by(batch, 0) or not batch.buffers.acting[0, 0]:
        step(batch, doing(STOP), doing(STOP))
    assert distance() == pytest.approx(wanted, abs=0.01)


def test_a_head_on_shot_endangers_a_bot_that_stays_and_not_one_that_leaves():
    batch = started(BATTLE, 1)
    while not (seen := seen_by(batch, 0))["wave1.urgency"] or "moves" not in seen:
        step(batch, doing(STOP), doing(STOP, FULL_POWER))
    danger = seen["moves"]["head_on"]
    assert danger[STOP] > 0.4 and danger[MOVES.index("left level")] < 0.01
    while not batch.buffers.reward_terms[0, 0].any():
        step(batch, doing(STOP), doing(STOP))
    assert batch.buffers.reward_terms[0].tolist() == [[0, 0, 0, 16, 0], [0, 0, 16, 0, 0]]


def test_a_released_policy_plays_a_battles_first_round_as_it_plays_its_own_env():
    own = play("pretrained", "tank/Duel-v0", 6, opponent="crazy")
    guest = play("pretrained_v0", BATTLE, 6, opponent="crazy", options={"rounds": 1})
    assert guest.stat("turns").tolist() == own.stat("turns").tolist()
    assert guest.outcomes.tolist() == own.outcomes.tolist()


def test_an_evaluation_counts_rounds_and_a_battle_goes_to_the_higher_total():
    results = play("walls", BATTLE, 8, opponent="spin", options={"rounds": 5})
    won, played = results.rounds.T
    assert played.tolist() == [5] * 8 and 0 < results.summary()["rounds_won"] == won.sum() < 40
    assert (results.outcomes[won >= 4] == 1).all() and (results.outcomes[won <= 1] == -1).all()


def test_rounds_that_go_alike_within_a_battle_count_as_about_one():
    alike = grouped_rate_interval(np.array([35, 0] * 50), np.full(100, 35))
    apart = grouped_rate_interval(np.full(100, 10), np.full(100, 20))
    assert alike == pytest.approx(wilson_interval(50, 100), abs=1e-3)
    assert apart == wilson_interval(1000, 2000)


@pytest.mark.parametrize("rounds", [0, 1001, 2.5])
def test_a_bad_number_of_rounds_is_named(rounds):
    with pytest.raises(SparringError, match="rounds"):
        gym.make(BATTLE, rounds=rounds)


NUMBERS = st.floats() | st.floats(0, 800)
BULLETS = st.tuples(st.integers(0, 3), st.integers(1, 2), NUMBERS, NUMBERS, NUMBERS, NUMBERS)
TICKS = st.tuples(
    st.lists(st.tuples(st.just(2), NUMBERS | st.floats(97, 100), *[NUMBERS] * 4), max_size=1),
    st.lists(st.tuples(BULLETS, st.integers(1, 2), NUMBERS, NUMBERS), max_size=1),
    st.lists(st.tuples(BULLETS, BULLETS), max_size=1),
    st.lists(BULLETS, max_size=1),
)


@settings(max_examples=25)
@given(st.lists(TICKS, min_size=4, max_size=8))
def test_a_servers_nonsense_gives_an_observation_within_bounds(ticks):
    seat = native.LiveDuelist(native.Options(read_setup(800, 600, 0.1, 450), 1))
    features = np.empty(BATTLE_SIZE, np.float32)
    for turn, (scans, hits, clashes, shots) in enumerate(ticks, 1):
        seat.see(turn**3, (1, 50, 100, 100, *[0] * 9), 1, scans, hits, clashes, [], False, shots)
        while seat.due():
            seat.observe(features)
            assert np.abs(features).max() <= 1
            seat.order([0, 0, 0])
        seat.intent()


def test_actions_and_features_have_names_that_the_manual_lists(request):
    env = gym.make(BATTLE)
    observation, _ = env.reset(seed=0)
    assert envs.tank.decode_action([STOP, 0, 0], observation) == {"move": "stop"}
    while "aims" not in envs.tank.decode_observation(observation):
        observation, *_ = env.step([STOP, 0, 0])
    assert envs.tank.decode_action([0, 42, FULL_POWER], observation) == {"aim": 1, "power": 3}
    manual = (request.config.rootpath / "docs/reference/tank.md").read_text()
    names = [name.rpartition(".")[2] for name in (*BATTLE_FEATURES, *MOVE_COLUMNS, *AIM_COLUMNS)]
    assert not [name for name in names if f"`{name}`" not in manual]


@pytest.mark.parametrize("opponent", ["expert", "pretrained_v0", "ramfire"])
def test_the_pretrained_policy_wins_most_rounds(opponent):
    assert rounds_won("pretrained", opponent, 6, 2)["round_win_rate"] > 0.5


def test_a_battle_is_a_pettingzoo_env_too():
    env = envs.tank.parallel_env(version=1, rounds=2)
    assert env.observation_space("player_0")["observation"].shape == (BATTLE_SIZE,)
    parallel_api_test(env, num_cycles=20)
    with pytest.raises(SparringError, match="leave out version"):
        envs.tank.parallel_env(players=4, version=1)
