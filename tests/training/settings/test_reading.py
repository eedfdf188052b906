import codecs
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs.errors import SparringError
from harnesses.command import read_flags
from training.settings.curriculum import Stage
from training.settings.layers import read_given
from training.settings.schedules import Position, value_at
from training.settings.schema import SETTINGS, Settings, read_settings
from training.settings.stored import store, to_json

CONFIG = """\
total_steps = "2M"
num-envs = 32
policy_lr = "linear:3e-4:0"
checkpoint_every = "10m"
[env_args]
ascension = 5
"""


def flags(*argv):
    return read_flags([Settings], "train", "", argv)[0]


def schedule(value):
    return read_settings({"policy_lr": value})["policy_lr"]


def test_flags_give_only_what_was_typed():
    typed = flags(
        "--total-steps", "1e6", "--n-envs=8", "--no-resume", "--stock", "--duration", "2h"
    )
    assert typed == {
        "timestep_limit": 1_000_000,
        "n_envs": 8,
        "resume": False,
        "stock": True,
        "duration": 7200,
    }


def test_both_spellings_work_as_flags_and_as_keywords():
    wanted = {"timestep_limit": 5, "n_envs": 3}
    assert flags("--timestep-limit", "5", "--num-envs", "3") == wanted
    assert read_settings({"total_steps": 5, "num_envs": 3}) == wanted
    assert read_settings(wanted) == wanted


def test_env_arg_repeats():
    typed = flags("--env-arg", "ascension=5", "--env-arg", "reward={hp=2.0}")
    assert typed == {"env_args": {"ascension": 5, "reward": {"hp": 2.0}}}


@pytest.mark.parametrize("seed", ["1E5", "007", "0x1f", "0b1", "inf", "true", "35"])
@pytest.mark.parametrize("quote", ["", '"'])
def test_a_game_seed_that_looks_like_a_number_stays_as_typed(seed, quote):
    assert flags("--env-arg", f"game_seed={quote}{seed}{quote}")["env_args"] == {"game_seed": seed}


def test_the_cap_on_decisions_is_typed_as_any_count_is():
    assert flags("--env-arg", "max_decisions=2k")["env_args"] == {"max_decisions": 2000}


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["--total-step", "5"], "Did you mean '--total-steps'"),
        (["--num-envs", "0"], "--num-envs is 0. Make it at least 1"),
        (["--total-steps", "10m"], "not a count"),
        (["--duration", "1M"], "not a duration"),
        (["--device", "gpu0"], "cuda"),
        (["--final-act", "1"], "Write --env-arg final_act=VALUE"),
        (["runs/a"], "follows no flag"),
        (["--seed"], "expected one argument"),
        (["--policy-lr", "0,01"], "not a number"),
    ],
)
def test_a_bad_flag_is_named(argv, message):
    with pytest.raises(SparringError, match=message):
        flags(*argv)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"polcy_lr": 1}, "Did you mean 'policy_lr'"),
        ({"ascension": 1}, "Put it in env_args"),
        ({"n_envs": 2, "num_envs": 3}, "one setting"),
        ({"n_envs": True}, "not a count"),
        ({"n_envs": 2.5}, "not a count"),
        ({"gae_gamma": 1.5}, "at most 1"),
        ({"gae_gamma": "linear:0.9:1.1"}, "at most 1"),
        ({"policy_lr": math.nan}, "not a number"),
        ({"policy_lr": "0:1,50%:2,1M:3"}, "mixes percent and steps"),
        ({"policy_lr": "50%:1,10%:2"}, "rising order"),
        ({"policy_lr": [(0, 1), (0.5, 2)]}, "share of the run as 50%"),
        ({"policy_lr": [(0.0, 1), (1.0, 2)]}, "share of the run as 50%"),
        ({"target_win_rate": 90}, "at most 1"),
        ({"resume": "maybe"}, "true or false"),
        ({"save_dir": "C:\new"}, "control character"),
        ({"checkpoint_every": "0s"}, "longer than zero"),
        ({"extensions": [print]}, "BaseCallback"),
        ({"curriculum": {"stages": [{}, {}]}}, "Nothing ends stage 1"),
        ({"curriculum": {"stages": [{"winrate": 1}, {}]}}, "Did you mean 'win_rate'"),
        ({"curriculum": {"stages": [{"steps": 5}]}}, "lasts until the run ends"),
    ],
)
def test_a_bad_keyword_is_named(keywords, message):
    with pytest.raises(SparringError, match=message):
        read_settings(keywords)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("01e.:,%Mms-", max_size=9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)


@given(JSON)
def test_any_value_is_read_or_refused_in_one_line(value):
    for name in SETTINGS:
        try:
            read = read_settings({name: value})
        except SparringError as error:
            assert "\n" not in str(error)
        else:
            assert to_json(read_settings(read)) == to_json(read)


@pytest.mark.parametrize(
    "data",
    [
        CONFIG.encode(),
        CONFIG.replace("\n", "\r\n").encode(),
        codecs.BOM_UTF8 + CONFIG.encode(),
        CONFIG.encode("utf-16"),
        CONFIG.replace(" ", "\N{NO-BREAK SPACE}").encode(),
        CONFIG.replace(" = ", "\t=").replace("\n", "  \n\n  ").encode(),
    ],
)
def test_a_config_reads_the_same_however_it_was_saved(tmp_path, data):
    (tmp_path / "run.toml").write_bytes(data)
    assert to_json(read_given(tmp_path / "run.toml", {})) == {
        "timestep_limit": 2_000_000,
        "duration": None,
        "n_envs": 32,
        "policy_lr": "0%:0.0003,100%:0.0",
        "checkpoint_every": "10m",
        "env_args": {"ascension": 5},
    }


def test_an_odd_space_inside_text_is_kept(tmp_path):
    (tmp_path / "run.toml").write_bytes("# it's\nenv_args.deck =\xa0'a\xa0b'".encode())
    assert read_given(tmp_path / "run.toml", {})["env_args"] == {"deck": "a\xa0b"}


def test_an_unknown_key_names_its_file(tmp_path):
    (tmp_path / "run.toml").write_text("ppo_epoch = 3")
    with pytest.raises(SparringError, match=r"run\.toml.*Did you mean 'ppo_epochs'"):
        read_given(tmp_path / "run.toml", {})


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (0.5, 0.5),
        ("linear:1:0", 0.75),
        ((1, 0), 0.75),
        ("0:1, 50%:0", 0.5),
        ({"0": 0, "4k": 8}, 2),
        ([(0, 4), ("2m", 0)], 2),
        ("2k:3,3k:9", 3),
        ("0:3,500:9", 9),
        (lambda remaining: remaining**2, 0.5625),
    ],
)
def test_schedules_follow_steps_time_or_the_share_of_the_run(written, expected):
    position = Position(steps=1000, seconds=60, percent=25)
    assert value_at(schedule(written), position) == pytest.approx(expected)


@given(
    st.lists(st.integers(1, 10**12), min_size=2, max_size=5, unique=True).map(sorted),
    st.floats(0, 1),
    st.sampled_from(["", "s"]),
)
def test_stored_settings_read_back_as_they_were(places, level, unit):
    values = read_settings(
        {
            "policy_lr": [(f"{place}{unit}", level / (n + 1)) for n, place in enumerate(places)],
            "curriculum": {"stages": [{"options": {"a": 1}, "duration": "1m"}, {}]},
        }
    )
    stored = json.loads(json.dumps(store(Settings(**values))))
    assert Settings(**read_settings(stored)) == Settings(**values)


def test_a_stage_ends_at_the_first_of_its_limits():
    stage = Stage(steps=100, duration=60, win_rate=0.8)
    assert not stage.is_over(99, 59, 0.79)
    assert not stage.is_over(0, 0, None)
    assert stage.is_over(100, 0, None) and stage.is_over(0, 60, None) and stage.is_over(0, 0, 0.8)
