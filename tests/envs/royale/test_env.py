import json
import pickle
import subprocess
import sys
from functools import cache
from itertools import count, islice

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pettingzoo.test import parallel_api_test, parallel_seed_test

import envs.royale
from envs.errors import SparringError
from envs.registry import make_batch
from envs.royale import ENV_ID, WAIT, benchmark, decode_observation, encode_action, engine
from envs.royale.cards import cards, find_card
from envs.royale.decks import STARTER, deck_sources
from envs.sources import open_batch
from evaluation.arena import play
from tests.conftest import ROOT
from tests.envs.royale.engines import HOG, staged


def decks_of(batch, seed):
    batch.reset(seeds=np.array([seed]))
    players = json.loads(batch.engine_in(0).state_json())["players"]
    return [frozenset(cards()[card].name for card in player["deck"]) for player in players]


def test_it_passes_pettingzoos_api_and_seed_tests():
    parallel_api_test(envs.royale.parallel_env(decision_ms=3000), num_cycles=150)
    parallel_api_test(
        envs.royale.parallel_env(version=1, deck="random", skip_forced=True), num_cycles=30
    )
    parallel_seed_test(envs.royale.parallel_env, num_cycles=30)


@pytest.mark.parametrize("skip_forced", [False, True])
def test_a_battle_is_the_bare_engines(skip_forced):
    batch, bare = make_batch(ENV_ID, 1, skip_forced=skip_forced), engine.battle_maker()()
    batch.reset(seeds=np.array([7]))
    deck = [find_card(name).id for name in STARTER]
    bare.reset(7, [deck, deck], 1, 0, None, None, [])
    bare.step([], int(batch.buffers.stats[0, 0] * 20))
    terms = np.zeros_like(batch.buffers.reward_terms[0])
    princess = json.loads(bare.state_json())["players"][0]["tower_hp"][1]
    while not batch.buffers.ended[0]:
        actions = np.stack([batch.agent_actions(name)[0] for name in ("heuristic", "random")])
        actions = actions[[0, 1], [0, 1]]
        batch.step(actions[None])
        plays = [benchmark.command(seat, action) for seat, (action,) in enumerate(actions)]
        bare.step([each for each in plays if each], 10 * int(batch.buffers.elapsed[0]))
        terms += batch.buffers.reward_terms[0]
    assert bare.state_hash() == batch.engine_in(0).state_hash()
    state = json.loads(bare.state_json())
    blue, red = state["players"]
    assert state["winner"] == 0 and batch.buffers.outcomes.tolist() == [[1, -1]]
    king = blue["tower_max_hp"][0]
    dealt, taken = (
        (king + 2 * princess - sum(each["tower_hp"])) / princess for each in (red, blue)
    )
    crowns = blue["crowns"] - red["crowns"]
    wanted = [[1, 0, crowns, dealt, taken, 0], [0, 1, -crowns, taken, dealt, 0]]
    np.testing.assert_allclose(terms, wanted, atol=1e-3)


def test_the_benchmark_plays_the_same_battles_in_the_engine_and_the_batch(monkeypatch):
    monkeypatch.setattr(benchmark, "RECORDED_BATTLES", 2)
    monkeypatch.setattr(benchmark, "_recordings", cache(benchmark._recordings.__wrapped__))
    bare, batch = engine.battle_maker()(), make_batch(ENV_ID, 2, skip_forced=True)
    alone, wanted = benchmark.in_the_engine(bare), {}
    for slot, recording in enumerate(benchmark._recordings()):
        assert sum(islice(alone, len(recording.steps))) == len(recording.steps)
        wanted[slot] = bare.state_hash()
    together = benchmark.in_the_batch(batch)
    while wanted:
        next(together)
        for slot in set(np.flatnonzero(batch.buffers.ended).tolist()) & set(wanted):
            assert batch.engine_in(slot).state_hash() == wanted.pop(slot)


def test_the_engines_replay_reaches_the_position_that_the_batch_did():
    with benchmark.engine_replay() as replay:
        batch = make_batch(ENV_ID, 1, skip_forced=True)
    batch.reset(seeds=np.array([3]))
    noted = batch.engine_in(0)
    for _ in range(2):
        for _ in range(10):
            batch.step(batch.agent_actions("random"))
        replay()
        assert noted.twin.state_hash() == noted.battle.state_hash()
    later = make_batch(ENV_ID, 1)
    later.reset()
    assert type(later.engine_in(0)) is engine.engine().Battle


def test_the_policy_is_never_asked_to_wait_and_no_time_is_lost():
    batch = open_batch(ENV_ID, 2, skip_forced=True, opponent="heuristic")
    batch.reset(seeds=np.arange(2))
    start, elapsed = batch.buffers.stats[:, 0].copy(), 0
    for _ in range(10):
        assert (np.unpackbits(batch.buffers.masks[:, 0], axis=1).sum(axis=1) > 1).all()
        batch.step(batch.agent_actions("random"))
        elapsed += batch.buffers.elapsed
    assert (elapsed > 50).all() and np.array_equal(elapsed / 2, batch.buffers.stats[:, 0] - start)


def test_a_battle_that_is_cut_off_while_all_wait_shows_that_moment():
    batch = make_batch(ENV_ID, 1, skip_forced=True, max_decisions=14)
    batch.reset(seeds=np.array([0]))
    while not batch.buffers.ended[0]:
        batch.step(batch.agent_actions("random"))
    assert batch.buffers.truncated[0] and not batch.buffers.masks.any()
    assert batch.buffers.stats[0, 0] == 7


def test_a_copy_plays_on_by_itself():
    env = gym.make(ENV_ID, deck="random", decision_ms=1000)
    env.reset(seed=3)
    for _ in range(30):
        env.step(np.flatnonzero(env.action_masks())[-1])
    other = pickle.loads(pickle.dumps(env))
    assert env.step(WAIT)[4]["seconds"] == 31
    assert np.array_equal(other.step(WAIT)[0], env.batch.buffers.observations["observation"][0, 0])


@given(st.data())
def test_a_name_works_in_any_case_and_spacing(data):
    card = data.draw(st.sampled_from(cards()))
    letters = data.draw(st.sampled_from([card.name, card.engine_name])).replace(" ", "")
    ways = [st.sampled_from([each.upper(), each.lower(), f" {each}"]) for each in letters]
    assert find_card("".join(data.draw(st.tuples(*ways)))) == card


def test_every_card_has_a_name_of_its_own():
    assert all(find_card(card.name) == find_card(card.engine_name) == card for card in cards())
    assert find_card("mini pekka").engine_name == "MiniPekka"
    assert find_card("log") == find_card("The Log")


@pytest.mark.parametrize("between", [", ", ";", "\r\n", ",\n", "\N{FULLWIDTH COMMA}"])
def test_a_deck_may_be_pasted_as_it_was_written(between):
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "Cannon")
    pasted = HOG.replace("Cannon", wide).replace(",", between) + between
    wanted = deck_sources(HOG.split(","), None, None)
    assert deck_sources(pasted, None, None) == deck_sources(None, None, [pasted]) == wanted
    assert deck_sources([f"{name}\n" for name in HOG.split(",")], None, None) == wanted


def test_decks_come_from_the_options():
    hog, starter = frozenset(HOG.split(",")), frozenset(STARTER)
    assert decks_of(make_batch(ENV_ID, 1, deck=HOG), 0) == [hog, hog]
    assert decks_of(make_batch(ENV_ID, 1, opponent_deck=set(hog)), 0) == [starter, hog]
    batch = make_batch(ENV_ID, 1, pool=[HOG, STARTER])
    assert len({tuple(decks_of(batch, seed)) for seed in range(30)}) == 4
    batch = make_batch(ENV_ID, 1, pool=hog | starter)
    drawn = [deck for seed in range(20) for deck in decks_of(batch, seed)]
    assert {len(deck) for deck in drawn} == {8} and frozenset().union(*drawn) == hog | starter


def test_a_random_deck_is_one_that_the_ladder_allows():
    batch = make_batch(ENV_ID, 1, deck="Random")
    drawn = [deck for seed in range(100) for deck in decks_of(batch, seed)]
    champions = {"Archer Queen", "Golden Knight", "Skeleton King", "Mighty Miner", "Monk"}
    assert len(set(drawn)) == 200 and max(len(deck & champions) for deck in drawn) == 1
    assert not any(name.startswith("Super") for deck in drawn for name in deck)


def test_with_an_opponents_deck_you_always_hold_your_own():
    env = gym.make(ENV_ID, deck=HOG, opponent_deck="random", max_decisions=1)
    for seed in (0, 1, None, None):
        assert set(decode_observation(env.reset(seed=seed)[0]).deck) == set(HOG.split(","))
        env.step(WAIT)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"deck": HOG.replace("Hog Rider", "Hog")}, "'Hog'. Did you mean 'Hog Rider'"),
        ({"deck": HOG.replace("Rider", "Rider+")}, "Unknown card 'Hog Rider\\+'"),
        ({"deck": HOG.replace("Rider", "Ryder")}, "'Hog Ryder'. Did you mean 'Hog Rider'"),
        ({"deck": [*STARTER[:7], "kNight"]}, "deck repeats Knight"),
        ({"opponent_deck": STARTER[:7]}, "opponent_deck has 7 cards. A deck has exactly eight"),
        ({"deck": [*STARTER, "Golem"]}, "has 9 cards"),
        ({"deck": []}, "has 0 cards"),
        ({"deck": HOG.replace(",", " ")}, "one name 'Hog Rider Musk.*with commas"),
        ({"deck": "randm"}, "set deck to 'random'"),
        ({"deck": 5}, "Give card names"),
        ({"deck": list(range(8))}, "0 is not a card"),
        ({"deck": [STARTER, HOG]}, "deck and opponent_deck"),
        ({"pool": STARTER[:3]}, "too few cards: 3"),
        ({"pool": [STARTER, STARTER[1:]]}, "pool's deck 2 has 7 cards"),
        ({"deck": HOG, "pool": STARTER}, "no seat draws from it"),
        ({"decision_ms": 120}, "Use 100 or 150"),
        ({"decision_ms": 0.5}, "from 50 to 10000"),
        ({"reward": {"crown": 1}}, "Did you mean 'crowns'"),
        ({"max_decisions": 0}, "max_decisions is 0"),
    ],
)
def test_a_bad_option_is_named(options, words):
    with pytest.raises(SparringError, match=words):
        gym.make(ENV_ID, **options)


def test_the_heuristic_answers_a_push_and_otherwise_saves():
    def first_play(batch):
        for _ in range(40):
            view = decode_observation(batch.buffers.observations["observation"][0, 0])
            if parts := envs.royale.decode_action(batch.agent_actions("heuristic")[0, 0, 0]):
                return view.elixir, view.hand[parts[0]], *parts[1:]
            batch.step(batch.agent_actions("noop"))

    calm = make_batch(ENV_ID, 1)
    calm.reset(seeds=np.array([0]))
    assert first_play(calm)[0] >= 9
    deck = "Knight,Valkyrie,Prince,Giant,Cannon,Musketeer,Archers,Minions"
    for seed in range(5):
        batch = staged([(1, "Balloon", 14.5, 16)], seed=seed, deck=deck)
        hand = decode_observation(batch.buffers.observations["observation"][0, 0]).hand
        if answers := set(hand) & {"Musketeer", "Archers", "Minions"}:
            _, card, row, column = first_play(batch)
            assert card in answers and row < 15 and column > 8


def test_the_heuristic_beats_random():
    assert play("heuristic", ENV_ID, episodes=6, opponent="random").win_rate == 1


def test_the_pretrained_policy_beats_the_heuristic():
    assert play("pretrained", ENV_ID, episodes=8, opponent="heuristic").win_rate >= 0.75


def test_your_own_function_can_be_the_opponent():
    def at_the_bridge(observation, mask):
        action = encode_action(0, 14, 3)
        return action if decode_observation(observation).elixir > 7 and mask[action] else WAIT

    env = gym.make(ENV_ID, opponent=at_the_bridge)
    observation = env.reset(seed=0)[0]
    while not (view := decode_observation(observation)).enemy_plays:
        observation = env.step(WAIT)[0]
    assert view.seconds_left > 170 and view.enemy_plays[0] in STARTER


@pytest.mark.parametrize(
    "report",
    [b"", b'{"tick":1', b'{"tick":99999999999999999999999}', "text", "no such card", "raises"],
)
def test_an_engine_that_goes_wrong_fails_its_own_battle(report):
    calls = count()

    def edit(state):
        if not next(calls):
            return None
        if report == "raises":
            raise RuntimeError("it broke")
        state["players"][0]["hand"][0] = 200
        return b"{" if report == b"" else None if report == "no such card" else report

    batch = staged(edit=edit)
    batch.step(batch.agent_actions("noop"))
    assert batch.buffers.failed[0] and batch.buffers.truncated[0] and "engine" in batch.failure(0)


def test_an_engine_of_another_shape_is_refused(monkeypatch):
    monkeypatch.setattr(engine.engine(), "ENTITY_FIELDS", ["team", "uid"])
    with pytest.raises(SparringError, match=f"ENTITY_FIELDS.*royalesim=={engine.PINNED}"):
        engine.engine.__wrapped__()
    assert f'"royalesim=={engine.PINNED}"' in (ROOT / "pyproject.toml").read_text("utf-8")


WITHOUT_THE_EXTRA = """
import runpy, sys
sys.modules["royalesim"] = None
import gymnasium as gym, envs, envs.royale, evaluation
from envs.registry import is_env_option
assert is_env_option("deck") and not is_env_option("nonsense")
evaluation.load_agent("walls")
gym.make("tank/Duel-v0").reset()
for make in (lambda: gym.make("royale/Battle-v0"), envs.royale.parallel_env):
    try:
        make()
    except ValueError as error:
        print("refused:", error)
runpy.run_module("envs", run_name="__main__")
"""


def test_without_the_extra_the_rest_works_and_the_error_says_what_to_install():
    done = subprocess.run([sys.executable, "-c", WITHOUT_THE_EXTRA], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    hints = [line for line in done.stdout.splitlines() if "the royale extra" in line]
    assert len(hints) == 4 and all("pip install" in line for line in hints)
    assert "slay/Combat-v2" in done.stdout
