import pytest

from training.games import training_of


@pytest.mark.parametrize("env", ["civ/Duel-v0", "civ/FivePlayer-v0"])
def test_no_preset_trains_against_random_play(env):
    for preset in training_of(env).presets.values():
        assert "heuristic" in preset["opponent"]
