"""A run that is watched. test_live_page.py has the page itself."""

import contextlib
import json
import multiprocessing
import os
import pickle
import random
import re
import threading
import time
from http.client import HTTPException
from pathlib import Path

import psutil
import pytest
from stable_baselines3.common.callbacks import BaseCallback

from evaluation import load_agent, record_game
from evaluation.replays.replay import Replay
from harnesses.command import read_flags
from tests.browser import PATIENCE_SECONDS
from tests.training.learner.test_live_page import GOAL, get
from tests.training.learner.toys import ENV_ID, UPDATE, Pointing, learner, newest, tensors
from training.settings.schema import Settings
from training.watching import cost, games, process
from training.watching.dashboard import Dashboard
from training.watching.messages import PROCESS, Ending, Exported, Subject

FOR_EVER = 10**9


def pages():
    children = psutil.Process().children()
    return [each for each in children if PROCESS in each.as_dict(["cmdline"], [])["cmdline"]]


class Watcher(BaseCallback):
    """Looks at the page after each rollout, and stops the run once `look` is satisfied.

    Like a page, a thread of its own then waits to be told the ending.
    """

    def __init__(self, capsys, look):
        super().__init__()
        self.capsys, self.look, self.said = capsys, look, ""
        self.deadline = time.monotonic() + PATIENCE_SECONDS
        self.page = threading.Thread(target=self.wait_for_the_ending)

    def _on_rollout_end(self):
        self.said += self.capsys.readouterr().err
        self.port = int(re.search(r"Watch the run at http://127.0.0.1:(\d+)/", self.said)[1])
        assert time.monotonic() < self.deadline
        if self.look(self):
            self.run.stop()
        time.sleep(0.05)

    def _on_step(self):
        return True

    def follow(self):
        if not self.page.ident:
            get(self.port, "/news?page=a")
            self.page.start()

    def wait_for_the_ending(self):
        while not (news := get(self.port, "/news?page=a"))["ending"]:
            time.sleep(0.05)
        self.last = news
        with contextlib.suppress(OSError, HTTPException):  # The server may close at once.
            get(self.port, "/goodbye?page=a")

    def watch(self, folder, env, steps=FOR_EVER, **more):
        self.run = learner(folder, env, viser=True, verbose=0, extensions=[self], **more)
        try:
            return self.run.learn(steps)
        finally:
            if self.page.ident:
                self.page.join()


def draws_from_everyones_generator():
    return Pointing(on_step=lambda env: setattr(env, "prize", random.random()))


def test_watch_is_the_flag_for_viser():
    assert read_flags([Settings], "train", None, ["--watch"]) == [{"viser": True}]


def test_a_watched_run_shows_a_whole_game_and_ends_as_an_unwatched_one(tmp_path, capsys):
    def has_seen_a_game_end(watcher):
        watcher.follow()
        watcher.news = get(watcher.port, "/news?game=1")
        return any(game["result"] for game in watcher.news["games"])

    watcher, env = Watcher(capsys, has_seen_a_game_end), draws_from_everyones_generator
    random.seed(0)
    watched = watcher.watch(tmp_path / "a", env)
    header, first, *_ = watcher.news["lines"].encode().split(b"\n")
    (replay := Replay(header)).add(first)
    assert re.fullmatch(r"learner at [\d,]+ steps", *replay.header.players)
    assert len(replay[0].moves[0].top) == 3
    assert watcher.last["ending"]["state"] == "stopped"
    assert watcher.last["progress"]["steps"] == watched.steps
    assert not pages() and not [*(tmp_path / "a").glob("*live*")]

    random.seed(0)
    learner(tmp_path / "b", env).learn(watched.steps)
    assert tensors(newest(tmp_path / "a")) == tensors(newest(tmp_path / "b"))
    capsys.readouterr()
    learner(tmp_path / "a", env).learn(watched.steps + UPDATE)
    assert not re.search("viser|Watch", capsys.readouterr().err)


def test_the_game_in_progress_is_played_out_when_the_run_finishes(monkeypatch):
    monkeypatch.setattr(games, "SLICE", 0)  # So that training never leaves it time for a move.
    monkeypatch.setattr(process, "LAST_GAME_SECONDS", PATIENCE_SECONDS)
    monkeypatch.setattr(process, "_load", lambda _, name, stage: games.Policy(first, name, stage))
    first, (ours, theirs) = load_agent("random"), multiprocessing.Pipe()
    subject = Subject(Path("run"), [Path("run")], "", GOAL)
    keywords = {"env": "connect_four/Duel-v0", "stages": [{}], "opponents": [("random", 1)]}
    ours.send(pickle.dumps(keywords | {"trainer_pid": os.getpid()}))
    ours.send(Exported(Path("run"), 0, 0, 0))
    with Dashboard(subject) as dashboard, ours, theirs:
        (
            session := threading.Thread(target=process.Session(theirs, subject, dashboard).run)
        ).start()
        while not get(dashboard.server.port, "/news")["games"] and session.is_alive():
            if ours.poll(0.02) and ours.recv() is None:
                ours.send(Exported(Path("run"), 0, 0, 0))
        ours.send(Ending("finished"))
        session.join()
        assert get(dashboard.server.port, "/news")["games"][0]["result"]


@pytest.mark.filterwarnings("ignore:Loading")
def test_a_runs_zip_and_its_export_give_a_replay_the_same_chances_and_value(run):
    models = newest(run), run / "model.zip"
    ours, zipped = (record_game(ENV_ID, model)[0].moves[0] for model in models)
    assert dict(zipped.top) == pytest.approx(dict(ours.top), abs=1e-3)
    # The trained policy always wins the prize of 1.
    assert zipped.value == pytest.approx(ours.value, abs=1e-3) and 0.8 < ours.value < 1.2


def fails_elsewhere(trainer):
    if trainer != os.getpid():
        raise RuntimeError("no licence")
    return Pointing()


def test_a_fault_in_the_games_is_a_warning_and_the_page_still_learns_of_the_runs_error(
    tmp_path, capsys
):
    def fail_once_warned(watcher):
        watcher.follow()
        if "no licence" in watcher.said:
            raise OSError("the disk is full")

    trainer, watcher = os.getpid(), Watcher(capsys, fail_once_warned)
    with pytest.raises(OSError, match="disk"):
        watcher.watch(tmp_path, lambda: fails_elsewhere(trainer))
    assert re.search("warning: The live page .*no licence.* Training goes on", watcher.said)
    assert watcher.last["ending"]["state"] == "failed" and "no licence" in watcher.last["fault"]
    assert "the disk is full" in watcher.last["ending"]["cause"]


def test_a_page_that_is_killed_is_a_warning(tmp_path, capsys):
    def has_warned(watcher):
        for page in pages():
            page.kill()
        return "its process has ended" in watcher.said

    run = Watcher(capsys, has_warned).watch(tmp_path, Pointing)
    assert newest(tmp_path).name == str(run.steps)


def test_a_resumed_run_whose_env_cannot_be_sent_has_its_curves_and_its_result(tmp_path, capsys):
    def env(lock=threading.Lock()):  # noqa: B008
        return Pointing()

    learner(tmp_path, env).learn(UPDATE)
    watcher = Watcher(capsys, Watcher.follow)
    assert watcher.watch(tmp_path, env, 2 * UPDATE).finished and "cannot pickle" in watcher.said
    news, best = watcher.last, json.loads((tmp_path / "best/checkpoint.json").read_text())
    assert (news["ending"]["state"], news["resumed_at"]) == ("finished", UPDATE)
    (run,) = news["runs"]
    assert run["charts"][0]["lines"][0]["steps"] == [UPDATE, 2 * UPDATE]
    assert (run["best"]["value"], run["best"]["title"]) == (pytest.approx(best["score"]), "return")


def test_seeds_share_one_page_that_plays_their_best_models(tmp_path, capsys):
    def wait_for_a_game(watcher):
        watcher.follow()
        while (tmp_path / "seed-0/best").exists() and not get(watcher.port, "/news")["games"]:
            assert time.monotonic() < watcher.deadline
            time.sleep(0.05)

    watcher = Watcher(capsys, wait_for_a_game)
    watcher.watch(tmp_path, Pointing, UPDATE, seeds=2, seed=0)
    news = watcher.last
    assert (watcher.said + capsys.readouterr().err).count("Watch the run at") == 1
    assert news["ending"]["state"] == "finished" and news["folder"] == str(tmp_path)
    assert [(run["name"], run["share"]) for run in news["runs"]] == [("seed-0", 1), ("seed-1", 1)]
    assert news["games"][0]["policy"] == f"seed-0 at {UPDATE} steps"


@pytest.mark.slow
def test_the_cost_command_trains_with_a_viewer_and_reports_the_pages_share(capsys):
    assert cost.main(["--env", "connect_four/Duel-v0", "--duration", "5s"]) == 0
    result = json.loads(capsys.readouterr().out)
    (measured,) = result["envs"]
    assert measured["training_cpu_s"] >= 5 and measured["finished_games"] > 0
    assert result["overhead"] == measured["overhead"] > 0
