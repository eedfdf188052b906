"""The search, and `fork`, on games that offer `snapshot`."""

import copy

import numpy as np
import pytest

from envs.errors import SparringError
from evaluation.arena import play
from harnesses import Client, HarnessError
from harnesses.servers.civ import CivGame
from harnesses.servers.open_spiel import OpenSpielGame
from harnesses.smoke import smoke
from tests.envs.adapters.test_searching import search, started
from tests.envs.views.test_fork import assert_goes_on_as, under_way
from tests.harnesses.servers import (
    EXAMPLE,
    NimEncoder,
    assert_gone,
    needs_node,
    needs_open_spiel,
    nim,
    open_spiel,
)

GAME = "harness/Game-v0"
OPEN, RESAMPLED = "snapshot nothing_hidden", "snapshot resample"


@pytest.mark.parametrize(
    "options",
    [
        nim(offers=OPEN),
        nim(offers=RESAMPLED),
        nim(offers=OPEN, style="own") | {"encoder": NimEncoder},
    ],
    ids=["nothing hidden", "resampled", "an encoder"],
)
def test_it_leaves_a_multiple_of_four_sticks(options):
    with started(GAME, 3, moves=[2], lockstep=True, **options) as batch:
        # Six, seven and eight are left.
        assert search(batch, 150).actions.ravel().tolist()[:2] == [1, 2]


class RememberingEncoder(NimEncoder):
    first = None

    def observe(self, view):
        self.first = self.first or view
        return super().observe(self.first)


def test_an_encoder_that_would_keep_other_seats_secrets_is_refused():
    options = nim(offers=RESAMPLED, style="own")
    with started(GAME, lockstep=True, encoder=NimEncoder, **options) as batch:
        batch.check_resampling()
    remembering = started(GAME, lockstep=True, encoder=RememberingEncoder, **options)
    with remembering, pytest.raises(SparringError, match="its encoder remembers"):
        remembering.check_resampling()


@needs_node
def test_it_blocks_in_the_example_server():
    with started(GAME, moves=[0, 4, 1], lockstep=True, command=EXAMPLE) as batch:
        assert search(batch, 120).actions.item() == 2


@needs_open_spiel
def test_it_blocks_in_open_spiels_tic_tac_toe():
    with started(GAME, 2, moves=[0, 4, 1], processes=1, **open_spiel("tic_tac_toe")) as batch:
        assert search(batch, 120).actions.ravel().tolist() == [2, 2]


@needs_open_spiel
def test_leducs_search_depends_on_the_seats_own_card_and_not_on_the_others():
    with started(GAME, 24, processes=1, **open_spiel("leduc_poker")) as batch:
        values, seen = search(batch, 16).move_values, batch.buffers.observations["state"][:, 0]
    hands = np.unique(seen, axis=0, return_inverse=True)[1].ravel()
    assert all(len(np.unique(values[hands == hand], axis=0)) == 1 for hand in set(hands))
    assert len(np.unique(values, axis=0)) > 1


@needs_open_spiel
def test_a_draw_deals_the_other_seat_each_card_that_is_left():
    game = OpenSpielGame("kuhn_poker", 2)
    game.reset(0, {})
    own, others = game.text(), []
    for seed in range(200):
        drawn = game.resampled(seed)
        drawn.act(0)
        others.append(drawn.text()[0])
    assert set(others) == set("012") - {own} and 70 < others.count(others[0]) < 130


def test_a_snapshot_of_our_4x_is_played_again_by_a_server_that_never_saw_it():
    game, other = CivGame("duel", 200), CivGame("duel", 200)
    for step in range(60):
        game = game.resampled(step) if step == 30 else game
        game.act("end_turn" if step % 7 == 0 else game.suggest("heuristic"))
    other.restore(game.snapshot())
    assert (other.observation(), other.returns()) == (game.observation(), game.returns())


@pytest.mark.parametrize(
    "options", [nim(offers=RESAMPLED, style="lucky"), {"processes": 1}], ids=["plain", "batch"]
)
def test_exact_copies_go_on_as_the_original_does(options):
    with under_way(GAME, 1, opponent="heuristic", **options) as env:
        fork = env.unwrapped.fork(2, resample=False)
        assert_goes_on_as(fork, env, 6)
        processes = fork.batch.searched.process_ids
        fork.close()
    assert_gone(processes)


def test_a_fork_draws_new_luck_and_a_deep_copy_does_not():
    with under_way(GAME, 0, seed=2, **nim(offers=RESAMPLED, style="lucky")) as env:
        fork, twin = env.unwrapped.fork(6, seed=0), copy.deepcopy(env)
        assert len(np.unique(fork.step([0] * 6)[0])) > 1
        np.testing.assert_equal(twin.step(0), env.step(0))
        with pytest.raises(SparringError, match="Make at most 64"):
            env.unwrapped.fork(65)
        fork.close()
        twin.close()


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({}, 'does not offer "snapshot"'),
        ({"offers": "snapshot"}, 'must offer "resample", or "nothing_hidden"'),
        ({"offers": OPEN, "style": "lucky"}, "Chance counts as hidden"),
        ({"offers": RESAMPLED, "style": "cheat"}, "keep the true future"),
        ({"offers": OPEN, "style": "forgetful"}, "another position after restore"),
    ],
    ids=["no snapshot", "no resampling", "luck", "no new luck", "a wrong copy"],
)
def test_a_game_that_cannot_be_searched_fairly_is_refused(variables, cause):
    with pytest.raises(SparringError, match=cause):
        play("search", GAME, 1, options=nim(**variables))


def test_the_smoke_test_checks_snapshots():
    assert smoke(**nim(offers=RESAMPLED, style="lucky")).snapshots
    assert "keep the true future" in smoke(**nim(offers=RESAMPLED, style="cheat")).error


def test_a_search_outlives_its_process():
    with started(GAME, lockstep=True, **nim(offers=RESAMPLED)) as batch:
        expected = search(batch, 20)
        batch.simulator(0).rules._process.connection.child.process.kill()
        assert (search(batch, 20).visits == expected.visits).all() and batch.crashes == 1


def test_the_client_refuses_what_a_game_does_not_offer():
    with Client(**nim(offers=OPEN)) as client:
        first, state = client.reset(1), client.snapshot()
        client.act(0)
        assert client.restore(state).observation == first.observation
        with pytest.raises(HarnessError, match='does not offer "resample"'):
            client.restore(state, seed=1)
