"""The page, the schema, the readers and real traffic all agree."""

import base64
import contextlib
import json
import random
import re
import struct
import subprocess
import sys

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harnesses import Client
from harnesses.child import Child
from harnesses.declaration import Declaration, read_declaration
from harnesses.errors import Violation
from harnesses.smoke import smoke
from harnesses.view import check_bounds, read_observation, read_view
from tests.harnesses.servers import (
    EXAMPLE,
    ROOT,
    needs_node,
    needs_open_spiel,
    nim,
    nim_batch,
    open_spiel,
)

SCHEMA = json.loads((ROOT / "harnesses" / "protocol.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
PAGE = (ROOT / "docs" / "protocol.md").read_text(encoding="utf-8")
GAME = {
    "protocol": 1,
    "seats": 2,
    "observation": {"map": {"shape": [1, 2, 3], "dtype": "int16", "low": -5, "high": 9}},
    "actions": [8, 3, 65],
    "depends_on": {"2": 0},
    "grid": {"field": "map", "tiles": [2], "pieces": {"field": "map", "component": 0}},
    "agents": ["ai"],
    "stats": ["gold"],
}
VIEW = {
    "seat": 1,
    "observation": {"map": [1, 2, 3, 4, 5, -5]},
    "legal": [[0, 5], [0, 1, 2], {"0": [9, 10, 64], "5": [33]}],
    "rewards": [0.5, 0],
    "stats": {"gold": 2},
}
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=4,
)


@pytest.mark.parametrize(
    "launch",
    [
        pytest.param({}, id="4X"),
        pytest.param(nim(style="own"), id="own views"),
        pytest.param({"command": EXAMPLE}, id="example", marks=needs_node),
        pytest.param(open_spiel("tic_tac_toe"), id="OpenSpiel", marks=needs_open_spiel),
    ],
)
def test_real_traffic_fits_the_schema(launch, monkeypatch):
    lines, send, take_line = [], Child.send, Child.take_line
    monkeypatch.setattr(Child, "send", lambda *call: lines.extend(call[1:]) or send(*call))
    monkeypatch.setattr(Child, "take_line", lambda self: lines.append(take_line(self)) or lines[-1])
    with Client(**launch) as client:
        view, rng = client.view(), random.Random(0)
        client.suggest(client.game.agents[0])
        for _ in range(10):
            view = client.reset(2**63) if view.over else client.act(view.legal.sample(rng))
    messages = [json.loads(line) for line in lines if line]
    assert {each.get("type") for each in messages} >= {"hello", "reset", "act", "view", "shutdown"}
    for message in messages:
        VALIDATOR.validate(message)


@pytest.mark.parametrize(
    ("launch", "kinds"),
    [
        (nim_batch(), {"reset_batch", "act_batch", "suggest_batch"}),
        ({}, {"snapshot", "restore", "snapshot_batch", "restore_batch"}),
    ],
    ids=["batch", "snapshots"],
)
def test_the_traffic_of_optional_requests_fits_the_schema(launch, kinds, monkeypatch):
    lines, send, take_line = [], Child.send, Child.take_line
    monkeypatch.setattr(Child, "send", lambda *call: lines.extend(call[1:]) or send(*call))
    monkeypatch.setattr(Child, "take_line", lambda self: lines.append(take_line(self)) or lines[-1])
    assert smoke(2, **launch).passed
    messages = [json.loads(line) for line in lines if line]
    assert {each.get("type") for each in messages} >= kinds
    for message in {(each.get("type"), *each): each for each in messages}.values():
        VALIDATOR.validate(message)


def test_the_pages_transcript_is_a_game_that_the_client_reads():
    messages = [json.loads(line) for line in re.findall(r"^[<>] (.*)", PAGE, re.MULTILINE)]
    for message in messages:
        VALIDATOR.validate(message)
    game = read_declaration(messages[1]["game"])
    views = [read_view(each, game) for each in messages if "view" in each]
    assert [view.rewards for view in views] == [(0, 0), (0, 0), (-1, 1)]


def test_the_page_and_the_schema_name_every_key_of_a_declaration():
    keys = set(vars(Declaration()))
    assert keys == set(SCHEMA["$defs"]["game"]["properties"])
    assert all(f"`{key}`" in PAGE for key in keys)


@needs_node
def test_the_pages_client_example_runs():
    (script,) = re.findall(r"```python\n(import random.*?)```", PAGE, re.DOTALL)
    done = subprocess.run([sys.executable, "-S", "-c", script], cwd=ROOT, capture_output=True)
    assert re.search(rb"X.*\(-?[01], -?[01]\)", done.stdout, re.DOTALL), done.stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"protocol": 2}, "Upgrade sparring-rl"),
        ({"protocol": None}, "game.protocol is missing"),
        ({"seat": 2}, 'Did you mean "seats"'),
        ({"seats": 0}, "game.seats is 0"),
        ({"actions": []}, "one size or more"),
        ({"depends_on": {"0": 1}}, "after the first"),
        ({"observation": {"map": {"shape": [2], "dtype": "int64"}}}, "one of float32"),
        ({"observation": {"map": {"shape": [1] * 17}}}, "16 sizes at most"),
        ({"observation": {"map": [2]}}, "an object"),
        ({"grid": {"tiles": [0]}}, "game.grid.field is missing"),
        ({"agents": ["my ai"]}, "a word"),
    ],
    ids=str,
)
def test_the_reader_and_the_schema_both_refuse_a_bad_declaration(change, cause):
    assert VALIDATOR.is_valid({"id": 1, "ok": True, "game": GAME})
    assert not VALIDATOR.is_valid({"id": 1, "ok": True, "game": GAME | change})
    with pytest.raises(Violation, match=cause):
        read_declaration(GAME | change)


def test_spaces_too_large_to_hold_are_refused():
    for change in ({"actions": [4000, 3, 4000]}, {"observation": {"map": {"shape": [9999] * 3}}}):
        with pytest.raises(Violation, match="4,194,304"):
            read_declaration(GAME | change)


def test_a_dependent_component_allows_only_its_own_row():
    legal = read_view({"view": VIEW}, read_declaration(GAME)).legal
    assert [0, 2, 64] in legal and [5, 0, 33] in legal
    assert [5, 0, 9] not in legal and [1, 0, 9] not in legal and [0, 0] not in legal
    with pytest.raises(Violation, match=r'no legal action in view.legal\[2\]\["5"\]'):
        read_view({"view": VIEW | {"legal": [[0, 5], [0], {"0": [9]}]}}, read_declaration(GAME))


def numbers_of(sent):
    game = read_declaration(GAME)
    view = read_view({"view": VIEW | {"observation": {"map": sent}}}, game)
    return read_observation(view, game)["map"]


@given(st.lists(st.integers(-5, 9), min_size=6, max_size=6))
def test_flat_nested_and_base64_fields_are_the_same(numbers):
    packed = base64.b64encode(struct.pack("<6h", *numbers)).decode()
    for sent in (numbers, [float(n) for n in numbers], [[numbers[:3], numbers[3:]]], packed):
        assert numbers_of(sent).tolist() == numbers


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        ([1] * 5, "sent 5 numbers"),
        ([[[1, 2], [3, 4], [5, 6]]], "nested in the shape"),
        ([1.5] * 6, "a whole number"),
        ([1, 1, 10, 1, 1, 1], "number 2 of view.observation.map is 10"),
        ("not base64", "base64"),
        (None, "missing"),
    ],
    ids=str,
)
def test_an_observation_must_fit_its_field(sent, cause):
    fields = read_declaration(GAME).observation
    with pytest.raises(Violation, match=cause):
        check_bounds(numbers_of(sent), "map", fields["map"])


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


@given(ANY_JSON, st.sampled_from(["int16", "float32"]))
def test_any_json_in_any_place_is_read_or_named_as_a_violation(odd, dtype):
    whole = json.dumps({"game": GAME, "view": VIEW}).replace("int16", dtype)
    for *path, key in list(places(json.loads(whole)))[1:]:
        holder = reply = json.loads(whole)
        for step in path:
            holder = holder[step]
        holder[key] = odd
        with contextlib.suppress(Violation):
            game = read_declaration(reply["game"])
            for name, numbers in read_observation(read_view(reply, game), game).items():
                check_bounds(numbers, name, game.observation[name])
