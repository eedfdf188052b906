"""SIGKILL at random moments of play. Each bot is forked, so that torch loads only once."""

import multiprocessing
import random
import sys
import time
from collections import Counter

import pytest

from evaluation.tank_server.server import Server
from evaluation.tank_server.settings import ServerSettings
from tests.training.rounds.trainers import ThreadTrainer, wait_until
from tests.training.tank_bot.tables import QUICK, open_learner, play
from training.rounds import store
from training.rounds.settings import RoundSettings
from training.runs import atomic

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it forks")


def keep_playing(folder, seed, rounds_played, passes_in_use):
    learner = open_learner(folder, RoundSettings(checkpoint_every=2), ThreadTrainer)
    rounds_played.value, act = learner.progress.rounds, learner.act

    def noting_the_weights(*arguments):
        passes_in_use.value = learner.progress.passes
        return act(*arguments)

    def count(figures):
        rounds_played.value += 1

    learner.act = noting_the_weights
    settings = QUICK | {"gun_cooling": 0.1, "rounds": 10_000, "seed": seed * 10_000}
    play(learner, Server(ServerSettings(**settings, opponent=("spin",))).run, report=count)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "kills", [2, pytest.param(50, marks=[pytest.mark.slow, pytest.mark.timeout(3600)])]
)
def test_a_kill_never_costs_more_than_the_last_round(tmp_path, kills):
    forking, chance = multiprocessing.get_context("fork"), random.Random(0)
    rounds_played, passes_in_use = forking.RawValue("q"), forking.RawValue("q")
    rounds_lost, mid_save, saved = Counter(), 0, store.Progress()
    open_learner(tmp_path).close()

    def saving():
        return any(
            path.suffix in (atomic.UNFINISHED, atomic.REPLACED) for path in tmp_path.iterdir()
        )

    for kill in range(kills):
        rounds_played.value = saved.rounds
        bot = forking.Process(
            target=keep_playing, args=(tmp_path, kill, rounds_played, passes_in_use)
        )
        bot.start()
        try:
            wait_until(lambda: rounds_played.value > saved.rounds)  # noqa: B023
            time.sleep(chance.random())
            if kill % 2:
                wait_until(saving)
                time.sleep(chance.random() / 100)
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
        assert max(rounds_lost) <= 1 and mid_save >= kills // 5
