"""Aims and forecasts, checked by playing the exact rules on."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from envs.orbit import ENV_IDS, SHORTLIST_IDS, decode_observation
from envs.orbit.deployed.observations import GARRISON, OWNER, X, Y
from envs.orbit.schema import ORDERS, PLANETS, native
from envs.registry import make_batch
from envs.spec import unpack_masks

#: Comets come at turn 50, unforeseen, so a position's horizon must end before then or start after.
TURNS = st.one_of(st.integers(5, 24), st.integers(50, 100))
COMET = 3
positions = given(st.integers(0, 10**6), st.sampled_from([2, 4]), TURNS)


def position(seed, players, turns, ids=ENV_IDS):
    batch = make_batch(ids[players], 1)
    batch.reset(seeds=np.array([seed], np.uint64))
    for _ in range(turns):
        actions = batch.agent_actions("heuristic")
        actions[0, 1] = batch.agent_actions("greedy")[0, 1]
        state = batch.get_state()
        batch.step(actions)
        if batch.buffers.ended[0]:
            batch.set_state(state)
            break
    return batch


def seen_by(batch, seat):
    return decode_observation(batch.buffers.observations["observation"][0, seat])


def wait(game, turns):
    """Each turn's landings, with nobody launching."""
    return [game.step([[]] * game.state.players).landings for _ in range(turns) if not game.over]


@settings(max_examples=12)
@positions
def test_every_legal_launch_lands_where_and_when_it_says(seed, players, turns):
    batch = position(seed, players, turns)
    state, choices = batch.get_state(), seen_by(batch, 0)["choices"]
    kinds = seen_by(batch, 0)["planets"]["kind"]
    for choice in choices[choices["order"] > 0][::9]:
        batch.set_state(state)
        fleet = batch.game(0).observation()["next_fleet_id"]
        actions = np.zeros((1, players, PLANETS), np.int64)
        actions[0, 0, choice["source"]] = choice["order"]
        batch.step(actions)
        game = batch.game(0)
        if choice["arrival"] > 1:
            flights = enumerate(wait(game, choice["arrival"] - 1), 2)
            ends = [
                (turn, *end[2:]) for turn, ends in flights for end in ends if end.fleet == fleet
            ]
            assert game.over or ends == [(choice["arrival"], choice["fleet"], choice["target"])]
        wait(game, native.HORIZON - choice["arrival"])
        if kinds[choice["target"]] != COMET and not game.over and not choice["reinforces"]:
            owner = game.observation()["planets"][choice["target"]][OWNER]
            assert owner == 0 or not choice["captures"]


@settings(max_examples=25)
@positions
def test_the_forecast_is_what_happens_if_nobody_launches(seed, players, turns):
    batch = position(seed, players, turns)
    game, rows = batch.game(0), seen_by(batch, 0)["planets"]
    for row, planet in zip(rows, game.observation()["planets"], strict=False):
        assert row["garrison"] == planet[GARRISON]
        assert (row["x"] / 100 + 50, row["y"] / 100 + 50) == pytest.approx(
            (planet[X], planet[Y]), abs=0.011
        )
    wait(game, native.HORIZON)
    for row, planet in zip(rows, game.observation()["planets"], strict=False):
        if row["kind"] != COMET and not game.over:
            own = planet[OWNER] == 0
            assert row["final_side"] == 1000 * (1 if own else 0 if planet[OWNER] < 0 else -1)
            size = np.log2(1 + planet[GARRISON] / 8) / 3
            assert row["final_ships"] == pytest.approx(1000 * (size if own else -size), abs=1.01)


@settings(max_examples=10)
@positions
def test_the_shortlists_mask_allows_holding_and_just_the_listed_choices(seed, players, turns):
    batch = position(seed, players, turns, SHORTLIST_IDS)
    for seat in range(players):
        seen, wanted = seen_by(batch, seat), np.zeros((PLANETS, ORDERS), np.bool_)
        listed = seen["choices"][seen["choices"]["order"] > 0]
        wanted[:, 0] = wanted[listed["source"], listed["order"]] = True
        assert wanted.sum() == PLANETS + len(listed)
        assert np.array_equal(unpack_masks(batch.buffers.masks[0, seat], wanted.size), wanted.flat)
        assert (seen["planets"]["owner"][listed["source"]] == 1).all()


@pytest.mark.parametrize("players", [2, 4])
def test_seats_in_the_same_position_see_the_same(players):
    batch = make_batch(ENV_IDS[players], 8)
    batch.reset(seeds=np.arange(8, dtype=np.uint64))
    for _ in range(60):
        batch.step(batch.agent_actions("heuristic")[:, [0] * players])
        seen = batch.buffers.observations["observation"].astype(np.int64)
        assert np.abs(seen - seen[:, :1]).max() <= 2
    assert (batch.buffers.stats[:, batch.spec.stats.index("launches")] > 0).all()
