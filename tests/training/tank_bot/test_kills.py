"""SIGKILL at random moments of play. Each bot is forked, so that torch loads only once."""

import multiprocessing
import random
import sys
import time
from collections import Counter

import pytest
import torch

from harnesses.tank.messages import ServerSettings
from harnesses.tank.server import Server
from tests.training.rounds.trainers import LocalTrainer, wait_until
from tests.training.tank_bot.tables import QUICK, open_learner, play
from training.rounds import store
from training.rounds.settings import RoundSettings
from training.runs import atomic

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or torch.cuda.is_available(), reason="it forks, and then trains"
)
#: Rounds of a few dozen turns, paced so that they last a second or two.
GAME = QUICK | {"gun_cooling": 3, "opponent": ("trackfire",), "turns_per_second": 30}


def keep_playing(folder, seed, rounds_played, passes_in_use):
    learner = open_learner(folder, RoundSettings(checkpoint_every=2), LocalTrainer)
    rounds_played.value, act = learner.progress.rounds, learner.act

    def noting_the_weights(*arguments):
        passes_in_use.value = learner.progress.passes
        return act(*arguments)

    def count(figures):
        rounds_played.value += 1

    learner.act = noting_the_weights
    play(learner, Server(ServerSettings(**GAME, rounds=100, seed=seed * 100)).run, report=count)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "kills", [2, pytest.param(50, marks=[pytest.mark.slow, pytest.mark.timeout(3600)])]
)
def test_a_kill_never_costs_more_than_the_last_round(tmp_path, kills):
    forking, chance = multiprocessing.get_context("fork"), random.Random(0)
    rounds_played, passes_in_use = forking.RawValue("q"), forking.RawValue("q")
    rounds_lost, mid_save = Counter(), 0
    with open_learner(tmp_path) as learner:  # What a first round loads, each fork then has.
        play(learner, Server(ServerSettings(**GAME | {"turns_per_second": -1}, rounds=1)).run)
    saved = learner.progress

    def saving():
        drafts = (path for path in tmp_path.iterdir() if store.PENDING not in path.name)
        return any(path.suffix in (atomic.UNFINISHED, atomic.REPLACED) for path in drafts)

    for kill in range(kills):
        rounds_played.value = saved.rounds
        bot = forking.Process(
            target=keep_playing, args=(tmp_path, kill, rounds_played, passes_in_use)
        )
        bot.start()
        try:
            wait_until(lambda: rounds_played.value > saved.rounds)  # noqa: B023
            if kill % 2:
                wait_until(saving)
            time.sleep(chance.random() * (0.01 if kill % 2 else 2))
        finally:
            bot.kill()
            bot.join()
        mid_save += saving()
        with open_learner(tmp_path, warn=pytest.fail) as learner:
            saved = learner.progress
        for checkpoint in tmp_path.glob("checkpoint_*"):
            store.read(checkpoint)
        assert saved.passes >= passes_in_use.value and not saving()
        rounds_lost[rounds_played.value - saved.rounds] += 1
    print(f"\n{mid_save} of {kills} kills came in a save. Rounds lost: {rounds_lost}. {saved}")
    if kills > 2:
        # Only a kill in the moment between a round's end and its file's arrival loses it.
        assert max(rounds_lost) <= 1 and rounds_lost[1] <= kills // 10
        assert mid_save >= kills // 5 and saved.passes >= kills // 5
