"""The live page of a run."""

import json
import os
import random
import re
import socket
import threading
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest
from stable_baselines3.common.callbacks import BaseCallback

from evaluation import load_replay, record_game
from evaluation.replays.replay import Replay
from harnesses.command import read_flags
from tests.browser import PATIENCE_SECONDS, find, open_browser, texts, wait_until
from tests.evaluation.replays.toys import FIXTURE, HOSTILE, edited
from tests.training.learner.toys import ENV_ID, UPDATE, Pointing, learner, newest, tensors
from training.settings.schema import Settings
from training.watching import cost, games
from training.watching.server import Server

FOR_EVER = 10**9


def get(address, path="/", host=None):
    connection = HTTPConnection(urlsplit(address).netloc, timeout=120)
    try:
        connection.request("GET", path, headers={"Host": host} if host else {})
        reply = connection.getresponse()
        return reply.status, reply.read().decode()
    finally:
        connection.close()


def news(address):
    return json.loads(get(address, "/steps")[1])


def pages():
    commands = {
        each: each.as_dict(["cmdline"], [])["cmdline"] for each in psutil.Process().children()
    }
    return [each for each in commands if "training.watching.games" in commands[each]]


class Watcher(BaseCallback):
    """Looks at the page after each rollout, and stops the run once `look` is satisfied."""

    def __init__(self, capsys, look):
        super().__init__()
        self.capsys, self.look, self.said = capsys, look, ""
        self.deadline = time.monotonic() + PATIENCE_SECONDS

    def _on_rollout_end(self):
        self.said += self.capsys.readouterr().err
        self.address = re.search(r"Watch the run at (\S+)", self.said)[1]
        assert time.monotonic() < self.deadline
        if self.look(self):
            self.run.stop()
        time.sleep(0.1)

    def _on_step(self):
        return True

    def watch(self, folder, env):
        self.run = learner(folder, env, viser=True, verbose=0, extensions=[self])
        return self.run.learn(FOR_EVER)


def draws_from_everyones_generator():
    return Pointing(on_step=lambda env: setattr(env, "prize", random.random()))


@pytest.fixture
def server():
    with Server() as server:
        yield server
        server.shutdown()


def test_watch_is_the_flag_for_viser():
    assert read_flags([Settings], "train", None, ["--watch"]) == [{"viser": True}]


def test_a_watched_run_shows_its_policys_games_and_ends_as_an_unwatched_one(tmp_path, capsys):
    def has_seen_a_newer_policy_move(watcher):
        watcher.news = news(watcher.address)
        return '"top"' in watcher.news["lines"] and "at 0 steps" not in watcher.news["status"]

    watcher, env = Watcher(capsys, has_seen_a_newer_policy_move), draws_from_everyones_generator
    random.seed(0)
    watched = watcher.watch(tmp_path / "a", env)
    header, first, *_ = watcher.news["lines"].encode().split(b"\n")
    (replay := Replay(header)).add(first)
    assert replay.header.players == ["learner"] and len(replay[0].moves[0].top) == 3
    assert re.fullmatch(r"a, at [\d,]+ steps", watcher.news["status"])
    assert not pages() and not [*(tmp_path / "a").glob("*live*")]

    random.seed(0)
    learner(tmp_path / "b", env).learn(watched.steps)
    assert tensors(newest(tmp_path / "a")) == tensors(newest(tmp_path / "b"))
    capsys.readouterr()
    learner(tmp_path / "a", env).learn(watched.steps + UPDATE)
    assert not re.search("viser|Watch", capsys.readouterr().err)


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


@pytest.mark.parametrize("fault", ["no licence", "its process has ended"])
def test_a_fault_in_the_page_is_a_warning(tmp_path, capsys, fault):
    def has_warned(watcher):
        if fault == "no licence":
            news(watcher.address)
        else:
            for page in pages():
                page.kill()
        return fault in watcher.said

    trainer = os.getpid()
    watcher = Watcher(capsys, has_warned)
    run = watcher.watch(tmp_path, lambda: fails_elsewhere(trainer))
    assert re.search(f"warning: The live page .*{fault}.* Training goes on", watcher.said)
    assert newest(tmp_path).name == str(run.steps)


def test_an_env_that_cannot_be_sent_to_the_page_still_trains(tmp_path, capsys):
    lock = threading.Lock()
    run = learner(tmp_path, lambda: lock and Pointing(), viser=True).learn(UPDATE)
    assert run.finished and "cannot pickle" in capsys.readouterr().err


def test_the_server_is_on_loopback_and_answers_to_its_own_names_only(server):
    assert server.socket.getsockname()[0] == "127.0.0.1"
    for host in (None, "localhost:8080", "LOCALHOST", "[::1]:1"):
        assert get(server.address, host=host)[0] == 200
    for host in ("example.test", "127.0.0.1.example.test:80", "localhost:80@example.test"):
        assert get(server.address, "/steps", host)[0] == 403


def test_the_server_refuses_what_it_does_not_have_and_carries_on(server):
    assert get(server.address, "/settings.json")[0] == 404
    assert get(server.address, "/steps?from=x")[0] == 400
    with socket.create_connection(server.server_address) as half_a_request:
        half_a_request.sendall(b"GET /ste")
        assert not server.has_viewer and news(server.address)["lines"] == ""
    assert server.has_viewer


def test_the_page_follows_each_game_unless_paused_and_says_when_the_run_ends(server):
    first = load_replay(FIXTURE)
    server.status = HOSTILE
    server.show(lines := first.lines[:3])
    with open_browser() as browser:

        def shows(selector, text):
            wait_until(browser, lambda: texts(browser, selector) == [text])

        browser.get(server.address)
        shows("#step", "1 / 1")
        shows("#status", HOSTILE)
        lines += first.lines[3:]
        shows("#step", "12 / 12")
        find(browser, "#back").click()
        server.show(edited(first, 0, env="next").lines[:2])
        server.status = "later"
        shows("#status", "later")
        assert texts(browser, "#env, #step") == ["tank/Duel-v0", "11 / 12"]
        find(browser, "#last").click()
        shows("#env", "next")
        server.news = None
        shows("#status", "The run has ended.")


def test_the_page_may_spend_its_share_of_the_trainers_time_and_no_more(monkeypatch):
    clocks = {"wall": 0.0, "trained": 0.0, "spent": 0.0}
    monkeypatch.setattr(games.CpuBudget, "_clocks", lambda _: tuple(clocks.values()))
    allowed = games.CpuBudget(os.getpid())
    for _ in range(10_000):
        clocks["wall"] += 0.1
        clocks["trained"] += 0.05
        clocks["spent"] += 0 if allowed.delay() else 0.01
    assert clocks["spent"] / clocks["trained"] == pytest.approx(0.025, rel=0.01)


def test_the_cost_command_trains_with_a_viewer_and_reports_the_pages_share(capsys):
    assert cost.main(["--env", "connect_four/Duel-v0", "--duration", "0.01s"]) == 0
    result = json.loads(capsys.readouterr().out)
    (measured,) = result["envs"]
    assert measured["training_cpu_s"] >= 0.01 and measured["steps_shown_per_cpu_s"] > 0
    assert result["overhead"] == measured["overhead"] > 0
