"""An env's name and options, as they are typed on a command line."""

import json
import math
import sys
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs.errors import SparringError
from evaluation.values import find_env, parse_env_args, parse_value
from harnesses.command import read_flags
from training.settings.layers import read_given
from training.settings.schema import ConfigFlag, Settings


def option(pair, env="FrozenLake-v1"):
    (value,) = parse_env_args([pair], env=env).values()
    return value


@pytest.mark.parametrize(
    ("words", "value"),
    [
        ("false False FALSE no No NO off OFF", False),
        ("true True TRUE yes YES on", True),
        ("None none NONE null NULL", None),
        ("5 +5 0x5", 5),
        ("0.5 .5 5e-1 5E-1", 0.5),
        ("inf Inf Infinity", math.inf),
        ("[1,true] 1,True [1,True] 1,true,", [1, True]),
        ("(3,0)", (3, 0)),
        ("{1:5}", {1: 5}),
        ("{hp=2} {'hp':2}", {"hp": 2}),
        ("'ice' \"ice\"", "ice"),
    ],
)
def test_each_spelling_of_a_value_reads_the_same(words, value):
    for word in words.split():
        assert repr(option(f"is_slippery={word}")) == repr(value), word


@pytest.mark.parametrize("text", ["007", "4x4", "5#a", "#fff", "5j", "...", "a,b", "1or", "C:\\a"])
def test_other_text_stays_as_typed(text):
    assert option(f"map_name={text}") == text


def test_quotes_make_a_word_text():
    assert [option(f"other={word}") for word in ("no", "'no'", '"no"')] == [False, "no", "no"]


@pytest.mark.parametrize("word", ["Flase", "n", "'false'"])
def test_text_for_a_switch_is_refused_since_it_would_act_as_true(word, tmp_path):
    with pytest.raises(SparringError, match="Make it true or false"):
        option(f"is_slippery={word}")
    (config := tmp_path / "run.toml").write_text('env_args.is_slippery = "no"')
    with pytest.raises(SparringError, match="is_slippery is the text 'no'"):
        read_given(config, {"env": "FrozenLake-v1"})


def build(mode="fast", country: str | None = None, light: Literal["on", "off"] | None = None, x=1):
    pass


def test_an_option_that_the_env_takes_as_text_stays_text():
    pairs = ["mode=off", "country=NO", "light=on", "x=off"]
    wanted = {"mode": "off", "country": "NO", "light": "on", "x": False}
    assert parse_env_args(pairs, env=f"{__name__}:build") == wanted
    assert [option(f"map_name={word}") for word in ("none", "None")] == ["none", None]
    assert [option("game_seed=NO", env) for env in (None, "slay/Run-v4")] == ["NO", "NO"]


def test_the_env_of_a_config_file_says_which_options_are_text(tmp_path):
    (config := tmp_path / "run.toml").write_text(f'env = "{__name__}:build"')
    words = ["--config", str(config), "--env-arg", "mode=off"]
    assert read_flags([Settings, ConfigFlag], "", "", words)[0] == {"env_args": {"mode": "off"}}


def test_the_env_of_a_stored_run_says_which_options_are_text(tmp_path):
    def options(env_id):
        (tmp_path / "best").mkdir(exist_ok=True)
        document = {"format": "sparring-policy", "version": 2, "env_id": env_id}
        (tmp_path / "best" / "policy.json").write_text(json.dumps(document))
        words = [f"--save-dir={tmp_path}", "--env-arg=map_name=off", "--env-arg=is_slippery=off"]
        return read_flags([Settings], "", "", words)[0]["env_args"]

    assert options("FrozenLake-v1") == {"map_name": "off", "is_slippery": False}
    with pytest.raises(SparringError, match="map_name=off may be text or False"):
        options("no_such_module:FrozenLake-v1")


@given(st.text("01a.,-+e_[]{}()'\"=:#\\ \n\0", max_size=8))
def test_any_text_is_read_without_an_error(text):
    value = parse_value(text)
    assert value == text or not isinstance(value, str) or set("'\"") & set(text)


@pytest.fixture
def my_game(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "my_game.py"
    sys.modules.pop("my_game", None)


def test_a_setting_or_a_file_may_name_the_users_function(my_game, tmp_path):
    my_game.write_text("def build(): return 'built'")
    (config := tmp_path / "run.toml").write_text('env = "my_game:build"')
    assert read_given(config, {})["env"]() == "built"
    assert read_given(None, {"env": "my_game:build"})["env"]() == "built"
    assert find_env("gymnasium:CartPole-v1") == "gymnasium:CartPole-v1"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("my_game:biuld", "Did you mean 'build'"),
        ("my_gmae:build", "there is no module my_gmae"),
        ("my_game.py:build", "Write it as my_module:build_env"),
        ("games/my_game:build", "Write it as my_module:build_env"),
    ],
)
def test_a_wrong_name_of_a_function_is_bad_input(my_game, name, message):
    my_game.write_text("def build(): pass")
    with pytest.raises(SparringError, match=message):
        find_env(name)


def test_a_bug_in_the_users_module_keeps_its_traceback(my_game):
    my_game.write_text("import no_such_library")
    with pytest.raises(ModuleNotFoundError, match="no_such_library"):
        find_env("my_game:build")
