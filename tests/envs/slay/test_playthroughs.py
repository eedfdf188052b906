import pytest

from envs.slay.content import CHARACTERS
from tests.envs.slay.playthroughs import path, playthrough


@pytest.mark.parametrize("character", CHARACTERS)
def test_the_rules_play_out_as_stored(character):
    """After a change of rules, run `python -m tests.envs.slay.rewrite` and read the diff."""
    assert playthrough(character) == path(character).read_text("utf-8").splitlines()
