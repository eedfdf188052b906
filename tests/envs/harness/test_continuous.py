import json
import sys

import numpy as np
import pytest

from envs.errors import SparringError
from envs.figures import figure_means
from envs.sources import open_batch
from evaluation.arena import as_agent, play_games
from harnesses import Client
from harnesses.smoke import smoke
from tests.harnesses.servers import ROOT, needs_node

MIXED = {"GAME": json.dumps({"actions": 3}), "LEGAL": "[0, 2]"}


def dial(variables, *offers):
    command = [sys.executable, "-S", str(ROOT / "tests/harnesses/dial.py"), *offers]
    return {"command": command, "env_vars": variables}


@pytest.mark.parametrize("offers", [(), ("batch",)])
@pytest.mark.parametrize(("variables", "chosen"), [({}, 0), (MIXED, 2)], ids=["box", "mixed"])
def test_continuous_actions_reach_a_server_in_bounds_and_its_info_comes_back(
    variables, chosen, offers
):
    assert smoke(4, **dial(variables, *offers)).error is None
    options = dial(variables, *offers) | {"processes": 1}
    with open_batch("harness/Game-v0", 2, skip_forced=True, options=options) as batch:
        best, drawn = (
            play_games(batch, as_agent(name, batch, "harness/Game-v0", None), np.arange(6)).returns
            for name in ("heuristic", "random")
        )
        assert best == pytest.approx([2 * (chosen + 0.3 - 1)] * 6)
        assert len(set(drawn)) == 6 and (drawn < best).all() and not batch.crashes
        assert figure_means(batch.take_figures()) == {"info/turns": 1.5, "final_info/turns": 2}


def test_the_client_takes_a_bots_parts_and_refuses_what_is_out_of_bounds():
    with Client(**dial(MIXED)) as client:
        client.reset()
        for action in ([2, 0.31, -1], [2, float("nan"), -1], [1, 0.2, -1], 2):
            with pytest.raises(SparringError, match="not legal"):
                client.act(action)
        assert client.act((np.array([2]), np.float32([0.3, -2]))).rewards == (2 + 0.3 - 2,)


@pytest.mark.parametrize(
    ("game", "legal", "message"),
    [
        ({"continuous": {"low": [0]}}, None, "game.continuous.high is missing"),
        ({"continuous": {"low": [0], "high": [None]}}, None, "high is missing. Make it a finite"),
        ({"continuous": {"low": [0], "high": [3e38]}}, None, "Make it a finite number, within"),
        ({"continuous": {"low": [1], "high": [0]}}, None, "no lower than low"),
        ({}, [0, 1], "covers continuous numbers, which cannot be masked"),
        ({"actions": [3]}, [[0], [0, 1]], "covers continuous numbers"),
    ],
)
def test_a_missing_bound_and_a_mask_on_a_continuous_number_are_named(game, legal, message):
    assert message in smoke(2, **dial({"GAME": json.dumps(game), "LEGAL": json.dumps(legal)})).error


@needs_node
def test_the_example_passes_the_smoke_check():
    assert smoke(command=["node", str(ROOT / "harnesses/examples/archery.js")]).passed
