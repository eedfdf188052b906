"""An env's options come back from a file exactly as they were given, or must be given again."""

import argparse
import collections
import datetime
import enum
import json
import math
import sqlite3
import subprocess
import sys
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs.errors import SparringError
from envs.fingerprints import digest, fingerprint, whole_fingerprint
from envs.options import encode_options, for_report, show
from harnesses.redaction import redact_text, secrets_in
from training.settings.stored import differences, inherit, to_json

SECRET = "hunter2hunter2"
Point = collections.namedtuple("Point", "x y")


class Level(enum.IntEnum):
    EASY, HARD = 1, 2


class Name(str):
    pass


@dataclass
class Board:
    size: int


class Deck(list):
    def __init__(self, jokers):
        self.jokers = jokers


class Scorer:
    def __init__(self, weight):
        self._weight = weight


def restored(stored, given=()):
    """As a resumed run has them."""
    kept = inherit({"env_args": stored}, {"env_args": dict(given)}, "runs/a")
    return kept["env_args"] | dict(given)


def round_trip(value, name="option"):
    stored = json.loads(json.dumps(encode_options({name: value}), allow_nan=False))
    return restored(stored)[name]


LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text("ab", max_size=3)
KEYS = st.integers() | st.sampled_from(["a", "1", "value", "python_object", (0, 1), None])
VALUES = st.recursive(
    LEAVES | st.binary(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.tuples(inner) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@given(VALUES)
def test_any_nest_of_containers_comes_back_with_its_types_and_order(value):
    assert repr(round_trip(value)) == repr(value)


@pytest.mark.parametrize(
    "value",
    [
        *({1, 2}, frozenset({(1, 2)}), range(1, 9, 2), 2 + 1j, -math.inf, -0.0, Path("maps/a.txt")),
        *(collections.OrderedDict(b=1, a=2), collections.Counter("aab"), Fraction(1, 3)),
        *(Decimal("1.10"), datetime.date(2020, 1, 2), np.float32(0.1), np.float64("inf")),
        *(np.True_, np.str_("a"), np.uint64(2**64 - 1), np.zeros((0, 3), np.int8), np.array(2)),
        np.array([[1.5, np.nan]], np.float16),
        {"python_object": "tuple", "value": [1]},
    ],
    ids=repr,
)
def test_standard_and_numpy_values_come_back_as_they_were(value):
    back = round_trip(value)
    assert (type(back), repr(back)) == (type(value), repr(value))
    json.dumps(for_report({"option": value}), allow_nan=False)


def cycle():
    loop = []
    loop.append(loop)
    return loop


@pytest.mark.parametrize(
    "make",
    [
        *(lambda each=each: each for each in (Level.HARD, Point(1, 2), Name("a"), Board(3), len)),
        *(lambda: {"a": [print]}, lambda: collections.defaultdict(int), lambda: 10**5000, cycle),
        *(lambda: np.zeros(1 << 20), lambda: "a" * (2 << 20), lambda: np.array([None])),
        lambda: "theirs/model.zip",
    ],
)
def test_what_a_file_cannot_hold_must_be_given_again(make):
    with pytest.raises(SparringError, match=r"Pass env_args\.option again"):
        round_trip(make())
    stored = encode_options({"option": make(), "other": (1,)})
    assert restored(stored, {"option": 5}) == {"other": (1,), "option": 5}


@pytest.mark.parametrize(
    "stored",
    [
        {"python_object": "os.system", "value": "true"},
        {"python_object": "ndarray", "value": ["<U999999999", [1], ["a"]]},
        {"python_object": "ndarray", "value": ["<f8", [10**9], [1]]},
        {"python_object": "set", "value": [[]]},
        {"python_object": [], "value": 1},
        {"python_object": "Fraction", "value": ["1e999999999"]},
    ],
)
def test_a_damaged_option_is_named(stored):
    with pytest.raises(SparringError, match="runs/a has a damaged option"):
        restored({"option": stored})


def test_version_1_is_what_the_release_wrote():
    options = {"coins": {1: 5}, "goal": (3, 0), "map": Path("a"), "n": np.int8(2), "cap": math.inf}
    written = {"coins": {"1": 5}, "goal": [3, 0], "map": "a", "n": 2}
    assert to_json(options, 1) == written | {"cap": {"python_object": "inf"}}
    assert to_json({"env_vars": {"A": 1}}, 1) == {
        "env_vars": {"python_object": "A", "digest": digest({"A": 1})}
    }
    assert restored(written) == written


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("env_vars", lambda secret: {"ANYTHING": secret}),
        *((name, str) for name in ("token", "HF_TOKEN", "db_password", "apiKey", "client_secret")),
        *((name, str) for name in ("OPENAI_KEY", "db_pass", "SMTP_PASS", "pwd", "token_value")),
        *(("api_keys", lambda secret: [secret]), ("auth", lambda secret: ("me", secret))),
        ("headers", lambda secret: {"Cookie": secret}),
        ("url", lambda secret: f"https://{secret}@games.test/play"),
        ("url", lambda secret: f"https://games.test/play?map=1&key={secret}"),
        ("server", lambda secret: {"login": {"password": secret}}),
        ("server", lambda secret: {0: 1, "api_key": secret}),
        ("headers", lambda secret: {"Authorization": f"Bearer {secret}"}),
        ("url", lambda secret: f"postgres://me:{secret}@db/games"),
        ("url", lambda secret: f"https://games.test/play?access_token={secret}&map=1"),
        ("command", lambda secret: f"./game --api-key {secret} --fast"),
        ("command", lambda secret: f"env TOKEN='{secret}' ./game"),
        ("command", lambda secret: ["./game", "--token", secret]),
        ("command", lambda secret: [Path("game"), "--port", 1, "--token", secret]),
        ("command", lambda secret: ("./game", f"--password={secret}")),
    ],
)
def test_a_secret_is_in_no_record_and_must_be_given_again(name, place):
    options = {name: place(SECRET)}
    stored = encode_options(options)
    assert SECRET not in str([stored, for_report(options), show(stored[name], name)])
    assert stored == encode_options({name: place(SECRET)}) != encode_options({name: place("other")})
    with pytest.raises(SparringError, match=f"Pass env_args.{name} again"):
        restored(stored)
    assert SECRET not in show(to_json(options, 1)[name], name)


@pytest.mark.parametrize(
    "command",
    [
        "python game.py SECRET --size 9",
        "python game.py 'a b SECRET' --size 9",
        ["python", Path("game.py"), "--pin=SECRET", "--size", "9"],
        ("python", "game.py", "-pSECRET", "--size", "9"),
    ],
    ids=str,
)
def test_a_command_s_long_arguments_are_in_no_record(command):
    options = {"command": command}
    stored = encode_options(options)
    assert for_report(options) == {"command": "<python game.py ... --size 9>"}
    assert "SECRET" not in str([stored, to_json({"vary": {"env_args.command": [command]}})])
    other = encode_options({"command": "python game.py another --size 9"})
    assert list(differences(stored, other, digests=False)) == ["command"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("max_tokens", "many"), ("token", "X"), ("secret", 7), ("has_key", "gold")),
        *(("deck", {"Secret Weapon": 1}), ("tokenizer", "bpe"), ("url", "http://games.test:80/a")),
        *(("on_pass", "skip"), ("cookies", [(1, 2)]), ("keys", "wasd"), ("author", "Ann")),
        *(("command", "python -m games.chess --max-turns 200"), ("command", (1.25, 0.123456))),
    ],
)
def test_a_game_s_own_tokens_and_keys_are_stored(name, value):
    assert round_trip(value, name) == value


def test_text_keeps_all_but_its_secrets():
    text = f"--env-arg env_vars={{A = '{SECRET}'}} --token {SECRET} --seed 5"
    assert redact_text(text) == "--env-arg env_vars=<hidden> --token <hidden> --seed 5"
    assert SECRET in secrets_in(text)


def closing_over(value):
    return lambda: value


@pytest.mark.parametrize(
    "make",
    [
        *(closing_over, Board, Scorer, Level, lambda n: partial(Board, size=n)),
        *(lambda n: Point(n, 0), lambda n: np.full(1 << 20, n), lambda n: closing_over(Board(n))),
        *(lambda n: {"hp": n}.get, Deck),
        lambda n: eval("lambda: weight", {"weight": n, "__name__": "their_script"}),
    ],
)
def test_an_object_s_digest_follows_its_data(make):
    assert fingerprint(make(1)) == whole_fingerprint(make(1)) != fingerprint(make(2))


def test_only_the_attributes_that_a_function_reads_count():
    def build(size, steps):
        args = argparse.Namespace(size=size, steps=steps)
        return whole_fingerprint(lambda: Board(args.size))

    assert build(1, 100) == build(1, 200) != build(2, 100)


def test_sampling_a_space_does_not_change_its_digest():
    before = fingerprint(space := gymnasium.spaces.Discrete(2))
    space.sample()
    assert fingerprint(space) == before != fingerprint(gymnasium.spaces.Discrete(3))


def test_what_cannot_be_read_has_no_whole_fingerprint():
    connection = sqlite3.connect(":memory:")
    for value in (connection, (n for n in range(3))):
        assert whole_fingerprint(closing_over(value)) is None
    connection.close()


def test_a_digest_is_the_same_in_another_process():
    script = """
import abc, functools, logging, random, re, sys, threading, typing
from random import choice
import gymnasium
from envs.fingerprints import whole_fingerprint
lock, out, WORD = threading.Lock(), sys.stderr, re.compile("a")
log, rng, NAMES = logging.getLogger("game"), random.Random(), {"a", "b", "c", "d"}
logging.getLogger(sys.argv[1])
class Move(typing.NamedTuple):
    to: int = 0
class Game(gymnasium.Env[int, int], abc.ABC):
    action_space = gymnasium.spaces.Discrete(2)
    def step(self):
        return Game, Move, log, rng, lock, out, choice, WORD, NAMES, self in {"x", "y", "z"}
    @functools.cached_property
    def size(self):
        return super().size[...]
print(whole_fingerprint(lambda: Game()) + "")
"""
    assert len({subprocess.check_output([sys.executable, "-c", script, n]) for n in "ab"}) == 1
