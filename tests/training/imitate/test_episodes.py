"""Kaggle's episode files, watched and cloned from. Kaggle's own engine writes them."""

import copy
import gzip
import json

import numpy as np
import pytest

from envs.errors import SparringError
from envs.orbit.deployed.observations import GARRISON, OWNER, SHIPS
from envs.registry import make_batch
from evaluation import play as play_command
from evaluation.replays.episodes import load_replay_or_episode
from evaluation.replays.playback import play_back
from harnesses.kaggle import engine as official
from training.imitate import shards
from training.imitate.collecting import collect
from training.imitate.shards import Collection, read_index

STEPS, NAMES = 30, ["Ann <b>", "007"]


def wild(observation):
    """Every ship, at an angle that no action has."""
    own = (row for row in observation["planets"] if row[OWNER] == observation["player"])
    return [[row[0], 0.1 * observation["step"], row[GARRISON]] for row in own]


@pytest.fixture(scope="module")
def episode():
    env = official.make(5, {"episodeSteps": STEPS})
    env.run(["starter", wild])
    record = env.toJSON()
    record["info"]["TeamNames"] = NAMES
    assert record["rewards"] == [1, -1]
    return record


def saved(path, record):
    path.parent.mkdir(exist_ok=True)
    data = json.dumps(record).encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def test_an_episode_is_watched_with_its_players_and_its_own_moves(tmp_path, episode, capsys):
    replay = load_replay_or_episode(path := saved(tmp_path / "episode-1.json", episode))
    assert (replay.header.players, len(replay), replay.ending.outcomes) == (NAMES, STEPS, [1, -1])
    assert replay[7].moves[1].raw == episode["steps"][8][1]["action"] != []
    last = episode["steps"][-1][0]["observation"]
    ships = sum(row[GARRISON] for row in last["planets"] if row[OWNER] == 0)
    ships += sum(row[SHIPS] for row in last["fleets"] if row[OWNER] == 0)
    assert f"the most ships win: {ships} for Seat 0" in replay.ending.reason
    assert play_back(replay)
    play_command.main(["--watch", str(path)])
    assert json.loads(capsys.readouterr().out)["output"] == str(path.with_suffix(".html"))
    assert "Ann <b>" not in path.with_suffix(".html").read_text()


def test_the_winners_moves_become_actions_that_launch_from_the_same_planets(tmp_path, episode):
    result = collect(agent=saved(tmp_path / "e.json", episode), to=tmp_path / "demos")
    assert (result["games"], result["decisions"], result["win_rate"]) == (1, STEPS - 1, 1)
    assert result["finished"] and result["exact_share"] <= result["alike_share"]
    (shard,) = Collection(tmp_path / "demos").shards()
    with make_batch(result["env"], 1) as batch:
        rows = np.zeros(STEPS - 1, shards.row_type(batch.spec))
    shards.read_pieces(shard, np.array([[0, read_index(shard).piece_ends[0]]]), [rows])
    launched = np.array([len(step[0]["action"]) for step in episode["steps"][1:]])
    taught = np.count_nonzero(rows["actions"], axis=1)
    assert (taught <= launched).all() and taught.any() and (rows["actions"] < 0xFF00).all()


def test_a_folder_may_grow_and_a_bad_or_repeated_file_in_it_is_left_out(tmp_path, episode, capsys):
    saved(tmp_path / "games/a.json", episode)
    settings = {"agent": f"{tmp_path / 'games'}+player=007", "to": tmp_path / "demos"}
    first = collect(**settings)
    assert (first["games"], first["win_rate"], first["exact_share"]) == (1, 0, 0)
    saved(tmp_path / "games/again.json.gz", episode)
    saved(tmp_path / "games/cut.json", episode | {"steps": episode["steps"][:11]})
    saved(tmp_path / "games/0.json", episode | {"name": "chess"})
    assert collect(**settings)["decisions"] == STEPS - 1 + 10
    assert (
        "0.json, record 1, cannot be replayed: it is a game of 'chess'" in capsys.readouterr().err
    )


def other_rules(record):
    record["steps"][9][0]["observation"]["planets"][0][5] += 1


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda record: record["info"].pop("seed"), "", "no info.seed"),
        (other_rules, "", "not what today's rules give on turn 8"),
        (lambda record: record.update(steps=record["steps"][:1]), "", "nobody has moved"),
        (lambda record: record["configuration"].update(cometSpeed=9), "", "not the competition's"),
        (lambda record: None, "+player=Bob", r"Add \+player=all, or one of 007, Ann"),
        (lambda record: None, "+playr=all", "Did you mean 'player'"),
    ],
)
def test_a_bad_episode_is_refused_and_nothing_is_stored(tmp_path, episode, change, options, cause):
    change(record := copy.deepcopy(episode | {"steps": episode["steps"][:12]}))
    with pytest.raises(SparringError, match=cause):
        collect(agent=f"{saved(tmp_path / 'e.json', record)}{options}", to=tmp_path / "demos")
    assert not Collection(tmp_path / "demos").manifest.exists()
