"""The wide layout, and policies that play in the layout that they were not trained on."""

import math
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

from envs.errors import SparringError
from envs.orbit import ENV_IDS, SHORTLIST_IDS, decode_observation, order, parallel_env
from envs.orbit.deployed.observations import GARRISON, OWNER
from envs.orbit.game import Game
from envs.orbit.schema import ORDERS, PLANETS, native
from envs.registry import make_batch
from envs.seeds import SeedRange, draw_seeds
from envs.spec import unpack_masks
from evaluation import load_agent
from evaluation.arena import Arena, play

DUEL, DUEL_V0 = ENV_IDS[2], SHORTLIST_IDS[2]
ANGLES = 360


def position(seed, turns, env_id=DUEL):
    """Seat 0 has had the board to itself. Its rows are Kaggle's ids."""
    batch = make_batch(env_id, 1)
    batch.reset(seeds=np.array([seed], np.uint64))
    for _ in range(turns):
        batch.step(batch.agent_actions("heuristic") * np.array([1, 0], np.uint16)[:, None])
    return batch


def legal(batch):
    return unpack_masks(batch.buffers.masks[0, 0], PLANETS * ORDERS).reshape(PLANETS, ORDERS)


def landings(game):
    played = (game.step([[], []]).landings for _ in range(native.HORIZON - 1) if not game.over)
    return [landing for turn in played for landing in turn]


@pytest.mark.parametrize(("seed", "turns"), [(0, 0), (1, 25), (2, 60)])
def test_the_whole_garrison_may_go_wherever_the_rules_would_fly_it(seed, turns):
    batch, offered = position(seed, turns), []
    for source, planet in enumerate(batch.game(0).observation()["planets"]):
        if planet[OWNER] != 0 or not (ships := planet[GARRISON]):
            continue
        seen = batch.game(0).observation() | {"fleets": []}
        seen["planets"][source][GARRISON] = ships * ANGLES
        seen["planets"][-1][OWNER], seen["planets"][-1][GARRISON] = 1, 10**7
        game = Game.from_observation(seen, 2)
        game.step([[[source, math.tau * at / ANGLES, ships] for at in range(ANGLES)], []])
        hits = Counter(landing.place for landing in landings(game))
        # A planet that only a degree or two reaches is nearly hidden.
        reached = [at for at, count in hits.items() if at >= 0 and at != source and count > 2]
        offered += [legal(batch)[source, order(target)] for target in reached]
    assert len(offered) > 3 and np.mean(offered) >= 0.95


def test_a_launch_that_the_list_has_no_room_for_is_legal_and_lands_too():
    batch = position(1, 0)
    while legal(batch).sum() < PLANETS + native.MAX_CHOICES + 30 or batch.game(0).state.step < 50:
        if batch.buffers.ended[0]:
            batch.reset()
        batch.step(batch.agent_actions("heuristic"))
    state, unlisted = batch.get_state(), legal(batch).copy()
    seen = decode_observation(batch.buffers.observations["observation"][0, 0])
    assert unlisted[seen["choices"]["source"], seen["choices"]["order"]].all()
    unlisted[seen["choices"]["source"], seen["choices"]["order"]] = unlisted[:, 0] = False
    assert unlisted.sum() > 20
    for source, value in np.argwhere(unlisted)[:: unlisted.sum() // 6].tolist():
        batch.set_state(state)
        fleet = batch.game(0).observation()["next_fleet_id"]
        actions = np.zeros((1, 2, PLANETS), np.int64)
        actions[0, 0, source] = value
        target, ships = (value - 1) // 4, seen["planets"]["garrison"][source]
        assert batch.action_name(0, 0, actions[0, 0]) == f"Send {ships} from #{source} to #{target}"
        batch.step(actions)
        assert (fleet, 0, ships, target) in landings(batch.game(0))


@pytest.mark.parametrize("turns", [10, 40, 60])
def test_the_wide_layout_has_every_action_of_the_shortlist(turns):
    wide, shortlist = (legal(position(0, turns, env_id)) for env_id in (DUEL, DUEL_V0))
    assert (wide >= shortlist).all() and wide.sum() > shortlist.sum()


@pytest.mark.parametrize("search", ["", "search+budget=2+depth=2+policy="])
def test_policies_of_two_layouts_play_the_same_games_in_either_env(search):
    wide = load_agent(search + str(load_agent("pretrained", env=DUEL).path), env=DUEL)
    shortlist = load_agent(search + "pretrained_v0", env=DUEL_V0)
    options = {"max_turns": 25 if search else 60}
    first, second = (
        play(wide, env_id, 2, opponent=shortlist, options=options) for env_id in (DUEL, DUEL_V0)
    )
    assert first.stats[:, 2].min() > 2 and np.array_equal(first.stats, second.stats)
    assert np.array_equal(first.outcomes, second.outcomes)


def test_a_policy_is_called_in_an_env_of_the_other_layout_as_in_its_own():
    def game(env_id):
        env = gym.make(env_id, opponent="greedy", strict=True)
        bot, (observation, _) = load_agent("pretrained_v0", env=env), env.reset(seed=3)
        for _ in range(40):
            observation, *_ = env.step(bot(observation))
        return env.unwrapped.batch.inner.game(0).observation()

    assert game(DUEL) == game(DUEL_V0)


def test_pettingzoo_has_either_layout():
    for version, ids in enumerate((SHORTLIST_IDS, ENV_IDS)):
        assert parallel_env(4, version=version).batch.spec.shape == make_batch(ids[4], 1).spec.shape
    with pytest.raises(SparringError, match="version is 2"):
        parallel_env(version=2)


@pytest.mark.parametrize("seed_range", list(SeedRange))
def test_frame_skip_plays_turns_with_no_launches_in_training_games_alone(seed_range):
    skipping, plain = make_batch(DUEL, 1, frame_skip=3), make_batch(DUEL, 1)
    for batch in (skipping, plain):
        batch.reset(seeds=draw_seeds(seed_range, 0, 1))
    for _ in range(20):
        actions = skipping.agent_actions("heuristic")
        skipping.step(actions)
        for turn in range(3 if seed_range == SeedRange.TRAINING else 1):
            plain.step(actions * (turn == 0))
    assert skipping.game(0).observation() == plain.game(0).observation()
    with pytest.raises(SparringError, match="frame_skip is 0"):
        make_batch(DUEL, 1, frame_skip=0)


def test_with_pretrained_in_all_four_seats_everybody_expands():
    batch = make_batch(ENV_IDS[4], 16)
    arena = Arena(batch, [load_agent("pretrained", env=ENV_IDS[4])] * 4)
    arena.start(range(batch.slots))
    for _ in range(35):
        arena.step()
    for slot in range(batch.slots):
        owners = Counter(planet[OWNER] for planet in batch.game(slot).observation()["planets"])
        assert min(owners[seat] for seat in range(4)) > 1, slot
