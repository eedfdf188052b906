"""The search, and `fork`, on users' own envs."""

import copy
import random
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from pettingzoo.classic.connect_four import connect_four
from pettingzoo.classic.tictactoe import tictactoe

from envs.adapters import walks
from envs.errors import SparringError
from envs.search import Search, Settings, settings_for
from envs.sources import open_all_seats
from envs.views.single import SingleEnv
from evaluation import load_agent
from evaluation.arena import play
from tests.envs.adapters.secrets_and_luck import (
    Bet,
    Cards,
    CupInAnArgument,
    CupInASpace,
    CupOnTheClass,
    Drift,
    FairCup,
    ForgetfulNim,
    ForgottenCup,
    FreshNim,
    GlobalCup,
    HiddenCoin,
    LateCup,
    LateWager,
    Ledge,
    LockedBet,
    Slope,
    TossedBefore,
    TwoDice,
)
from tests.envs.toys import Nim, Pennies, everywhere, perfect_nim, seeds_from


def started(source, slots=1, moves=(), workers=0, seed=0, **options):
    batch = open_all_seats(source, slots, options, workers=workers)
    batch.reset(seeds=seeds_from(seed, slots))
    for move in moves:
        batch.step(everywhere(batch, move))
    return batch


def search(batch, simulations=60, value=0, **settings):
    def evaluate(observations, masks):
        return np.zeros((len(masks), batch.spec.mask_bits)), np.full(len(masks), value)

    settings = Settings(simulations, **{"spread": 2, **batch.search_settings, **settings})
    return Search(batch, settings).run(*batch.buffers.acting.nonzero(), evaluate)


@pytest.mark.parametrize(
    ("build", "moves", "best"),
    [
        (tictactoe.env, (0, 3, 1, 4), 2),
        (tictactoe.env, (0, 4, 1), 2),
        (connect_four.env, (3, 0, 3, 0, 3), 3),
    ],
    ids=["wins", "blocks", "blocks in an EzPickle env"],
)
def test_it_finds_the_one_good_move_of_pettingzoos_board_games(build, moves, best):
    assert search(started(build, moves=moves), 120).actions.item() == best


def test_it_proves_that_only_the_centre_answers_a_corner():
    assert search(started(tictactoe.env, moves=[0]), 4000).actions.item() == 4


@pytest.mark.parametrize("build", [Nim, FreshNim, ForgetfulNim])
def test_it_wins_nim_whatever_the_envs_own_pickle_does(build):
    results = play("search+budget=100", build, 2, opponent=perfect_nim, options={"sticks": 7})
    # Whoever starts wins, and the seats rotate.
    assert results.outcomes.tolist() == [1, -1]


@pytest.mark.parametrize(
    "build",
    [
        *(partial(Bet, source) for source in ("own", "closure", "space", "global", "seed")),
        *(partial(LockedBet, source) for source in ("own", "closure")),
    ],
    ids=lambda build: f"{build.func.__name__} {build.args[0]}",
)
def test_it_cannot_foretell_a_coin_wherever_the_generator_is(build):
    batch, before = started(build, 4, moves=[Bet.SURE] * 2), np.random.get_state()[1:3]
    found = search(batch, 300)
    assert found.actions.ravel().tolist() == [Bet.SURE] * 4
    assert (found.move_values == found.move_values[0]).all()
    np.testing.assert_equal(np.random.get_state()[1:3], before)


def test_a_search_leaves_the_true_games_luck_as_it_was():
    searched, untouched = started(Bet, 8), started(Bet, 8)
    for _ in range(3):
        search(searched, 8)
        for batch in (searched, untouched):
            batch.step(everywhere(batch, 0))
        assert (searched.buffers.rewards == untouched.buffers.rewards).all()


@pytest.mark.parametrize("build", [FairCup, GlobalCup, Cards])
def test_an_envs_resampler_hides_its_secret(build):
    before = random.getstate()
    assert set(search(started(build, 4), 200).actions.ravel().tolist()) == {2}
    assert random.getstate() == before


def test_blackjacks_hole_card_and_deck_do_not_change_the_search():
    batch, found = started("Blackjack-v1"), []
    env = batch.first_env.unwrapped
    for hole in (1, 6, 10):
        env.dealer[1], env.np_random = hole, np.random.default_rng(hole)
        found.append(search(batch).move_values)
    assert found[0].any() and (found[0] == found).all()


@pytest.mark.parametrize("source", ["own", "global"])
@pytest.mark.parametrize("heads", [0, 1])
def test_chance_that_random_play_never_reaches_is_not_taken_for_a_proof(heads, source):
    batch = open_all_seats(partial(LateWager, heads, source), 1)
    batch.reset(seeds=seeds_from(0, 1))
    for _ in range(6):
        batch.step(everywhere(batch, 5))
    found = search(batch, 300)
    assert found.actions.item() == 0 and found.move_values[0, 1] == pytest.approx(0.5, abs=0.35)


@pytest.mark.parametrize("has_policy", [True, False])
def test_with_enough_budget_it_finds_the_optimum_of_a_slippery_walk(has_policy):
    cells, values = np.arange(Slope.CELLS), np.zeros(Slope.CELLS)
    for _ in range(Slope.MOVES):
        after = (values + Slope.PAID)[np.clip([cells - 1, cells + 1], 0, cells[-1])]
        exact = (1 - Slope.SLIP) * after + Slope.SLIP * after[::-1]
        values = exact.max(axis=0)

    def wrong(observations, masks):
        return np.tile([2, 0], (len(masks), 1)), np.zeros(len(masks))

    batch = started(Slope, 2, seed=2)
    settings = settings_for(None, batch, has_policy, simulations=600, even_share=0.25)
    found = Search(batch, settings).run([0, 1], [0, 0], wrong if has_policy else None)
    assert found.actions.ravel().tolist() == exact.argmax(axis=0)[2:4].tolist() == [1, 1]
    assert found.values == pytest.approx(values[2:4], rel=0.3)


def test_a_game_of_chance_that_hides_nothing_keeps_its_tree():
    batch = started(Slope)
    tree = Search(batch, Settings(100, keep=True))
    batch.step(everywhere(batch, tree.run([0], [0]).actions.item()))
    assert tree.run([0], [0]).visits.sum() > 105


def test_a_seat_that_leaves_a_long_game_is_paid_no_more():
    found = search(started(Ledge), 20, value=0.5)
    assert found.move_values[0, 0] == -1 and found.actions[0].item() == 1


def test_a_pettingzoo_games_time_limit_is_valued_by_the_critic_as_in_training():
    assert search(started(Ledge, steps=1), 20, value=0.5).move_values[0].tolist() == [-1, 0.5]


def test_copies_have_global_generators_of_their_own():
    def coins(env, action):
        return [np.ravel(env.step(action)[1]).tolist() for _ in range(3)]

    for seed in range(4):
        env = SingleEnv(partial(Bet, "global"))
        env.reset(seed=0)
        np.random.seed(seed)
        assert coins(env.fork(2, seed=1), [0] * 2) == [
            c[:2] for c in coins(env.fork(5, seed=1), [0] * 5)
        ]
        assert coins(env.fork(2, resample=False), [0] * 2) == [c * 2 for c in coins(env, 0)]


def test_a_fork_of_a_large_env_is_refused_by_its_memory():
    def build():
        (env := Bet()).ballast = np.zeros(1 << 17, np.uint8)
        return env

    env = SingleEnv(build)
    env.reset(seed=0)
    with pytest.raises(SparringError, match=r"would take 7\.\d GB.*Make up to 30,"):
        env.fork(60_000, resample=False)


def test_copies_of_a_frozen_lake_slip_as_its_rules_say():
    env = SingleEnv("FrozenLake-v1")
    env.reset(seed=0)
    # Down from the corner is down, right, or left into the wall, a third of the time each.
    cells = env.fork(300, seed=0).step(np.ones(300, int))[0].argmax(axis=1)
    assert all(70 < np.count_nonzero(cells == cell) < 130 for cell in (0, 1, 4))
    exact = env.fork(5, resample=False).step(np.ones(5, int))[0]
    assert (exact == env.step(1)[0]).all()


def test_copies_keep_a_users_wrappers_and_time_limit():
    def build():
        env = gym.make("CartPole-v1", max_episode_steps=3)
        return gym.wrappers.TransformReward(env, lambda reward: 5 * reward)

    env = SingleEnv(build)
    env.reset(seed=0)
    env.step(0)
    fork, twin = env.fork(2), copy.deepcopy(env)
    for is_last in (False, True):
        _, rewards, _, truncated, _ = fork.step([1, 0])
        assert rewards.tolist() == [5, 5] and truncated.tolist() == [is_last] * 2
        np.testing.assert_equal(twin.step(1), env.step(1))


def test_one_of_our_envs_under_a_users_wrapper_is_resampled():
    env = SingleEnv(lambda: gym.wrappers.TransformReward(gym.make("slay/Combat-v2"), abs))
    env.reset(seed=0)
    end_turn = np.flatnonzero(env.action_masks())[-1]
    assert len(np.unique(env.fork(8, seed=0).step([end_turn] * 8)[0], axis=0)) > 2


def cart_under(wrapper, *arguments):
    return lambda: wrapper(gym.make("CartPole-v1"), *arguments)


@pytest.mark.parametrize(
    "build", [Drift, Pennies, TwoDice, cart_under(gym.wrappers.FrameStackObservation, 2)]
)
def test_an_env_that_shows_all_needs_no_declaration(build):
    started(build).check_resampling()


@pytest.mark.parametrize(
    ("build", "options", "cause"),
    [
        (TossedBefore, {}, "attribute cup differed.*resample_hidden.*perfect_information=true"),
        (CupOnTheClass, {}, "after a reset, two games that look alike to a seat went on"),
        (cart_under(gym.wrappers.NormalizeObservation), {}, "not clear that a seat sees all"),
        (CupInAnArgument, {}, "attribute coin differed"),
        (CupInASpace, {}, "after a reset, two games that look alike to a seat went on"),
        (ForgottenCup, {}, "differ in second_cup and go on differently, but no resample_hidden"),
        ("FrozenLake-v1", {"map_name": None}, "attribute desc differed"),
        (HiddenCoin, {}, "after another seat's move, its attribute coin"),
        (Drift, {"blind": True}, "not clear that a seat sees all"),
        (TossedBefore, {"perfect_information": True}, "declares perfect_information, but"),
        (HiddenCoin, {"perfect_information": True}, "declares perfect_information, but"),
        (LockedBet, {"source": "global"}, "LockedBet does not repeat"),
        (Bet, {"source": "system"}, "Bet does not repeat"),
        (Bet, {"perfect_information": "yes"}, "Use true or false"),
    ],
)
def test_an_env_that_cannot_be_searched_fairly_is_refused_before_any_game(build, options, cause):
    with pytest.raises(SparringError, match=cause):
        play("search", build, 1, options=options)


def test_a_declaration_allows_what_cannot_be_told():
    started(Drift, blind=True, perfect_information=True).check_resampling()


def test_a_secret_that_random_play_never_reaches_is_still_found():
    batch = started(LateCup)
    batch.check_resampling()
    for _ in range(30):
        batch.step(everywhere(batch, 1))
    with pytest.raises(SparringError, match="attribute cup"):
        search(batch)


def test_a_replay_that_goes_wrong_later_is_named():
    batch = started(LockedBet, moves=[0])
    batch.check_resampling()
    batch.first_env.round = 0
    batch.step(everywhere(batch, 0))
    with pytest.raises(SparringError, match="LockedBet does not repeat"):
        search(batch)


def test_workers_games_are_searched_as_this_processs_are():
    with started(Bet, 2, workers=1, moves=[0]) as far:
        assert (search(far).move_values == search(started(Bet, 2, moves=[0])).move_values).all()


def test_a_bot_searches_the_env_that_its_user_steps():
    env = tictactoe.env()
    env.reset()
    bot = load_agent("search+budget=200", env=env)
    for move in (0, 4, 1):
        env.step(move)
    assert bot(env.last()[0]) == 2 and env.unwrapped.board.squares.count(0) == 6


def test_the_positions_that_are_kept_stay_within_their_limit(monkeypatch):
    expected = search(started(tictactoe.env), 150)
    monkeypatch.setattr(walks, "MAX_KEPT_BYTES", 20 * walks.NODE_BYTES)
    batch = started(tictactoe.env)
    assert (search(batch, 150).visits == expected.visits).all()
    assert len(batch.simulator(0).rules.nodes) <= 20
