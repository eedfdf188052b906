import json
import re

import numpy as np
import pytest
import torch

from envs.errors import SparringError
from evaluation.arena import play
from evaluation.intervals import wilson_interval
from tests.envs.toys import Nim
from tests.training.learner.toys import UPDATE, learner, metrics, newest, tensors
from training import Learner
from training.league import League
from training.settings.schema import Settings

SELF_PLAY = {"opponent": "random:1,self:2", "pool_size": 3, "snapshot_every": UPDATE}


def pool_of(run):
    record = json.loads((newest(run) / "checkpoint.json").read_text())
    records = record["model"]["league"]["records"]
    return {name: each for name, each in records.items() if name.isdecimal()}


def test_the_pool_is_bounded_and_survives_a_resume(tmp_path):
    learner(tmp_path, Nim, **SELF_PLAY).learn(6 * UPDATE)
    before, saved = pool_of(tmp_path), tensors(newest(tmp_path))
    rows = metrics(tmp_path)
    assert [row["league/snapshots"] for row in rows] == [2, 3, 3, 3, 3, 3]
    assert all(row["games_against/self"] and "win_rate_against/random" in row for row in rows)

    Learner(Nim, save_dir=tmp_path, snapshot_every="1M").learn(7 * UPDATE)
    after = pool_of(tmp_path)
    assert [each["steps"] for each in after.values()] == [each["steps"] for each in before.values()]
    frozen = {name: data for name, data in saved.items() if re.match(r"league.\d", name)}
    assert frozen and frozen.items() <= tensors(newest(tmp_path)).items()

    Learner(Nim, save_dir=tmp_path, pool_size=1).learn(8 * UPDATE)
    assert [each["steps"] for each in pool_of(tmp_path).values()] == [6 * UPDATE]


def test_self_play_favours_the_snapshots_that_it_loses_to_and_drops_those_that_it_beats():
    league = League(Settings(opponent="random:1,self:5", pool_size=3, snapshot_every=10))
    mix = league.opponent()
    mix.seat(3, lambda member: member)
    league.start(torch.nn.Linear(1, 1))
    league.advance(10)
    league.advance(20)
    mix.drawn[:] = [2, 3, 4]
    weights = []
    for game in range(300):
        mix.record([0, 1, 2], [-1, 1, (-1) ** game])
        league.advance(21)
        weights.append(mix.weights)
    fixed, _, lost_to, beaten, even, itself = np.mean(weights, axis=0)
    assert lost_to > even > beaten > 0
    assert (fixed, lost_to + beaten + even, itself) == pytest.approx((1, 1, 4))
    assert {np.count_nonzero(each[2:5]) for each in weights} == {1}
    league.advance(30)
    records = league.get_state()[1]["league"]["records"]
    assert [records[place]["steps"] for place in "012"] == [0, 30, 20]


def test_a_policy_graduates_on_its_interval_and_then_plays_its_graduate(tmp_path):
    settings = {"target_win_rate": 0.6, "eval_games": 64, "eval_every": UPDATE, "policy_lr": 0.01}
    first = learner(tmp_path, Nim, **settings).learn(60 * UPDATE)
    lows = [wilson_interval(row["eval/win_rate"] * 64, 64)[0] for row in metrics(tmp_path)]
    assert first.finished and lows[-1] >= 0.6 > max(lows[:-1], default=0)
    graduate = tmp_path / "graduates" / str(first.steps)
    assert play(graduate, Nim, 200).win_rate > 0.6

    for updates in (2, 4):
        Learner(Nim, save_dir=tmp_path, on_graduation="continue").learn(
            first.steps + updates * UPDATE
        )
    for later in metrics(tmp_path)[len(lows) + 1 :]:
        assert later["games_against/graduate"] and "games_against/random" not in later
    frozen = tensors(newest(tmp_path))
    latest = max(tmp_path.glob("graduates/*"), key=lambda path: int(path.name))
    for name, data in tensors(latest).items():
        if name.startswith("network."):
            assert frozen[name.replace("network.", "league.graduate.", 1)] == data


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"opponent": "self:1,randum:1"}, "Did you mean 'random'"),
        ({"opponent": "self", "eval_opponent": "self"}, "keeps changing"),
        ({"target_win_rate": 0.9, "eval_games": 16}, "at least 35 games"),
        ({"on_graduation": "continue"}, "Set target_win_rate"),
    ],
)
def test_a_league_that_cannot_work_is_refused_at_once(tmp_path, settings, message):
    with pytest.raises(SparringError, match=message):
        learner(tmp_path / "run", Nim, **settings)
    assert not (tmp_path / "run").exists()


def test_a_game_with_one_seat_has_no_self_play(tmp_path):
    with pytest.raises(SparringError, match="one seat"):
        learner(tmp_path, opponent="self")
