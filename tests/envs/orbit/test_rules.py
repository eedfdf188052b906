"""The native rules, held to Kaggle's engine."""

import math
import random
import sys

import pytest
from _sparring_native import orbit as native
from hypothesis import given, settings
from hypothesis import strategies as st

from envs.errors import SparringError
from envs.orbit.conformance import HARD_SEEDS, check_game, compare_states
from envs.orbit.game import MALFORMED, FatalAction, Game
from envs.orbit.kaggle import require_engine
from harnesses.kaggle import engine as official
from harnesses.kaggle.engine import InterpretedGame

SEEDS = st.integers(0, 2**64 - 1)
NUMBERS = st.one_of(st.integers(-2, 45), st.floats(), st.integers(), st.booleans())
JSON = st.recursive(
    st.one_of(NUMBERS, st.none(), st.text("12x", max_size=3)),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=8,
)
HOME = next(planet[0] for planet in Game.start(42).observation()["planets"] if planet[1] == 0)


def played(game, turns):
    for _ in range(turns):
        game.step([game.state.starter_action(seat) for seat in range(game.state.players)])
    return game


@given(SEEDS)
def test_the_generator_is_pythons(seed):
    ours, theirs = native.PythonRandom(seed), random.Random(seed)
    assert [ours.random() for _ in range(700)] == [theirs.random() for _ in range(700)]


@pytest.mark.parametrize("seed", [*HARD_SEEDS, 0, 2**32, 2**64 - 1])
def test_a_map_and_its_first_comets_are_kaggles(seed):
    verdict = check_game(seed, ["raider", "starter"], configuration={"episodeSteps": 54})
    assert verdict.difference is None


@pytest.mark.parametrize(
    ("seed", "agents"),
    [(7, ["sloppy", "random"]), (2**63 + 5, ["starter", "hoarder", "sloppy", "random"])],
    ids=["two", "four"],
)
def test_a_whole_game_is_kaggles(seed, agents):
    assert check_game(seed, agents).difference is None


def test_tied_battles_are_kaggles():
    assert check_game(3, ["swarm"] * 4, configuration={"episodeSteps": 160}).difference is None


@pytest.mark.parametrize(("ship_speed", "comet_speed"), [(1, 9.5), (25.0, 3.3), (3, 30)])
def test_other_speeds_are_kaggles(ship_speed, comet_speed):
    configuration = {"episodeSteps": 70, "shipSpeed": ship_speed, "cometSpeed": comet_speed}
    verdict = check_game(11, ["raider", "sloppy"], through_env=True, configuration=configuration)
    assert verdict.difference is None


@settings(max_examples=150)
@given(
    st.one_of(
        JSON,
        st.lists(
            st.tuples(st.just(HOME) | JSON, NUMBERS | JSON, st.integers(0, 11) | JSON), max_size=3
        ),
    )
)
def test_any_action_does_what_it_does_on_kaggle(action):
    reference, game = InterpretedGame(42, 2), Game.start(42)
    before = game.observation()
    try:
        reference.step([action, []])
    except MALFORMED:
        with pytest.raises(FatalAction):
            game.step([action, []])
        assert game.observation() == before
    else:
        game.step([action, []])
        assert compare_states(reference, game) is None


def test_a_game_read_from_an_observation_goes_on_alike_until_the_next_comets():
    game = played(Game.start(5, 4), 60)
    assert game.observation()["comets"] and game.observation()["fleets"]
    seen = Game.from_observation(game.observation())
    assert played(seen, 89).observation() == played(game, 89).observation()
    assert played(game, 1).observation()["comets"]
    assert not played(seen, 1).observation()["comets"]


@settings(max_examples=100)
@given(st.data())
def test_a_damaged_observation_is_refused_or_playable(data):
    observation = played(Game.start(5), 55).observation()
    holder, key = observation, data.draw(st.sampled_from(sorted(observation)))
    while isinstance(inner := holder[key], list | dict) and inner and data.draw(st.integers(0, 5)):
        keys = sorted(inner) if isinstance(inner, dict) else range(len(inner))
        holder, key = inner, data.draw(st.sampled_from(keys))
    holder[key] = data.draw(JSON)
    try:
        game = Game.from_observation(observation)
    except SparringError:
        return
    while not game.over and game.state.step < 100:
        played(game, 1)
    assert min(game.scores()) >= 0


def test_too_many_fleets_are_reported_and_change_nothing():
    observation = Game.start(1).observation()
    home = next(planet for planet in observation["planets"] if planet[1] == 0)
    home[5] = 5000
    game = Game.from_observation(observation)
    with pytest.raises(SparringError, match="2,048 fleets"):
        game.step([[[home[0], math.pi, 1]] * (native.MAX_FLEETS + 1), []])
    assert game.observation() == observation


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((-1,), "seed is -1"),
        ((0, 3), "2 or 4"),
        ((0, "two"), "2 or 4"),
        ((0, 2, {"cometSpeed": 0}), "cometSpeed is 0"),
    ],
)
def test_a_game_that_cannot_be_is_refused(arguments, cause):
    with pytest.raises(SparringError, match=cause):
        Game.start(*arguments)


def test_a_missing_engine_gives_the_install_command(monkeypatch):
    for name in [name for name in sys.modules if name.startswith(official.PACKAGE)]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, official.PACKAGE, None)
    monkeypatch.setattr(official, "rules", official.rules.__wrapped__)
    with pytest.raises(SparringError, match="pip install --no-deps kaggle-environments=="):
        require_engine()
