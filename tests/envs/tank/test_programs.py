"""A bot's folder as an agent."""

import json
import sys

import gymnasium as gym
import numpy as np
import psutil
import pytest
from _sparring_native import tank as native

from envs.agents.loading import load_agent
from envs.episodes import Fit
from envs.errors import SparringError
from envs.masks import split_mask
from envs.registry import GAMES, make_batch
from envs.sources import open_batch
from envs.spec import unpack_masks
from envs.tank.driven import RecordedIntents
from envs.tank.nearest import NearestActions
from evaluation import play_back, record_game
from evaluation.arena import play
from harnesses.tank import rows
from harnesses.tank.booter import plan_boot
from training.settings.stored import inherit

DUEL = "tank/Duel-v0"
#: It knows nothing but the protocol, and notes what it is told.
BOT = """
import json, os, sys, time
from websockets.sync.client import connect
with connect(os.environ["SERVER_URL"]) as server, open("heard.txt", "a", buffering=1) as log:
    print(os.environ["BOT_AUTHORS"], os.environ.get("MY_LOGIN"), os.environ["SERVER_URL"], file=log)
    for message in map(json.loads, server):
        kind, turn = message["type"], message.get("turnNumber")
        if kind == "ServerHandshake":
            reply = dict(type="BotHandshake", secret=os.environ["SERVER_SECRET"], sessionId=message["sessionId"])
        elif kind == "GameStartedEventForBot":
            reply = dict(type="BotReady")
        elif kind == "TickEventForBot":
            print("chatter " * 2000)
            {fault}
            reply = dict(type="BotIntent", targetSpeed=turn % 7 - 2.5, turnRate=turn / 9, firepower=0.7)
        if kind != "TickEventForBot":
            print(kind, file=log)
        if "Round" not in kind and "Ended" not in kind and "Skipped" not in kind:
            server.send(json.dumps(reply))
"""  # noqa: E501


def folder_of(parent, fault="pass", name="Mine", **files):
    (folder := parent / name).mkdir()
    config = {"name": name, "version": "1", "authors": ["A", "B"]}
    usual = {"json": json.dumps(config), "py": BOT.format(fault=fault)}
    for ending, text in (usual | files).items():
        if text is not None:
            (folder / f"{name}.{ending}").write_text(text)
    return folder


def children():
    return set(psutil.Process().children(recursive=True))


def test_a_bots_own_intents_are_played_on_each_turn_and_kept_in_a_replay(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_LOGIN", "hunter2")
    folder, before = folder_of(tmp_path, sh="exec python Mine.py"), children()
    replay = record_game(DUEL, folder, "spin", seed=3, options={"max_decisions": 12})
    assert children() <= before
    first, *heard = (folder / "heard.txt").read_text().splitlines()
    assert first.startswith("A, B None ws://127.0.0.1:")
    assert heard == ["ServerHandshake", "GameStartedEventForBot", "RoundStartedEvent"]

    engine = native.Round(rows.read_setup(800, 600, 0.1, 450), 3)
    engine.add_at_random(False), engine.add_at_random(False)
    spin = engine.sample_bot(2, native.samples.index("spin"))
    engine.play_turn()
    for turn in range(1, 49):
        own = {"targetSpeed": turn % 7 - 2.5, "turnRate": turn / 9, "firepower": 0.7}
        engine.intend(1, tuple((rows.INTENT | own).values()))
        engine.intend(2, spin.answer(engine, 2))
        engine.play_turn()
    with make_batch(DUEL, 1) as batch:
        batch.reset(seeds=np.array([3], np.uint64))
        for step in [*replay][:-1]:
            batch.give(0, 0, RecordedIntents(step.moves[0].raw))
            batch.step(np.array([[move.action for move in step.moves]]))
        assert batch.position(0)[0] == engine.bots() and batch.get_state() is None
    assert play_back(replay)


def test_one_process_plays_game_after_game_and_hears_how_each_ended(tmp_path):
    folder = folder_of(tmp_path)
    options = {"inactivity_turns": 0, "gun_cooling": 3, "width": 400, "height": 400}
    with gym.make(DUEL, opponent=str(folder), **options) as env:
        for seed in (0, 1):
            _, info = env.reset(seed=seed)
            while not any(env.step([8, 0, 4 * int(info["action_mask"][-1])])[2:4]):
                info = {"action_mask": env.action_masks()}
        env.reset(), env.step([8, 0, 0])
    game = ["GameStartedEventForBot", "RoundStartedEvent"]
    ends = ["RoundEndedEventForBot", "GameEndedEventForBot"]
    heard = (folder / "heard.txt").read_text().splitlines()[2:]
    assert heard == [*game, *ends, *game, *ends, *game]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("turn == 6 and sys.exit('out of cheese')", "on turn 6, exited with code 1: out of cheese"),
        ("turn == 6 and time.sleep(600)", "on turn 6, timed out"),
        ("turn == 6 and server.send('{}')", "on turn 6, sent a message that was refused"),
        ("(", "on turn 0, exited with code 1: SyntaxError"),
    ],
)
def test_a_bot_that_crashes_or_hangs_forfeits_by_name_and_is_ended(tmp_path, fault, reason):
    name, before = f"{folder_of(tmp_path, fault)}+timeout=1", children()
    results = play("walls", DUEL, 1, opponent=name)
    (forfeit,) = results.forfeits
    assert (results.outcomes.tolist(), forfeit.name) == ([1], name)
    assert forfeit.reason.startswith(reason) and children() <= before


@pytest.mark.parametrize("env", [env for env in GAMES if env.startswith("tank/Duel")])
def test_the_nearest_actions_to_a_bots_intents_stand_and_fire_as_it_does(env):
    """It stands still, and fires with power 2 wherever its gun points."""
    turret = [*(rows.INTENT | {"firepower": 2, "gunTurnRate": 3, "radarTurnRate": 45}).values()]
    labels, only = [], np.zeros(1, int)
    with open_batch(env, 1, opponent="corners", options={"gun_cooling": 0.4}) as batch:
        batch.reset(seeds=np.array([2], np.uint64))
        games, waiting = batch.searched, []
        for _ in range(24):
            given = games.give(0, 0, RecordedIntents([turret] * 99))
            mask = unpack_masks(batch.buffers.masks[0, 0], batch.spec.flat_mask_bits)
            free = [part.sum() > 1 for part in split_mask(batch.spec, mask)]
            waiting.append((free, NearestActions(batch, only, only, given[None])))
            batch.step(given[None, None])
        for free, nearest in waiting[:18]:
            (action,), (fit,) = nearest()
            names = [games.choice_name(0, 0, action[: part + 1]) for part in (0, 2)]
            labels += [
                name for name, has_choice in zip(names, free[::2], strict=True) if has_choice
            ]
            assert fit != Fit.UNKNOWN
    assert set(labels) == {"stop", "fire 2"}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, [sys.executable, "-B", "Mine.py"]),
        ({"sh": "java Mine"}, ["bash", "Mine.sh"]),
        ({"py": None, "json": None, "java": ""}, ["java", "-cp", "../lib/*", "Mine.java"]),
        ({"py": None, "cs": ""}, ["dotnet", "run", "-c", "Release"]),
    ],
)
def test_a_folder_is_started_as_the_games_booter_starts_it(tmp_path, monkeypatch, files, words):
    monkeypatch.setattr("shutil.which", lambda program, path: program)
    launch = plan_boot(folder := folder_of(tmp_path, **files))
    shown = [word.removeprefix(f"{folder}/").removeprefix("./") for word in launch.words]
    assert (shown, launch.cwd, launch.environment["BOT_NAME"]) == (words, folder, "Mine")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"json": "{"}, "Mine.json cannot be read"),
        ({"json": '{"name": "a", "version": "1", "authors": "b"}'}, "list of authors"),
        ({"json": '{"name": "\\u0000", "version": "1", "authors": []}'}, "null character"),
        ({"json": '{"name":"a","version":"1","authors":[],"teamMembers":["b"]}'}, "is a team"),
        ({"py": None}, "Add Mine.sh"),
    ],
)
def test_a_bad_folder_is_refused_with_its_cause(tmp_path, files, cause):
    with pytest.raises(SparringError, match=cause):
        load_agent(folder_of(tmp_path, **files))


def test_a_folder_runs_only_where_it_is_named_and_can_play(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = folder_of(tmp_path), folder_of(tmp_path, name="walls")
    with pytest.raises(SparringError, match="Pass opponent again"):
        inherit({"env": DUEL, "opponent": "self,Mine+timeout=2:3"}, {}, "run")
    with pytest.raises(SparringError, match="plays only Tank Royale"):
        open_batch("orbit/Duel-v0", 1, opponent="Mine")
    play("walls", DUEL, 1, opponent="walls", options={"max_decisions": 2})
    assert not any((folder / "heard.txt").exists() for folder in folders)


def test_in_training_a_bot_that_has_hung_once_is_not_waited_for_again(tmp_path, monkeypatch):
    monkeypatch.setattr("harnesses.tank.booted.SILENCE_SECONDS", 2.0)
    folder = folder_of(tmp_path, "turn == 6 and time.sleep(600)")
    first, second = (play("walls", DUEL, 1, opponent=folder, impatient=True) for _ in range(2))
    assert first.forfeits[0].reason.endswith("in 2 s")
    assert float(second.forfeits[0].reason.split()[-2]) < 2
