"""What the release stored of a fight whose rules differ from ours: its Jaw Worms had 5 block."""

from pathlib import Path

import pytest

import evaluation
from envs.errors import SparringError
from envs.registry import make_batch

RELEASED = Path(__file__).parent / "data" / "released"


def restore(name, encounter):
    batch = make_batch("slay/Combat-v2", 1, fight={"encounter": encounter})
    batch.set_state((RELEASED / f"{name}.safetensors").read_bytes())
    return batch


def test_a_state_is_refused_only_if_it_meets_a_corrected_rule():
    assert "Cultist" in restore("cultist", "Cultist").render(0)
    with pytest.raises(SparringError, match="other options or rules"):
        restore("horde", "Jaw Worm Horde")


def test_a_replay_opens_from_its_pictures():
    replay = evaluation.load_replay(RELEASED / "horde.replay")
    assert "Jaw Worm" in str(replay.picture(0).as_json()) and "<html" in replay.page()
    assert "a rule that has since been corrected" in evaluation.play_back(replay).difference
