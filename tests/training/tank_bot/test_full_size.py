"""The live bot's long checks. `pytest -m slow -s` prints the figures of docs/benchmarks.md."""

import os
import subprocess
import sys

import numpy as np
import pytest

from harnesses.tank.connection import Address
from harnesses.tank.messages import ServerSettings
from harnesses.tank.server import Server
from tests.training.tank_bot.tables import QUICK, open_learner, play
from training.rounds.process import TrainerProcess
from training.rounds.settings import RoundSettings
from training.tank_bot.__main__ import Flags
from training.tank_bot.__main__ import play as play_launch
from training.tank_bot.layouts import BATTLE

pytestmark = [pytest.mark.slow, pytest.mark.timeout(7200)]


def mean_and_margin(values):
    return np.mean(values), 1.96 * np.std(values, ddof=1) / np.sqrt(len(values))


def test_the_score_rises_over_500_rounds_from_random_weights(tmp_path):
    played = []
    settings = ServerSettings(**QUICK | {"gun_cooling": 0.1}, opponent=("spin",), rounds=500)
    with open_learner(tmp_path, RoundSettings(niceness=0), TrainerProcess) as learner:
        play(learner, Server(settings, played.append).run)
    print(f"\n{learner.progress}")
    blocks = [played[start : start + 100] for start in range(0, 500, 100)]
    scores = [mean_and_margin([each.scores[0] for each in block]) for block in blocks]
    for block, (mean, margin) in zip(blocks, scores, strict=True):
        print(
            f"score {mean:.1f} +- {margin:.1f}, {sum(each.ranks[0] == 1 for each in block)} won, "
            f"{np.mean([each.turns for each in block]):.0f} turns"
        )
    assert scores[-1][0] - scores[-1][1] > sum(scores[0])


def test_training_adds_under_a_point_of_skipped_turns(tmp_path):
    """Rounds alternate: one follows a round that was trained on, and the next one that was not."""
    pairs = 40
    command = [sys.executable, "-m", "evaluation.tank_server", "--port", "0", "--opponent", "spin"]
    command += ["--rounds", str(2 * pairs + 1)]
    learner = open_learner(tmp_path, trainer=TrainerProcess, layout=BATTLE, init_from="pretrained")
    train, rounds = learner.end_round, []

    def train_on_every_other(figures, cut_short_at):
        rounds.append((figures["skipped_turns"], figures["turns"]))
        if len(rounds) % 2:
            return train(figures, cut_short_at)
        learner._decisions.clear()

    learner.end_round = train_on_every_other
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stderr.readline().split()[-1]
            result = play_launch(learner, Address.find(url, None), Flags(silence=60), bool)
        finally:
            server.kill()
    shares = np.array([100 * skipped / turns for skipped, turns in rounds[1:]]).reshape(pairs, 2)
    added, margin = mean_and_margin(shares[:, 0] - shares[:, 1])
    during, without = shares.mean(axis=0)
    print(f"\nskipped: {during:.2f}% training, {without:.2f}% not; {added:+.2f} +- {margin:.2f}")
    print(f"ratio {during / max(without, 1e-9):.2f}; load {os.getloadavg()[0]:.1f}; {result}")
    assert added < 1
