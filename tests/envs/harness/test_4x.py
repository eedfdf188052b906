"""The 4X is the same game through its server as in process."""

import sys

import numpy as np
import pytest

from envs.registry import make_batch
from harnesses import Client


def test_the_client_can_end_a_whole_turn():
    with Client([sys.executable, "-m", "harnesses.servers.civ", "--max-turns", "30"]) as client:
        view = client.view()
        while view.result is None:
            before, view = view, client.end_turn()
            assert view.result is not None or (view.turn, view.seat) != (before.turn, before.seat)
    assert view.turn >= 30


@pytest.mark.parametrize(
    ("env_id", "name", "agents"),
    [
        ("civ/Duel-v0", "duel", ("heuristic", "random", "heuristic", "mcts")),
        ("civ/FivePlayer-v0", "five-player", ("heuristic", "random")),
    ],
)
def test_the_server_plays_the_games_of_the_native_env(env_id, name, agents):
    variables = {"CP_MAP": name, "CP_MAX_TURNS": 6}
    native = make_batch(env_id, 2, max_turns=6)
    with make_batch("harness/Game-v0", 2, env_vars=variables, lockstep=True) as served:
        for part in ("observation_space", "action_space", "seats", "depends_on", "grid"):
            assert getattr(served.spec, part) == getattr(native.spec, part), part
        ours, theirs, games, step = served.buffers, native.buffers, 0, 0
        for batch in (native, served):
            batch.reset(seeds=np.array([5, 2**63 + 2**40], np.uint64))
        while games < 4:
            acting, agent, step = theirs.acting.copy(), agents[step % len(agents)], step + 1
            assert np.array_equal(ours.acting, acting)
            assert np.array_equal(ours.masks[acting], theirs.masks[acting])
            for field, array in theirs.observations.items():
                assert np.array_equal(ours.observations[field][acting], array[acting])
            actions = native.agent_actions(agent)
            assert np.array_equal(served.agent_actions(agent)[acting], actions[acting])
            for batch in (native, served):
                batch.step(actions)
            assert ours.rewards == pytest.approx(theirs.rewards, abs=1e-5)
            assert np.array_equal(ours.stats[:, : len(native.spec.stats)], theirs.stats)
            for part in ("terminated", "truncated", "outcomes"):
                assert np.array_equal(getattr(ours, part), getattr(theirs, part)), part
            ended = theirs.ended
            games += ended.sum()
            for batch in (native, served):
                batch.reset(ended)
