"""Users' files, as other keyboards and editors leave them."""

import pytest

import evaluation
from envs.errors import SparringError
from envs.slay.fights import read_fight
from evaluation.replays.replay import parse_replay
from evaluation.values import parse_env_args, read_toml
from tests.evaluation.replays.toys import FIXTURE
from training.settings.layers import read_given

WIDE_SPACE = "\N{IDEOGRAPHIC SPACE}"


@pytest.mark.parametrize(
    "folder", [f"山田{WIDE_SPACE}太郎", "a\N{NO-BREAK SPACE}b", "👩\N{ZERO WIDTH JOINER}💻"]
)
def test_a_folders_name_may_hold_any_space_or_emoji(folder, tmp_path):
    (config := tmp_path / "run.toml").write_text(f'save_dir = "runs/{folder}"', "utf-8")
    assert read_given(config, {})["save_dir"] == f"runs/{folder}"


def test_a_fight_may_be_typed_in_full_width_letters():
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "TheGuardian")
    setup, _ = read_fight({"encounter": f"{wide[:3]}{WIDE_SPACE}{wide[3:]}"})
    assert setup["encounter"] == "The Guardian"


def test_a_replay_may_have_lines_of_spaces():
    plain = evaluation.load_replay(FIXTURE).as_bytes()
    assert parse_replay(plain.replace(b"\n", b"\n \t\n")).as_bytes() == plain


@pytest.mark.parametrize("value", ["9" * 5000, "[" * 5000], ids=["long", "deep"])
def test_a_value_that_python_will_not_parse_gives_no_traceback(value, tmp_path):
    (config := tmp_path / "run.toml").write_text(f"seed = {value}", "utf-8")
    with pytest.raises(SparringError, match="not valid TOML"):
        read_toml(config)
    assert parse_env_args([f"ascension={value}"]) == {"ascension": value}
