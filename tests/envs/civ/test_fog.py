"""Nothing that the fog hides reaches a seat. tests/native/civ_games.cpp checks this another way."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from envs.civ import decode_observation
from envs.civ.decode import GAMES

SIGHT = 2


@st.composite
def positions(draw):
    players = draw(st.sampled_from([2, 2, 5]))
    game = GAMES[players](draw(st.integers(0, 2**64 - 1)))
    agents = [draw(st.sampled_from(["heuristic", "random"])) for _ in range(players)]
    turn = draw(st.sampled_from([1, 11, 25, 41, 48, 61, 77]))
    stop_at = draw(st.integers(0, 6))
    last = game.resampled(game.seat, 0)
    while not game.over and (game.turn < turn or (stop_at := stop_at - 1) >= 0):
        game.step(game.agent_action(agents[game.seat]))
    return last if game.over else game


def seen_by(game, seat):
    return decode_observation(np.frombuffer(game.observation(seat), np.uint8))["planes"]


@given(positions(), st.integers(0, 2**64 - 1))
def test_a_world_built_from_what_a_seat_knows_looks_and_plays_the_same_to_it(game, seed):
    seat = game.seat
    other = game.resampled(seat, seed)
    assert other.observation(seat) == game.observation(seat)
    assert (other.legal(), other.text(seat)) == (game.legal(), game.text(seat))
    for agent in ("heuristic", "mcts", "expert"):
        assert other.agent_action(agent) == game.agent_action(agent)


def test_resampling_does_change_what_is_hidden():
    game = GAMES[5](0)
    while game.turn < 40:
        game.step(game.agent_action("heuristic"))
    rival = (game.seat + 1) % 5
    worlds = [game, game.resampled(game.seat, 1), game.resampled(game.seat, 2)]
    for plane in ("yield", "own_might"):
        assert len({seen_by(world, rival)[plane].tobytes() for world in worlds}) == 3


@given(positions())
def test_a_seat_sees_just_the_units_within_two_tiles_of_its_own(game):
    planes = seen_by(game, game.seat)
    tiles = np.argwhere(np.ones_like(planes["visible"]))
    offsets = tiles[:, None] - np.argwhere(planes["own_might"] | planes["own_city"])
    distances = np.maximum(np.abs(offsets).max(axis=2), np.abs(offsets.sum(axis=2)))
    near = (distances.min(axis=1) <= SIGHT).reshape(planes["visible"].shape)
    rivals = [seen_by(game, seat) for seat in range(game.seats) if seat != game.seat]
    assert np.array_equal(planes["visible"], near)
    assert np.array_equal(planes["foreign_might"], near * sum(each["own_might"] for each in rivals))

    unexplored = planes["explored"] == 0
    for name in ("impassable", "rough", "yield", "site_value"):
        assert not planes[name][..., unexplored].any()
    if "warrior at" in game.pieces()[0]:
        assert set(np.flatnonzero(unexplored)) <= set(game.legal()[2])
