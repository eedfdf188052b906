"""The policies that were once a game's `pretrained`."""

import pytest

from envs.agents.loading import load_agent
from envs.errors import SparringError
from envs.registry import GAMES
from training.export.shipping import find_export
from training.initial import find_initial

NAMED = [(game.id, name) for game in GAMES.values() for name in game.earlier]


@pytest.mark.parametrize(("env_id", "name"), NAMED)
def test_an_earlier_policy_is_named_wherever_a_model_is(env_id, name):
    bot = load_agent(name, env=env_id, greedy=False)
    assert bot.env_id.startswith(GAMES[env_id].name) and not bot.greedy
    assert find_export(name, env_id).path == bot.path and bot.name == name
    assert find_initial({"init_from": name, "env": env_id}, print).path == bot.path
    with pytest.raises(SparringError, match=f"Did you mean '{name}'"):
        load_agent(f"{name}0", env=env_id)
