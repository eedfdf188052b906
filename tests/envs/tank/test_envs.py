import gymnasium as gym
import numpy as np
import pytest
from _sparring_native import tank as native
from hypothesis import given
from hypothesis import strategies as st

import envs.tank
from envs.errors import SparringError
from envs.masks import FIRST_HAND_OVER
from envs.registry import make_batch
from envs.tank.schema import FEATURES, SAMPLE_BOTS
from evaluation.arena import play
from harnesses.tank.rows import BOT, named, read_setup

DUEL, MELEE = "tank/Duel-v0", "tank/Melee-v0"
TOWARD, LEFT, STOP, HEAD_ON, LINEAR, CIRCULAR, HOLD, FULL_POWER = 0, 2, 8, 0, 1, 2, 0, 4


def started(env_id, seed, **options):
    batch = make_batch(env_id, 1, **options)
    batch.reset(seeds=np.array([seed], np.uint64))
    return batch


def bots_of(batch):
    return [named(BOT, row) for row in batch._core.position(0)[0]]


def seen_by(batch, seat):
    return envs.tank.decode_observation(batch.buffers.observations["observation"][0, seat])


@given(st.integers(0, 2**62), st.sampled_from([2, 4, 10]), st.integers(1, 6))
def test_firing_is_masked_just_while_the_gun_is_hot_or_the_energy_short(seed, players, turns):
    batch = started(MELEE, seed, players=players, turns_per_step=turns, gun_cooling=0.5)
    for _ in range(25):
        if batch.buffers.ended[0]:
            break
        masks = np.unpackbits(batch.buffers.masks[0], axis=1, bitorder="little")
        assert np.abs(batch.buffers.observations["observation"]).max() <= 1
        for seat, bot in enumerate(bots_of(batch)):
            assert batch.buffers.acting[0, seat] == (bot["energy"] >= 0)
            can_fire = [bot["gunHeat"] == 0 and bot["energy"] > power for power in (0.5, 1, 2, 3)]
            assert masks[seat, 14:18].tolist() == can_fire
        batch.step(batch.agent_actions("random"))


def test_a_seat_knows_nothing_of_an_enemy_that_it_has_not_scanned():
    views = []
    for other_move in (STOP, LEFT):
        # With seed 3, the radar takes a few turns to come round.
        batch, seen = started(DUEL, 3, turns_per_step=1), []
        while not seen_by(batch, 0)["target.known"]:
            seen.append(seen_by(batch, 0))
            batch.step([[[STOP, HEAD_ON, HOLD], [other_move, HEAD_ON, HOLD]]])
        views.append((seen, seen_by(batch, 0)))
    assert len(views[0][0]) > 2 and views[0][0] == views[1][0] and views[0][1] != views[1][1]


def test_the_radar_stays_locked_and_the_features_describe_the_target():
    batch = started(DUEL, 1)
    for step in range(60):
        batch.step([[[LEFT, HEAD_ON, HOLD], [FIRST_HAND_OVER + SAMPLE_BOTS.index("crazy"), 0, 0]]])
        (us, them), seen = bots_of(batch), seen_by(batch, 0)
        if step > 2:
            distance = np.hypot(us["x"] - them["x"], us["y"] - them["y"])
            assert seen["target.age"] == 0
            assert seen["target.distance"] == pytest.approx(distance / 1000)
            assert seen["target.speed"] == pytest.approx(abs(them["speed"]) / 8)


def test_an_enemys_shot_shows_as_a_threat_until_it_arrives():
    batch, idle = started(DUEL, 1), [STOP, HEAD_ON, HOLD]
    for _ in range(10):
        batch.step([[idle, idle]])
    assert seen_by(batch, 0)["threat1.urgency"] == 0
    batch.step([[idle, [STOP, HEAD_ON, FULL_POWER]]])
    seen = seen_by(batch, 0)
    assert (seen["threat1.power"], seen["threat1.in_line"]) == pytest.approx((1, 1))
    while not batch.buffers.reward_terms[0, 0].any():
        assert seen_by(batch, 0)["threat1.urgency"] > 0
        batch.step([[idle, idle]])
    assert batch.buffers.reward_terms[0].tolist() == [[0, 0, 0, 16, 0], [0, 0, 16, 0, 0]]


@pytest.mark.parametrize(("opponent", "aim"), [("walls", LINEAR), ("spin", CIRCULAR)])
def test_the_aim_that_fits_a_motion_hits_it_more_than_head_on(opponent, aim):
    def damage_for_power(aim):
        venv = gym.make_vec(DUEL, 32, opponent=opponent)
        venv.reset(seed=0)
        dealt = fired = 0
        for _ in range(80):
            power = np.where(venv.action_masks()[:, 15], 2, HOLD)
            terms = venv.step(np.column_stack([[STOP] * 32, [aim] * 32, power]))[4]["reward_terms"]
            dealt, fired = dealt + terms["dealt"].sum(), fired + terms["fired"].sum()
        return dealt / fired

    assert damage_for_power(aim) > 1.5 * damage_for_power(HEAD_ON)


@pytest.mark.parametrize("turns", [1, 4, 7])
def test_sample_bots_play_a_round_as_they_do_turn_by_turn(turns):
    batch, engine = (
        started(DUEL, 5, turns_per_step=turns),
        native.Round(read_setup(800, 600, 0.1, 450), 5),
    )
    samples = [SAMPLE_BOTS.index(name) for name in ("corners", "ramfire")]
    bots = {}
    for bot_id, sample in enumerate(samples, 1):
        engine.add_at_random(False)
        bots[bot_id] = engine.sample_bot(bot_id, sample)
    while not batch.buffers.ended[0]:
        batch.step([[[FIRST_HAND_OVER + sample, 0, 0] for sample in samples]])
    while engine.play_turn() or not engine.over:
        for bot_id, bot in bots.items():
            engine.intend(bot_id, bot.answer(engine, bot_id))
    assert bots_of(batch) == [named(BOT, row) for row in engine.bots()]
    assert batch.buffers.outcomes[0].tolist() == [3 - 2 * engine.rank(each) for each in bots]


def test_a_hand_over_to_no_agent_is_refused():
    unknown = [FIRST_HAND_OVER + started(DUEL, 0).spec.hand_overs, 0, 0]
    with pytest.raises(SparringError, match="out of range"):
        started(DUEL, 0).step([[unknown, unknown]])
    env = gym.make(DUEL)
    env.reset(seed=0)
    with pytest.raises(SparringError, match="outside"):
        env.step(unknown)


def test_two_idle_bots_draw_once_inactivity_has_drained_them():
    batch = started(DUEL, 0, inactivity_turns=20, turns_per_step=100)
    while not batch.buffers.ended[0]:
        batch.step([[[STOP, HEAD_ON, HOLD]] * 2])
    assert batch.buffers.stats[0, 0] == 1021 and batch.buffers.outcomes[0].tolist() == [0, 0]
    assert "Turn 1021" in batch.render(0)


@pytest.mark.parametrize(
    "option",
    [
        {"players": 3},
        {"width": 399},
        {"gun_cooling": "fast"},
        {"turns_per_step": 0},
        {"heigth": 500},
    ],
    ids=str,
)
def test_a_bad_option_is_named(option):
    with pytest.raises(SparringError, match=next(iter(option))):
        envs.tank.parallel_env(**option)


def test_actions_and_features_have_names_that_the_manual_lists(request):
    assert envs.tank.decode_action([LEFT, CIRCULAR, FULL_POWER]) == {
        "move": "left",
        "aim": "circular",
        "power": 3,
    }
    manual = (request.config.rootpath / "docs/reference/tank.md").read_text()
    assert not [name for name in FEATURES if f"`{name.partition('.')[2]}`" not in manual]


@pytest.mark.parametrize("opponent", SAMPLE_BOTS)
def test_the_pretrained_policy_beats_each_sample_bot(opponent):
    assert play("pretrained", DUEL, 50, opponent=opponent).win_rate >= 0.9
